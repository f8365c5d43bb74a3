from math import log

from tanklab.api import RunningSum


def decide(residual, shift, alpha, beta):
    lower, upper = log(beta / (1 - alpha)), log((1 - beta) / alpha)
    sums = RunningSum(floor=lower).add(shift * (residual - shift / 2))
    last = ((sums <= lower) | (sums >= upper)).argmax()
    return sums[last] >= upper, last + 1
