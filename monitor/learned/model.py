"""What the sparse detector has learned. But for `mean`, `scale` and `grid`, values are in standard deviations."""

from typing import Annotated, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from ...core.schema import Table, format_version

# The features are a constant, and then each of these for every signal.
NOW, LAST, MEMORY, DOUBT = range(4)
KINDS, ONE = 4, 0
# The tests that have a limit for each signal.
TESTS = ("spike", "shift", "noise", "level", "stuck", "creep")


def feature(kind: int, signal: int, count: int) -> int:
    return 1 + kind * count + signal


def kind_and_signal(index: int, count: int) -> tuple[int, int]:
    return divmod(index - 1, count)


class Profile(Table):
    """One signal's normal values."""

    mean: float
    scale: PositiveFloat
    grid: NonNegativeFloat  # to which they were rounded
    low: float
    high: float
    values: Annotated[int, Field(ge=1, le=3)]  # a constant, a switch, or more
    step: NonNegativeFloat  # the usual change from one row to the next
    sway: NonNegativeFloat = 0.0  # the usual distance from its memory
    samples: PositiveFloat = 1.0  # how many independent ones the rows were worth
    drifts: bool = False
    rare: float | None = None  # a switch's state that was seen too seldom to learn from

    @property
    def analogue(self) -> bool:
        return self.values > 2

    def rounding(self, resolution: float | None) -> float:
        """The step to which readings are rounded, if that is coarser than what was learned from."""
        return resolution / self.scale if resolution and resolution > 1.5 * self.grid else 0.0


class Term(NamedTuple):
    """A coefficient times two features, of which the first may be the constant."""

    first: NonNegativeInt
    second: NonNegativeInt
    coefficient: float


class Predictor(Table):
    terms: tuple[Term, ...]
    error: PositiveFloat


class Bound(Table):
    """`side` times the signal, or times its `change` since the last row, stays below `offset` + `slope` * a switch."""

    signal: NonNegativeInt
    side: int
    offset: float
    margin: PositiveFloat  # the score rises from 0 to 1 over this distance
    switch: NonNegativeInt | None = None
    slope: float = 0.0
    change: bool = False


class Relations(Table):
    """How the signals go together."""

    predictors: dict[NonNegativeInt, Predictor]
    centre: tuple[float, ...]
    steady: tuple[NonNegativeInt, ...]  # the signals of the joint test
    covariance: tuple[tuple[float, ...], ...]  # of those, smoothed
    spread: tuple[PositiveFloat, ...]  # of each signal, whitened but not smoothed


class SparseModel(Table):
    format: Annotated[int, format_version(1)] = 1
    rows: PositiveInt
    memory: Annotated[int, Field(ge=2)]  # in rows
    profiles: dict[str, Profile]
    relations: Relations
    bounds: tuple[Bound, ...] = ()
    limits: dict[str, tuple[PositiveFloat | None, ...]]  # by test and signal; None leaves the test out
    joint_limit: PositiveFloat | None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        count, relations = len(self.profiles), self.relations
        signals = [*relations.predictors, *relations.steady]
        signals += [index for bound in self.bounds for index in (bound.signal, bound.switch or 0)]
        factors = [index for each in relations.predictors.values() for term in each.terms for index in term[:2]]
        square = (relations.covariance, *relations.covariance)
        if (
            set(self.limits) != set(TESTS)
            or any(len(each) != count for each in (relations.centre, relations.spread, *self.limits.values()))
            or any(len(each) != len(relations.steady) for each in square)
            or max(signals, default=0) >= count
            or max(factors, default=0) >= feature(DOUBT, 0, count)
        ):
            raise ValueError("its parts do not fit together")
        return self
