import numpy as np

from tanklab import api

LIMIT_MM = 14.0
FIRST_ROWS = 50


@api.detector
class Balance(api.Detector):
    name = "balance"

    @classmethod
    def learn(cls, signals, normal):
        level1, level2 = normal.column("L1"), normal.column("L2")
        known = ~np.isnan(level1 + level2)
        return {"ratio": -np.polyfit(level2[known], level1[known], 1)[0]}

    def __init__(self, signals, parameters):
        self.channels = [api.Channel("L1")]
        self.ratio = parameters["ratio"]
        self.rows = 0
        self.usual = self.smoothed = 0.0

    def score(self, readings):
        scores = []
        for water in readings.column("L1") + self.ratio * readings.column("L2"):
            if not np.isnan(water):
                self.rows += 1
                self.smoothed += (water - self.smoothed) / min(self.rows, FIRST_ROWS)
                if self.rows <= FIRST_ROWS:
                    self.usual = self.smoothed
            scores.append(abs(self.smoothed - self.usual) / LIMIT_MM)
        return [scores]

    def explain(self, channel, readings, row):
        return f"the two levels no longer add up to the water that was there, by {LIMIT_MM:g} mm or more"
