"""Names the cause of an alarm, by the logical classifier."""
