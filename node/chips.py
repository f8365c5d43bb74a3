"""A zone's wiring on real or emulated chips, as `ZoneIO`."""

from collections.abc import Sequence
from math import nan

from ..core.description import Lab
from ..core.signals import LinearInput, PulseInput, ThermistorInput
from ..core.wiring import RAIL_CHANNELS, RAIL_DIVIDER, Board
from .adc import AdcBus
from .pins import OutputPins, Pulses

RAIL_TOLERANCE = 0.1
_ON_ADC = (LinearInput, ThermistorInput)


def rail_volts(volts: Sequence[float]) -> dict[float, float]:
    """The supplies by their nominal volts, from all four inputs of an ADC."""
    return {nominal: volts[channel] / RAIL_DIVIDER for nominal, channel in RAIL_CHANNELS.items()}


def rail_is_sound(nominal: float, measured: float) -> bool:
    return abs(measured / nominal - 1) <= RAIL_TOLERANCE


class ChipIO:
    def __init__(self, lab: Lab, zone: int, board: Board, adcs: AdcBus) -> None:
        # Outputs first, so that they are low whatever else fails.
        outputs = OutputPins(lab, zone, board.gpio)
        self.write, self.tick = outputs.write, outputs.tick
        self._now = board.now
        self._adcs = adcs
        self._address = lab.hardware(zone).adc
        sources = [lab.sensors[name].input for name in lab.sensors_in(zone)]
        self._sources = [Pulses(board.gpio, each.pin) if isinstance(each, PulseInput) else each for each in sources]

    def read(self) -> tuple[float, Sequence[float]]:
        taken_at = self._now()
        raw = [each.count if isinstance(each, Pulses) else nan for each in self._sources]
        try:
            volts = self._adcs.volts(self._address, range(4))
        except OSError:
            return taken_at, raw
        rails = rail_volts(volts)
        for index, source in enumerate(self._sources):
            if isinstance(source, _ON_ADC) and rail_is_sound(source.supply_volts, rails[source.supply_volts]):
                raw[index] = volts[source.channel] * source.supply_volts / rails[source.supply_volts]
        return taken_at, raw
