"""Finds where signals come from, in the readings of many sensors of which some are faulty."""
