"""What the monitor has learned. It is plain JSON, so loading one runs no code."""

from collections.abc import Mapping
from functools import lru_cache
from math import sqrt
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, PositiveFloat

from ..core.schema import Table, format_version
from ..core.terms import Lookup, Term

HISTORY = 40  # samples for which a change of drive still counts as recent

# What a detector has learned, as plain JSON data.
Parameters = dict[str, Any]
_term = lru_cache(Term)


class SensorModel(Table):
    """One sensor's state-space model, in scans.

    The terms that name an actuator are delayed and pass the actuator's lag. The others join them,
    and the sum passes the sensor's lag. That is the reading itself, or for a `rate` its change per scan.
    On top lie a random walk and white noise, both larger just after the drive has changed.
    """

    terms: tuple[str, ...]
    integrates: bool
    coefficients: tuple[float, ...]
    least_divisors: dict[str, PositiveFloat]
    delay: Annotated[int, Field(ge=0, le=HISTORY)] = 0
    actuator_lag: PositiveFloat = 1.0
    sensor_lag: PositiveFloat = 1.0
    lead: NonNegativeFloat = 0.0  # a balance runs ahead of flows that their meters average
    noise_variance: PositiveFloat = 1.0
    walk_variance: PositiveFloat = 1.0
    transient_variance: NonNegativeFloat = 0.0  # per squared change of drive
    largest_offset: PositiveFloat | None = None  # how far the walk may go; a balance's has no bound

    @property
    def gain(self) -> float:
        """The share of a residual that the filter follows, once it has settled."""
        ratio = self.walk_variance / self.noise_variance
        return (sqrt(ratio**2 + 4 * ratio) - ratio) / 2

    def lookup(self, values: Mapping[str, float]) -> Lookup:
        least = self.least_divisors
        return lambda name, divisor: max(values[name], least[name]) if divisor else values[name]

    def steady(self, values: Mapping[str, float]) -> float:
        """Where the drive settles while the signals keep these values."""
        lookup, pairs = self.lookup(values), zip(self.coefficients, self.terms, strict=True)
        return float(sum(coefficient * _term(text).evaluate(lookup) for coefficient, text in pairs))


class Model(Table):
    format: Annotated[int, format_version(1)] = 1
    scan_s: PositiveFloat
    false_alarms_every_s: PositiveFloat
    learned_from_s: PositiveFloat
    sensors: dict[str, SensorModel]
    detectors: dict[str, Parameters]
