"""From volts and pulse counts to readings. A failed measurement becomes NaN, never a plausible number."""

from collections import deque
from collections.abc import Callable
from math import log, nan

from ..core.signals import DirectInput, Input, LinearInput, PulseInput, ThermistorInput

# An open or shorted sensor pulls its input to a rail.
RAIL_MARGIN_VOLTS = 0.05
ADC_SUPPLY_VOLTS = 3.3
_HIGHEST_VOLTS = ADC_SUPPLY_VOLTS - RAIL_MARGIN_VOLTS

# Given the raw value and when it was taken, returns the reading in the sensor's unit.
Converter = Callable[[float, float], float]


def converter(source: Input) -> Converter:
    match source:
        case LinearInput():
            return _linear(source)
        case ThermistorInput():
            return _thermistor(source)
        case PulseInput():
            return _pulse_rate(source)
        case DirectInput():
            return lambda reading, _: reading


def _linear(source: LinearInput) -> Converter:
    zero, slope = source.zero_volts, source.volts_per_unit

    def convert(volts: float, _: float) -> float:
        return (volts - zero) / slope if RAIL_MARGIN_VOLTS < volts < _HIGHEST_VOLTS else nan

    return convert


def _thermistor(source: ThermistorInput) -> Converter:
    supply, beta, ratio = source.supply_volts, source.beta, source.series_ohms / source.ohms_at_25

    def convert(volts: float, _: float) -> float:
        if not RAIL_MARGIN_VOLTS < volts < _HIGHEST_VOLTS:
            return nan
        return 1.0 / (1 / 298.15 + log(ratio * volts / (supply - volts)) / beta) - 273.15

    return convert


def _pulse_rate(source: PulseInput) -> Converter:
    hertz_per_unit = source.hertz_per_unit
    earlier: deque[tuple[float, float]] = deque(maxlen=source.window_scans + 1)

    def convert(count: float, taken_at: float) -> float:
        earlier.append((count, taken_at))
        old_count, old_time = earlier[0]
        return (count - old_count) / ((taken_at - old_time) * hertz_per_unit) if taken_at > old_time else nan

    return convert
