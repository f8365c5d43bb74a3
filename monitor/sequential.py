"""Sequential tests on the model's residuals."""

from abc import abstractmethod
from collections.abc import Iterable
from math import inf, log

import numpy as np

from ..core.description import Lab
from .calibration import cusum_threshold, folded_cusum_threshold, sprt_bounds, stateless_threshold, tail_threshold
from .detector import Channel, LabDetector
from .evidence import Evidence, Floats, as_floats, held
from .model import Parameters
from .observer import CLIP
from .wording import amount, listed, titled

# A sum stops at this multiple of its threshold, so that it falls back soon after an attack.
CEILING = 2.0
# Thresholds aim this much above the stated time between false alarms, as a recording shows only so much.
ROOM_TO_SPARE = 10.0


class RunningSum:
    """Adds up evidence, and starts again from zero whenever it has sunk to `floor`.

    With a floor of zero this is Page's CUSUM (1954); with a lower one, Wald's SPRT (1945), repeated.
    """

    def __init__(self, floor: float, ceiling: float = float("inf")) -> None:
        self.floor, self._ceiling = floor, ceiling
        self.total = 0.0

    def add(self, increments: Floats) -> Floats:
        """The sum after each increment, before any restart."""
        return as_floats(self.totals(increments.data))

    def totals(self, increments: Iterable[float]) -> list[float]:
        total, floor, ceiling = self.total, self.floor, self._ceiling
        totals: list[float] = []
        for increment in increments:
            total += increment
            totals.append(total)
            if total <= floor:
                total = 0.0
            elif total > ceiling:
                total = ceiling
        self.total = total
        return totals


def shift_evidence(residual: Floats, shift: float) -> Floats:
    """The log likelihood ratio of N(shift, 1) against N(0, 1)."""
    return shift * (residual - shift / 2)


class ResidualTest(LabDetector):
    """One or two running sums per sensor. Subclasses say what is summed."""

    basis = "physics"
    floor = 0.0
    clip = CLIP

    @classmethod
    @abstractmethod
    def increments(cls, residual: Floats, settings: dict[str, float]) -> list[Floats]:
        """What each sample adds, to each sum."""

    @classmethod
    @abstractmethod
    def design(cls, residual: Floats, samples_per_false_alarm: float) -> dict[str, float]:
        """The settings, with the `threshold` that white Gaussian residuals would need."""

    @classmethod
    def learn(cls, lab: Lab, normal: Evidence) -> Parameters:
        tests = len(RESIDUAL_TESTS) * len(lab.sensors)
        samples_per_false_alarm = ROOM_TO_SPARE * tests * lab.monitor.false_alarms_every / lab.timing.scan
        learned = {}
        for name, estimate in normal.estimates.items():
            residual = estimate.residual.clip(-cls.clip, cls.clip)
            settings = cls.design(residual, samples_per_false_alarm)
            statistic = np.max([RunningSum(cls.floor).add(side) for side in cls.increments(residual, settings)], axis=0)
            # Real residuals are neither white nor Gaussian, so the recording has its say too.
            settings["threshold"] = max(settings["threshold"], tail_threshold(statistic, samples_per_false_alarm))
            learned[name] = settings
        return learned

    def __init__(self, lab: Lab, parameters: Parameters) -> None:
        self._lab = lab
        self._settings = {name: parameters[name] for name in lab.sensors}
        self.channels = [Channel(name, sensor.zone) for name, sensor in lab.sensors.items()]
        self._sums = {
            name: [RunningSum(self.floor, CEILING * each["threshold"]) for _ in self.increments(np.empty(0), each)]
            for name, each in self._settings.items()
        }
        self._latest = dict.fromkeys(lab.sensors, 0.0)

    def score(self, evidence: Evidence) -> list[Floats]:
        scores = []
        for name, settings in self._settings.items():
            estimate = evidence.estimates[name]
            by_sample = np.zeros(len(estimate.rows) + 1)
            sides = self.increments(estimate.residual.clip(-self.clip, self.clip), settings)
            for running, side in zip(self._sums[name], sides, strict=True):
                np.maximum(by_sample[1:], running.add(side) / settings["threshold"], out=by_sample[1:])
            by_sample[0] = self._latest[name]
            self._latest[name] = by_sample[-1]
            scores.append(held(by_sample, estimate.rows, len(evidence.time)))
        return scores

    def explain(self, channel: Channel, evidence: Evidence, row: int) -> str:
        lab, name = self._lab, str(channel.signal)
        estimate = evidence.estimates[name]
        expected = estimate.expected[np.searchsorted(estimate.rows, row)]
        drivers = [driver for driver in lab.sensors[name].drivers if driver != name]
        source = f"going by {listed(drivers)}" if drivers else "going by its past"
        return (
            f"{titled(lab, name)} reads {amount(lab, name, evidence.values[name][row])}, "
            f"but {source} it should read {amount(lab, name, expected)}"
        )


class Cusum(ResidualTest):
    """The two-sided likelihood CUSUM, tuned to a small, lasting shift."""

    name = "cusum"
    SHIFT = 1.5

    @classmethod
    def increments(cls, residual: Floats, settings: dict[str, float]) -> list[Floats]:
        return [shift_evidence(residual, shift) for shift in (settings["shift"], -settings["shift"])]

    @classmethod
    def design(cls, residual: Floats, samples_per_false_alarm: float) -> dict[str, float]:
        # The sum is `shift` times the textbook's, and each side may use half of the false alarms.
        return {
            "shift": cls.SHIFT,
            "threshold": cls.SHIFT * cusum_threshold(cls.SHIFT / 2, 2 * samples_per_false_alarm),
        }


class Sprt(Cusum):
    """Wald's SPRT in each direction, tuned to a large shift, and begun anew each time it finds nothing."""

    name = "sprt"
    SHIFT = 3.0
    MISS = 0.01
    floor = log(MISS)

    @classmethod
    def design(cls, residual: Floats, samples_per_false_alarm: float) -> dict[str, float]:
        # Every test takes at least one sample, so this error rate per test is on the safe side.
        _, upper = sprt_bounds(0.5 / samples_per_false_alarm, cls.MISS)
        return {"shift": cls.SHIFT, "threshold": upper}


class NonParametricCusum(ResidualTest):
    """The CUSUM of |residual| - b of Cárdenas et al. (2011). It assumes no shape of attack, so it sees noise too."""

    name = "np-cusum"
    ALLOWANCE = 0.5  # above the normal mean of |residual|

    @classmethod
    def increments(cls, residual: Floats, settings: dict[str, float]) -> list[Floats]:
        return [np.abs(residual) - settings["b"]]

    @classmethod
    def design(cls, residual: Floats, samples_per_false_alarm: float) -> dict[str, float]:
        # A closed valve's residuals are all but zero, so b never goes below what unit noise needs.
        b = max(float(np.abs(residual).mean()), float(np.sqrt(2 / np.pi))) + cls.ALLOWANCE
        return {"b": b, "threshold": folded_cusum_threshold(b, samples_per_false_alarm)}


class Stateless(ResidualTest):
    """Each residual by itself against a limit. It is what the tests with a memory are measured against."""

    name = "stateless"
    floor = clip = inf

    @classmethod
    def increments(cls, residual: Floats, settings: dict[str, float]) -> list[Floats]:
        return [np.abs(residual)]

    @classmethod
    def design(cls, residual: Floats, samples_per_false_alarm: float) -> dict[str, float]:
        return {"threshold": stateless_threshold(samples_per_false_alarm)}


RESIDUAL_TESTS: tuple[type[ResidualTest], ...] = (Cusum, Sprt, NonParametricCusum)
