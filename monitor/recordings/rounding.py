"""Notices the step to which a recording's numbers were rounded."""

from collections.abc import Collection

import numpy as np

from ..evidence import Floats
from ..readings import Readings, Signals

TELLING_ROWS = 1000
# With fewer different values, a signal may sit on round numbers by nature, or by an attacker's choice.
_FEWEST_VALUES = 8
_STEPS = np.array([5, 2.5, 2, 1])
_DECADES = 6  # below the largest value. Anything finer is lost in single precision.
_SINGLE_PRECISION = 1.2e-7


def with_rounding(signals: Signals, start: Readings, whole: Collection[str] = ()) -> Signals:
    """`signals`, with resolutions no finer than the first rows show.

    A signal that hardly moves in them is taken to be rounded as the most finely rounded one that does,
    unless it is among those known to hold `whole` numbers.
    """
    values = dict(
        zip(start.names, (np.unique(each[~np.isnan(each)]) for each in start.matrix[:TELLING_ROWS].T), strict=True)
    )
    shown = {name: _step(each) for name, each in values.items() if len(each) >= _FEWEST_VALUES}
    finest = min((step for name, step in shown.items() if name not in whole), default=0.0)
    for name, each in values.items():
        if name not in shown and name not in whole and finest and _on_grid(each, finest):
            shown[name] = finest
    return {
        name: info._replace(resolution=max(info.resolution or 0.0, shown.get(name, 0.0)) or None)
        for name, info in signals.items()
    }


def _step(values: Floats) -> float:
    """0 if there is none."""
    values = values[values != 0]
    decades = np.floor(np.log10(np.abs(values)))
    top = int(decades.max())
    # Rounding to so many digits is coarsest among the largest values, and ten times finer in each decade below.
    finer = 10.0 ** (decades - top) if (decades == top).sum() >= _FEWEST_VALUES else 1.0
    steps = (float(f"{step}e{power}") for power in range(top, top - _DECADES, -1) for step in _STEPS)
    return next((step for step in steps if _on_grid(values, step * finer)), 0.0)


@np.errstate(all="ignore")
def _on_grid(values: Floats, step: float | Floats) -> bool:
    return bool((np.abs(values - step * np.round(values / step)) <= _SINGLE_PRECISION * np.abs(values)).all())
