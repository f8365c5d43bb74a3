"""The logical classifier, on a user's tables and on the lab's runs."""
