"""The exercises, and what judges a student's answer by running it. See docs/course.md."""
