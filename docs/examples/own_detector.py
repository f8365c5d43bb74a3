"""tanklab drill level-bias --plugin own_detector.py --detector jump"""

import numpy as np

from tanklab import api

WATCHED = ("L1", "L2")


@api.detector
class Jump(api.Detector):
    """A level that moves, from one row to the next, twice as far as it ever did in normal running."""

    name = "jump"

    @classmethod
    def learn(cls, signals, normal):
        steps = {name: np.abs(np.diff(normal.column(name)))[~normal.breaks[1:]] for name in WATCHED}
        return {name: 2 * np.nanmax(each) for name, each in steps.items()}

    def __init__(self, signals, parameters):
        self.channels = [api.Channel(name) for name in WATCHED]
        self.limits = parameters
        self.last = dict.fromkeys(WATCHED, np.nan)  # a block may be a single row

    def score(self, readings):
        scores = []
        for name in WATCHED:
            values = readings.column(name)
            steps = np.abs(np.diff(values, prepend=self.last[name]))
            scores.append(np.where(readings.breaks, 0, np.nan_to_num(steps)) / self.limits[name])
            self.last[name] = values[-1]
        return scores

    def explain(self, channel, readings, row):
        return f"{channel.signal} jumped by more than {self.limits[channel.signal]:.1f} mm"
