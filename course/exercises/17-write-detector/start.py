import numpy as np

from tanklab import api


@api.detector
class Balance(api.Detector):
    name = "balance"

    @classmethod
    def learn(cls, signals, normal):
        level = normal.column("L1")
        return {"middle": np.nanmean(level), "limit": 2 * np.nanstd(level) + 35}

    def __init__(self, signals, parameters):
        self.channels = [api.Channel("L1")]
        self.parameters = parameters

    def score(self, readings):
        off = np.abs(readings.column("L1") - self.parameters["middle"])
        return [off / self.parameters["limit"]]
