"""What the room shows of the plant. The operator's board is made from the monitor's evidence, and nothing else."""

import json
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import islice
from math import isfinite
from typing import Any

import numpy as np

from ...core.description import Lab
from ...core.view import Rows
from ...monitor.detector import Channel
from ...monitor.evidence import Floats
from ...monitor.monitor import Monitor
from ...node.pins import DUTY_PERIOD_S

TREND_POINTS = 3600


def plain(value: float) -> float | None:
    """JSON has no NaN."""
    return round(float(value), 3) if isfinite(value) else None


def trend_step(lab: Lab) -> float:
    return max(lab.timing.scan, 1.0)


class Trend:
    """The latest points, one a `step`, each encoded once however many browsers want it."""

    def __init__(self, step: float) -> None:
        self._step = step
        self._slot = -1.0
        self._points: deque[str] = deque(maxlen=TREND_POINTS)
        self._count = 0
        self._lock = threading.Lock()

    def due(self, times: Floats) -> list[int]:
        """The rows that begin a new step."""
        slots = np.concatenate(([self._slot], (times + 1e-6) // self._step))
        self._slot = slots[-1]
        return np.flatnonzero(np.diff(slots) > 0).tolist()

    def add(self, point: Sequence[float]) -> None:
        encoded = json.dumps([plain(value) for value in point], separators=(",", ":"))
        with self._lock:
            self._points.append(encoded)
            self._count += 1

    def since(self, cursor: int) -> tuple[str, int]:
        """The points after `cursor` as a JSON list, and the next cursor."""
        with self._lock:
            fresh = list(islice(reversed(self._points), self._count - cursor))
            return f"[{','.join(reversed(fresh))}]", self._count


class Board:
    """A point is the time, each sensor and actuator, each sensor as expected, and each detector's highest score."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.trend = Trend(trend_step(lab))
        self.picture: Mapping[str, Any] = {}  # replaced whole, so that any thread may read it
        self.floor: Mapping[str, Any] | None = None
        self.updated_at = time.monotonic()
        self._expected = dict.fromkeys(lab.sensors, np.nan)
        self._peaks: dict[str, float] = {}

    def update(self, monitor: Monitor) -> None:
        lab, evidence = self._lab, monitor.evidence
        plc_up = evidence.rows["plc_up"]
        fresh = {
            zone: plc_up & (silent_s < lab.monitor.stale_after) & (evidence.scans[zone] > 0)
            for zone, silent_s in evidence.silent_s.items()
        }
        believed = {name: fresh[sensor.zone] & evidence.good[name] for name, sensor in lab.sensors.items()}
        for name, estimate in evidence.estimates.items():
            if len(estimate.rows):
                self._expected[name] = estimate.expected[-1]
        detectors = self._detectors(monitor)

        for row in self.trend.due(evidence.time):
            values = [
                each[row] if believed.get(name, plc_up)[row] else np.nan for name, each in evidence.values.items()
            ]
            expected = [self._expected[name] if believed[name][row] else np.nan for name in lab.sensors]
            self.trend.add([evidence.time[row], *values, *expected, *self._peaks.values()])
            self._peaks = {each["name"]: each["score"] for each in detectors}

        doubts = dict.fromkeys(() if plc_up[-1] else lab.signals, "stale")
        for name, sensor in lab.sensors.items():
            if not believed[name][-1]:
                doubts[name] = "bad" if fresh[sensor.zone][-1] else "stale"
        unread = {name for name, good in evidence.good.items() if not good[-1]}
        self.picture = {
            "time": plain(evidence.time[-1]),
            "values": {name: None if name in unread else plain(evidence.rows[name][-1]) for name in lab.signals},
            "doubts": doubts,
            "plc": bool(plc_up[-1]),
            "nodes": {zone: bool(each[-1]) for zone, each in fresh.items()},
            "detectors": detectors,
        }
        self.floor = monitor.floor_picture()
        self.updated_at = time.monotonic()

    def _detectors(self, monitor: Monitor) -> list[dict[str, Any]]:
        found = []
        for detector in monitor.detectors:
            name, score, where = detector.name, 0.0, Channel()
            if detector.channels:
                highest = np.max(monitor.scores[name], axis=1)
                score, where = plain(highest.max()) or 0.0, detector.channels[int(highest.argmax())]
            self._peaks[name] = max(score, self._peaks.get(name, 0.0))
            found.append({"name": name, "score": score, **where._asdict()})
        return found


class TruthBoard:
    """For the instructor alone. A point is the time, and each sensor and actuator."""

    def __init__(self, lab: Lab) -> None:
        self._names = (*lab.sensors, *lab.actuators)
        self.trend = Trend(trend_step(lab))
        self.values: Mapping[str, float | None] = {}
        # A pin is only ever on or off, so a duty is its mean over the node's period.
        scans = max(1, round(DUTY_PERIOD_S / lab.timing.scan))
        self._recent = {name: deque[float](maxlen=scans) for name, each in lab.actuators.items() if each.kind == "duty"}

    def update(self, rows: Rows) -> None:
        if len(rows):
            rows = rows.copy()
            for name, recent in self._recent.items():
                for row, applied in enumerate(rows[name].tolist()):
                    recent.append(applied)
                    rows[name][row] = sum(recent) / len(recent)
            for row in self.trend.due(rows["time_s"]):
                self.trend.add([rows[name][row] for name in ("time_s", *self._names)])
            self.values = {name: plain(rows[name][-1]) for name in self._names}
