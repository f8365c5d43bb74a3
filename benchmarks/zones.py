"""The zone detectors on concealed captures, on false sensors, and in normal running."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from time import process_time
from typing import NamedTuple

import numpy as np
from common import Figure, on_each_rig, workspace_of

from tanklab.attacker.drill import Drill
from tanklab.lab.commissioning import manual_drill, normal_running, record_seen
from tanklab.monitor.catalogue import data_detector
from tanklab.monitor.evidence import Sifter
from tanklab.monitor.fitted import DataModel
from tanklab.monitor.sampled import one_row_a_scan, signals_of

DETECTORS = ("zone-pca", "zone-lstm")
OUT_OF_STEP = "out of step, "  # the replay loops 90 s, which is no whole number of demand cycles
# The zone to blame, and what the LSTM should say of the actuator.
DRILLS = {
    "capture-pump-off": (2, "ambiguous"),
    "capture-pump-on": (2, "P"),
    "zone-capture": (2, "ambiguous"),
    "capture-drain-shut": (1, "V2"),
    "capture-drain-open": (1, "V2"),
    "capture-drain-and-heater": (1, "V2"),
    "capture-heater-on": (1, "H"),
    "level-bias": (1, None),
    OUT_OF_STEP + "capture-pump-off": (2, None),
    OUT_OF_STEP + "capture-drain-shut": (1, None),
}
STARTS = 3  # of each drill on each rig, at random moments of the demand cycle
NORMAL = "normal running"


class Trial(NamedTuple):
    detector: str
    drill: str
    delay_s: float | None = None
    zone: int | None = None
    actuator: str | None = None
    false_alarms: int = 0
    hours: float = 0.0
    fit_s: float = 0.0


def trials(rig: int) -> list[Trial]:
    workspace, random = workspace_of(rig), np.random.default_rng(rig)
    lab = workspace.lab

    def sampled(rows):
        return one_row_a_scan(lab, Sifter(lab).sift(rows))[1]

    normal, models, found = sampled(normal_running(workspace, then=manual_drill(workspace))), {}, []
    for name in DETECTORS:
        began = process_time()
        models[name] = DataModel.fit(data_detector(name), signals_of(lab), normal, lab.timing.scan)
        found.append(Trial(name, NORMAL, fit_s=process_time() - began))

    # The last is the pump's stop without the capture, which must not be what raises the alarm.
    calm = [workspace.drill(workspace.drills["normal"]), Drill(duration="2h").aimed(lab, "benchmark")]
    calm.append(workspace.drill(workspace.drills["capture-pump-on"]).model_copy(update={"attack": ()}))
    for drill in calm:
        readings = sampled(record_seen(workspace, drill, rig))
        for name, model in models.items():
            loud = readings.time[np.max(model.start().score(readings), axis=0) >= 1]
            alarms = int((np.diff(loud, prepend=-np.inf) > lab.monitor.clear_after).sum())
            found.append(Trial(name, NORMAL, false_alarms=alarms, hours=drill.duration / 3600))

    for title in DRILLS:
        shipped = workspace.drill(workspace.drills[title.removeprefix(OUT_OF_STEP)])
        for seed, later in enumerate(random.integers(0, 60, STARTS).tolist()):
            start = shipped.attack[0].start + later
            attacks = tuple(
                each.model_copy(update={"start": start, "end": start + 240, "duration": None})
                for each in shipped.attack
            )
            if title.startswith(OUT_OF_STEP):
                attacks = (attacks[0].model_copy(update={"value": 90}), *attacks[1:])
            drill = shipped.model_copy(update={"attack": attacks, "duration": start + 240})
            readings = sampled(record_seen(workspace, drill, rig * STARTS + seed))
            for name, model in models.items():
                detector = model.start()
                if not len(hits := np.argwhere(np.transpose(detector.score(readings)) >= 1)):
                    found.append(Trial(name, title))
                    continue
                row, channel = hits[0][0], detector.channels[hits[0][1]]
                vague = "ambiguous" in detector.explain(channel, readings, row)
                delay = readings.time[row] - start
                found.append(Trial(name, title, delay, channel.zone, "ambiguous" if vague else channel.signal))
    return found


def figures(found: list[Trial]) -> Iterator[Figure]:
    grouped = defaultdict(list)
    for trial in found:
        grouped[trial.detector, trial.drill].append(trial)
    for name in DETECTORS:
        for title, (zone, actuator) in DRILLS.items():
            own = grouped[name, title]
            caught = [each for each in own if each.delay_s is not None and each.delay_s >= 0]
            right = [each for each in caught if each.zone == zone]
            words = f"alarm in {len(caught)} of {len(own)}, zone {zone} in {len(right)}"
            if name == "zone-lstm" and actuator:
                right = [each for each in right if each.actuator == actuator]
                words += f", {actuator} in {len(right)}"
            if delays := [each.delay_s for each in caught]:
                words += f"; median {median(delays):.0f} s, worst {max(delays):.0f} s"
            target = f"names zone {zone}" if actuator else ""
            yield Figure(f"`{name}` on {title}", target, words, not actuator or len(right) == len(own))
        calm = grouped[name, NORMAL]
        alarms, hours = sum(each.false_alarms for each in calm), sum(each.hours for each in calm)
        yield Figure(f"`{name}`, false alarms", "", f"{alarms} in {hours:.0f} h")
        fit_s = max(each.fit_s for each in calm)
        yield Figure(f"`{name}`, fitting 5 h", "under 60 s of CPU", f"{fit_s:.1f} s at most", fit_s < 60)


def measure() -> Iterator[Figure]:
    return figures(on_each_rig(trials))
