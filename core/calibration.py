"""The corrections that a node applies to its sensors."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from .description import Lab
from .files import read_text
from .schema import Table, errors_of, format_version, known_name
from .signals import Sensor

CALIBRATION_FILE = "calibration.json"


class Correction(Table):
    gain: float = 1.0
    offset: float = 0.0  # in the sensor's unit

    def apply(self, uncorrected: float) -> float:
        return self.gain * uncorrected + self.offset


def leeway(sensor: Sensor) -> tuple[float, float]:
    """How far a sound sensor's gain can be from 1, and its offset from 0.

    The node's limits apply to corrected readings, so anything more would move them, and could hide a shorted input.
    """
    match sensor.input.kind:
        case "thermistor":
            return 0.0, 2.0
        case "linear":
            return 0.1, 0.1 * (sensor.valid[1] - sensor.valid[0])
        case "pulses":
            return 0.35, 0.0
        case "direct":
            return 0.0, 0.0


def check_correction(name: str, sensor: Sensor, correction: Correction) -> None:
    gain, offset = leeway(sensor)
    if abs(correction.gain - 1) > gain or abs(correction.offset) > offset:
        raise ValueError(
            f"no sound {name} needs a gain of {correction.gain:.2f} and an offset of {correction.offset:.1f} "
            f"{sensor.unit}; check the sensor and its `input` in the lab file, and calibrate again"
        )


class Calibration(Table):
    format: Annotated[int, format_version(1)] = 1
    sensors: dict[str, Correction] = Field(default_factory=dict)

    def of(self, name: str) -> Correction:
        return self.sensors.get(name) or Correction()


def load_calibration(path: Path, lab: Lab) -> Calibration:
    """A lab that has not been calibrated yet has no corrections."""
    if not path.exists():
        return Calibration()
    with errors_of(path):
        calibration = Calibration.model_validate_json(read_text(path))
        sensors = {known_name(name, lab.sensors, "sensor"): each for name, each in calibration.sensors.items()}
        for name, correction in sensors.items():
            check_correction(name, lab.sensors[name], correction)
    return Calibration(sensors=sensors)
