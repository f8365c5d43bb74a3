import numpy as np

from tanklab.api import RunningSum  # noqa: F401

# RunningSum(floor).add(increments) gives the sum after each increment. At or below `floor` it starts again from zero.
ALLOWANCE = 0.5


def first_alarm(residual, threshold):
    """How many samples of the array `residual` it takes to alarm, counting from 1, or None if it never does."""
    statistic = np.abs(residual)
    over = statistic > threshold
    return over.argmax() + 1 if over.any() else None
