import numpy as np

from tanklab.api import RunningSum

ALLOWANCE = 0.5


def first_alarm(residual, threshold):
    rise = RunningSum(floor=0).add(residual - ALLOWANCE)
    fall = RunningSum(floor=0).add(-residual - ALLOWANCE)
    over = np.maximum(rise, fall) > threshold
    return over.argmax() + 1 if over.any() else None
