"""The trade-off as a table, a picture and plain data."""

from dataclasses import asdict
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from ..core.schema import spoken_duration
from ..monitor.wording import listed
from .campaign.intervals import Estimate
from .outputs import print_table
from .pictures import STYLE, save
from .tradeoff import COMPARED, Point, Tradeoff

# Okabe and Ito's, which the colour-blind can tell apart.
_COLOURS = dict(zip(COMPARED, ("#777777", "#d55e00", "#e69f00", "#009e73", "#0072b2"), strict=True))
_HOUR = 3600.0


def row_of(point: Point) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in vars(point).items():
        if isinstance(value, Estimate):
            row |= dict(zip((key, f"{key}_low", f"{key}_high"), value, strict=True))
        else:
            row[key] = value
    return row


def as_json(result: Tradeoff) -> dict[str, Any]:
    return {**asdict(result), "points": list(map(row_of, result.points))}


def _hours(seconds: float | None) -> str:
    hours = float(f"{(seconds or 0.0) / _HOUR:.2g}")
    return f"{hours:,g}" if hours < 1e6 else f"{hours:.0e}".replace("e+0", "e").replace("e+", "e")


def _title(result: Tradeoff) -> str:
    return (
        f"How far {spoken_duration(result.attack_s)} of spoofing {listed(result.spoofed)} moves {result.signal} unseen"
    )


def show(result: Tradeoff) -> None:
    lines = [("Detector", "Threshold", "Hours between false alarms", "", f"Deviation, {result.unit}", "Silent")]
    for point in result.points:
        (between, least, most), (mean, low, high) = point.between_false_alarms_s, point.deviation
        hours = f"{_hours(between)} ({_hours(least)} to {_hours(most)})" if between else f"over {_hours(least)}"
        deviation = f"{mean:.1f}" + ("" if low is None else f" ({low:.1f} to {high:.1f})")
        threshold = "fitted" if point.threshold == 1 else f"{point.threshold:.0%}"
        basis = "none seen" if point.basis == "bound" else point.basis
        lines.append((point.detector, threshold, hours, basis, deviation, f"{point.silent_runs}/{point.runs}"))
    print(f"{_title(result)}, beyond its normal range:\n")
    print_table(lines[0], lines[1:], words=len(lines[0]))
    print(f"\nIn brackets are 95% intervals. False alarms were counted in {spoken_duration(result.normal_s)}.")


def _place(point: Point) -> tuple[float, float]:
    between, least, _ = point.between_false_alarms_s
    return (between or least or 0.0) / _HOUR, point.deviation.value or 0.0


def _curve(axes: Axes, points: list[Point], colour: str, right: float) -> None:
    for first, second in pairwise(points):
        style = "-" if first.basis == second.basis == "measured" else "--"
        axes.plot(*zip(_place(first), _place(second), strict=True), style, color=colour, linewidth=1.2)
    for point in points:
        (x, y), (_, least, most), (_, low, high) = _place(point), point.between_false_alarms_s, point.deviation
        bar: dict[str, Any] = {"color": colour, "alpha": 0.35, "linewidth": 2}
        axes.plot([(least or 0.0) / _HOUR, most / _HOUR if most else right], [y, y], **bar)
        if low is not None and high is not None:
            axes.plot([x, x], [low, high], **bar)
        marker = ">" if point.basis == "bound" else "s" if point.threshold == 1 else "o"
        axes.plot(x, y, marker, color=colour, markerfacecolor=colour if point.basis == "measured" else "white")


def draw(result: Tradeoff, path: Path) -> None:
    hours = [x for x, _ in map(_place, result.points) if x]
    left, right = min(hours) / 3, max(hours) * 10
    with rc_context(STYLE):
        figure = Figure((9, 5.2), layout="constrained")
        axes = figure.subplots()
        for name, points in groupby(result.points, lambda point: point.detector):
            _curve(axes, list(points), _COLOURS[name], right)
        if result.unsafe_at is not None:
            axes.axhline(result.unsafe_at, color="black", linestyle=":", linewidth=1)
            axes.text(left * 1.2, result.unsafe_at, "unsafe", va="bottom")
        axes.set(xscale="log", xlim=(left, right), ylim=(0, None))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda hours, _: _hours(hours * _HOUR)))
        axes.set_xlabel(f"Mean hours between false alarms, from {spoken_duration(result.normal_s)} of normal running")
        axes.set_ylabel(f"True {result.signal} beyond its normal range, {result.unit}")
        axes.set_title(f"{_title(result)}, with 95% intervals", loc="left", weight="bold")
        axes.grid(alpha=0.25)
        keys = [Line2D([], [], color=colour, linewidth=2, label=name) for name, colour in _COLOURS.items()]
        for marker, face, label in (
            ("o", "black", "time measured"),
            ("o", "white", "time extrapolated"),
            (">", "white", "no false alarm seen"),
            ("s", "white", "thresholds as fitted"),
        ):
            keys.append(Line2D([], [], color="black", marker=marker, markerfacecolor=face, linestyle="", label=label))
        figure.legend(handles=keys, loc="outside right center", frameon=False)
        save(figure, path)
