"""A steady bias shows only as it begins and as it ends. In between, this remembers that it is still there."""

from .evidence import Evidence

_SAMPLES = 30  # to measure the jump over, and to smooth by from then on
_LEAST_GAP = 3.0  # deviations of the sensor's noise
_NEARLY_CLOSED = 0.15  # of the widest gap


class Gap:
    """How far a reading lies from where the model, following no drift since the alarm, would have it."""

    def __init__(self, offset_before: float, noise: float, accepted: float) -> None:
        """`accepted` is an earlier gap that was given up on. A jump that takes it back closes it."""
        self._accepted = accepted
        self._before = offset_before
        self._least = _LEAST_GAP * noise
        self.size = self._jump = self._widest = 0.0
        self._samples = 0
        self.steady = True  # it opened with a jump, and has stayed that wide

    def follow(self, offset: float) -> None:
        """`offset` is the reading less the model's prediction without drift."""
        samples = self._samples = self._samples + 1
        self.size += (offset - self._before - self.size) / (samples if samples < _SAMPLES else _SAMPLES)
        if abs(self.size) > self._widest:
            self._widest = abs(self.size)
        if samples == _SAMPLES:
            self._jump = self.size
            self.steady = self.open
        elif self.steady and samples > _SAMPLES and abs(self.size - self._jump) > abs(self._jump) / 2:
            self.steady = False

    @property
    def open(self) -> bool:
        left = min(abs(self.size), abs(self.size + self._accepted))
        return left > max(self._least, _NEARLY_CLOSED * self._widest)


class Offsets(dict[str, dict[int, float]]):
    """By sensor and row, the reading less the prediction without drift. Worked out only for those asked for."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def __missing__(self, name: str) -> dict[int, float]:
        estimate = self._evidence.estimates[name]
        offsets = self._evidence.values[name][estimate.rows] - estimate.expected + estimate.offset
        self[name] = dict(zip(estimate.rows.tolist(), offsets.tolist(), strict=True))
        return self[name]
