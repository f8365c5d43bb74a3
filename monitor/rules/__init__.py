"""The logical classifier of Lakhno et al. (2016): graded features, short rules, a vote, and refusal."""
