"""Checks of a board that move nothing. Each returns what it found, or raises LabError with the cure."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ..core.description import Lab
from ..core.errors import LabError
from ..core.signals import LinearInput, ThermistorInput
from ..core.wiring import RAIL_CHANNELS, Board
from .adc import AdcBus
from .chips import ChipIO, rail_volts
from .conversion import converter

Check = tuple[str, Callable[[], str]]
# Tighter than what the node puts up with: the level sensors are specified from 4.75 to 5.25 V.
_GOOD_RAIL = 0.05
_VOLTS_PER_COUNT = 4.096 / 32768


def _volts(lab: Lab, zone: int, adcs: AdcBus) -> list[float]:
    address = lab.hardware(zone).adc
    try:
        return adcs.volts(address, range(4))
    except OSError as error:
        raise LabError(
            f"zone {zone}'s ADS1115 at {address:#x} cannot be read ({error.strerror or error}); "
            "check its 3.3 V, ground, SDA, SCL and ADDR wires"
        ) from error


def check_adc(lab: Lab, zone: int, adcs: AdcBus) -> str:
    _volts(lab, zone, adcs)
    return f"answers at {lab.hardware(zone).adc:#x}"


def _check_resolution(lab: Lab, zone: int, adcs: AdcBus) -> str:
    counts = [round(volts / _VOLTS_PER_COUNT) for _ in range(8) for volts in _volts(lab, zone, adcs)]
    if any(counts) and not any(count % 16 for count in counts):
        raise LabError("it gives only 12 bits, so it is an ADS1015 sold as an ADS1115; replace it")
    return f"a 16-bit converter at {lab.hardware(zone).adc:#x}"


def _check_rail(lab: Lab, zone: int, adcs: AdcBus, nominal: float) -> str:
    measured = rail_volts(_volts(lab, zone, adcs))[nominal]
    if abs(measured / nominal - 1) > _GOOD_RAIL:
        raise LabError(
            f"it measures {measured:.2f} V; check the power supply, and the divider on A{RAIL_CHANNELS[nominal]}"
        )
    return f"{measured:.2f} V"


def _check_channel(lab: Lab, name: str, source: LinearInput | ThermistorInput, adcs: AdcBus) -> str:
    sensor = lab.sensors[name]
    volts = _volts(lab, sensor.zone, adcs)
    supply = rail_volts(volts)[source.supply_volts]
    reading = converter(source)(volts[source.channel] * source.supply_volts / max(supply, 0.1), 0.0)
    found = f"A{source.channel} is at {volts[source.channel]:.3f} V"
    if not sensor.valid[0] <= reading <= sensor.valid[1]:
        raise LabError(f"{found}, which no working sensor gives; look for an open or shorted lead")
    return f"{found}, or {reading:.1f} {sensor.unit} before calibration"


def _check_pins(lab: Lab, zone: int, board: Board, adcs: AdcBus) -> str:
    ChipIO(lab, zone, board, adcs)
    return "outputs are low, and edges can be counted"


def zone_checks(lab: Lab, zone: int, board: Board) -> Iterator[Check]:
    adcs = AdcBus(board)
    yield f"zone {zone} pins", partial(_check_pins, lab, zone, board, adcs)
    yield f"zone {zone} ADC", partial(_check_resolution, lab, zone, adcs)
    for nominal in RAIL_CHANNELS:
        yield f"zone {zone} {nominal:g} V rail", partial(_check_rail, lab, zone, adcs, nominal)
    for name in lab.sensors_in(zone):
        if isinstance(source := lab.sensors[name].input, LinearInput | ThermistorInput):
            yield name, partial(_check_channel, lab, name, source, adcs)


def run_checks(checks: Iterable[Check]) -> list[str]:
    """Print how each went, and return the names of those that failed."""
    failed = []
    for what, check in checks:
        try:
            print(f"ok    {what}: {check()}", flush=True)
        except LabError as error:
            print(f"FAIL  {what}: {error}", flush=True)
            failed.append(what)
    return failed
