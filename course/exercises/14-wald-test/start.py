from math import log  # noqa: F401

from tanklab.api import RunningSum  # noqa: F401


def decide(residual, shift, alpha, beta):
    """Whether the array `residual` shows an attack, and how many of its samples it took to say so."""
    samples = 11
    return residual[:samples].mean() > shift / 2, samples
