"""The plot that goes with a score: the detector's score over time, under the attacks and its alarms."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...monitor.metrics import Labelled, Metrics, covered
from ...monitor.recordings import Recording
from ..pictures import save

_MOST_PANELS = 16
_MOST_POINTS = 3000
_FLOOR, _CEILING = 0.02, 1000.0


def plot_scores(
    path: Path, recordings: Sequence[Recording], judged: Sequence[Labelled], metrics: Metrics, baseline: Metrics
) -> None:
    shown = min(len(judged), _MOST_PANELS)
    figure = Figure((11, 1.2 + shown * (2.6 if shown < 3 else 1.5)), layout="constrained")
    for axes, recording, rows in zip(figure.subplots(shown, squeeze=False)[:, 0], recordings, judged, strict=False):
        _panel(axes, recording, rows)
    title = f"{metrics.found} of {metrics.attacks} attacks found; false episodes: {metrics.false_episodes}"
    if metrics.s is not None:
        title += f"; F1 {metrics.f1:.3f}, S {metrics.s:.3f} (always alarm: {baseline.f1:.3f}, {baseline.s:.3f})"
    figure.suptitle(title + (f"\nThe first {shown} of {len(judged)} recordings" if shown < len(judged) else ""))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    save(figure, path)


def _panel(axes: Axes, recording: Recording, rows: Labelled) -> None:
    # Each point is the highest of its rows, so that no short alarm is lost.
    starts = np.arange(0, len(rows.time), -(-len(rows.time) // _MOST_POINTS))
    attacked = covered(len(rows.time), rows.attacks)
    normal = ~attacked if rows.known is None else ~attacked & rows.known
    score, attack, true, false = (
        np.maximum.reduceat(each, starts) for each in (rows.score, attacked, rows.alarm & attacked, rows.alarm & normal)
    )
    when = (rows.time[starts] * 1000).astype("M8[ms]") if recording.dated else rows.time[starts]
    strip = axes.get_xaxis_transform()
    axes.fill_between(when, 0, 1, where=attack.tolist(), transform=strip, color="#fdd9a8", label="attack")
    axes.plot(when, score.clip(_FLOOR, _CEILING), color="#33475b", linewidth=0.7, label="score")
    axes.axhline(1, color="grey", linestyle="--", linewidth=0.8, label="threshold")
    for flags, colour, name in ((true, "#0072b2", "alarm"), (false, "#d55e00", "false alarm")):
        axes.plot(when[flags], np.full(flags.sum(), 0.96), "|", color=colour, transform=strip, label=name)
    axes.set(yscale="log", ylabel="score", xmargin=0.005, ylim=(axes.dataLim.y0 / 1.2, max(axes.dataLim.y1, 2) * 2.5))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.tick_params("y", which="minor", labelleft=False)
    axes.set_title(str(recording.path), loc="left", fontsize=9, parse_math=False)
    if recording.dated:
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    elif axes is axes.figure.axes[-1]:
        axes.set_xlabel("time, s" if recording.period else "row")
