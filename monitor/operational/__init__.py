"""Outlier detectors on windows of a pair of signals, after Efstathopoulos et al. 2019."""
