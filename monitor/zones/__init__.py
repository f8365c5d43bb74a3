"""Detectors that watch each zone, and name the one that an attacker has captured."""
