"""The scoreboard as a picture: the detectors side by side, and which drills each one catches."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...core.schema import spoken_duration
from ..pictures import INK, STYLE, save
from .intervals import Estimate
from .scoreboard import Line, Scoreboard, percent

_MOST_DRILLS = 40
_LONGEST_NAME = 60


def grid(
    axes: Axes, rows: Sequence[str], columns: Sequence[str], cells: Sequence[Sequence[tuple[float, str]]], colours: str
) -> None:
    """A table whose cells hold a shade from 0 to 1, and words."""
    shades = np.array([[shade for shade, _ in row] for row in cells])
    axes.imshow(shades, cmap=colours, vmin=-0.05, vmax=1.15, aspect="auto")
    for (row, column), shade in np.ndenumerate(shades):
        colour = "white" if shade > 0.6 else "black"
        axes.text(column, row, cells[row][column][1], ha="center", va="center", color=colour, size=8)
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), [name[:_LONGEST_NAME] for name in rows])
    axes.set_xticks(np.arange(len(columns) - 1) + 0.5, minor=True)
    axes.set_yticks(np.arange(len(rows) - 1) + 0.5, minor=True)
    axes.grid(which="minor", color="white")
    axes.tick_params(which="both", length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)


def _intervals(axes: Axes, title: str, estimates: Sequence[Estimate], unit: float = 1.0) -> None:
    for row, (value, low, high) in enumerate(estimates):
        if low is not None and high is not None:
            axes.plot([low / unit, high / unit], [row, row], color=INK, alpha=0.35, linewidth=5, solid_capstyle="butt")
        if value is not None:
            axes.plot(value / unit, row, "o", color=INK, clip_on=False)
    axes.set_title(title, loc="left")
    axes.set_xlim(left=0)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x", alpha=0.3)


def _caught(line: Line) -> tuple[float, str]:
    (caught, _, _), (delay, _, _) = line.detection_rate, line.delay_s
    return caught or 0.0, percent(caught or 0.0) + ("" if delay is None else f" in {spoken_duration(delay)}")


def draw(board: Scoreboard, title: str, path: Path) -> None:
    best, count = board.detectors, len(board.detectors)
    by_drill = [board.drills[start : start + count] for start in range(0, len(board.drills), count)]
    by_drill = [lines for lines in by_drill if any(line.attacked for line in lines)]
    caption = "Share caught, and median delay, by drill"
    if len(by_drill) > _MOST_DRILLS:
        caption += f": the {_MOST_DRILLS} most often missed of {len(by_drill)}"
        by_drill = sorted(by_drill, key=lambda lines: sum(_caught(line)[0] for line in lines))[:_MOST_DRILLS]

    longest = max(each or 0.0 for line in best for each in line.delay_s)
    unit, unit_s = ("h", 3600.0) if longest >= 7200 else ("min", 60.0) if longest >= 300 else ("s", 1.0)
    panels: list[tuple[str, Callable[[Line], Estimate], float]] = [
        ("Caught", lambda line: line.detection_rate, 1.0),
        (f"Median delay, {unit}", lambda line: line.delay_s, unit_s),
        ("False alarms an hour", lambda line: line.false_alarms_per_h, 1.0),
        ("Unsafe with no alarm", lambda line: line.unsafe_unwarned, 1.0),
    ]
    heights = [1.1 + 0.3 * count, 0.8 + 0.25 * len(by_drill) if by_drill else 0.01]
    with rc_context(STYLE):
        figure = Figure((max(11.0, 3 + 1.2 * count), sum(heights)), layout="constrained")
        places = figure.add_gridspec(2, height_ratios=heights)
        top, bottom = figure.add_subfigure(places[0]), figure.add_subfigure(places[1])
        top.suptitle(f"{title}: {best[0].runs + best[0].failed:,} drills, with 95% intervals", weight="bold")
        row = top.subplots(1, len(panels), sharey=True)
        for axes, (name, pick, per) in zip(row, panels, strict=True):
            _intervals(axes, name, [pick(line) for line in best], per)
        for axes in (row[0], row[-1]):
            axes.set_xlim(0, 1)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        names = [line.detector for line in best]
        row[0].set_yticks(range(count), names)
        row[0].set_ylim(count - 0.5, -0.5)
        if by_drill:
            bottom.suptitle(caption, weight="bold")
            drills = [f"{lines[0].drill} {lines[0].parameters}".strip() for lines in by_drill]
            grid(bottom.subplots(), drills, names, [list(map(_caught, lines)) for lines in by_drill], "Blues")
        save(figure, path)
