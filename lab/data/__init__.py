"""Fitting, running, scoring and comparing detectors on recordings."""
