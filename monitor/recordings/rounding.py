"""Notices the step to which a recording's numbers were rounded."""

from collections.abc import Collection

import numpy as np

from ..evidence import Floats
from ..readings import Readings, Signals

TELLING_ROWS = 1000
_OPENING_ROWS = 16
_TRIED_ROWS = (TELLING_ROWS, 250, 60, _OPENING_ROWS)
# With fewer different values, a signal may sit on round numbers by nature, or by an attacker's choice.
_FEWEST_VALUES = 8
_STEPS = np.array([5, 2.5, 2, 1])
_DECADES = 6  # below the largest value. Anything finer is lost in single precision.
_SINGLE_PRECISION = 1.2e-7


def with_rounding(signals: Signals, start: Readings, whole: Collection[str] = ()) -> Signals:
    """`signals`, with resolutions no finer than the first rows show.

    Where most signals that move are rounded, one that shows no step of its own is taken to be rounded as the finest
    of them, unless it is among those known to hold `whole` numbers.
    """
    values = {
        name: each[~np.isnan(each)] for name, each in zip(start.names, start.matrix[:TELLING_ROWS].T, strict=True)
    }
    shown = {name: step for name, each in values.items() if (step := _own_step(each)) is not None}
    steps = [step for name, step in shown.items() if name not in whole]
    finest = min(filter(None, steps)) if 2 * steps.count(0.0) < len(steps) else 0.0
    for name, each in values.items():
        if finest and not shown.get(name) and name not in whole and _on_grid(each[:_OPENING_ROWS], finest):
            shown[name] = finest
    return {
        name: info._replace(resolution=max(info.resolution or 0.0, shown.get(name, 0.0)) or None)
        for name, info in signals.items()
    }


def _own_step(values: Floats) -> float | None:
    """None if too few values differ. A later spike or lie that is off the grid does not undo what came before it."""
    step = None
    for length in _TRIED_ROWS:
        if len(distinct := np.unique(values[:length])) < _FEWEST_VALUES or (step := _step(distinct)):
            break
    return step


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
