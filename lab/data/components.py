"""`tanklab detect --components`: zone PCA's first three components, and T² and Q, for each zone and for all."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...core.errors import LabError
from ...monitor.fitted import DataModel
from ...monitor.model import Model
from ...monitor.recordings import Recording
from ...monitor.zones.pca import ZonePca
from ..pictures import save
from .fitting import keep_pace

_SHOWN = 3
_MOST_VIEWS = 6
_MOST_POINTS = 4000
_FLOOR, _CEILING = 1e-3, 1e3


def plot_components(path: Path, recording: Recording, model: DataModel | Model) -> None:
    if not isinstance(model, DataModel) or model.detector != ZonePca.name:
        raise LabError(f"only {ZonePca.name} has components to plot; fit with --detector {ZonePca.name}")
    keep_pace(recording, model.period_s)
    readings, _ = recording.whole(list(model.signals))
    detector = model.start(readings)
    assert isinstance(detector, ZonePca)
    time, features = detector.features(readings)
    if not len(time):
        raise LabError(f"{recording.path}: too few rows for one sample; name a longer recording")
    starts = np.arange(0, len(time), -(-len(time) // _MOST_POINTS))
    when = (time[starts] * 1000).astype("M8[ms]") if recording.dated else time[starts]
    views = list(detector.views.items())[-_MOST_VIEWS:]
    figure = Figure((max(4.4 * len(views), 7), 7.2), layout="constrained")
    grid = figure.add_gridspec(2, len(views), height_ratios=(3, 2))
    for column, (title, view) in enumerate(views):
        # Each point is the highest of its samples, so that no short alarm is lost.
        scores = np.maximum.reduceat(view.scores(features), starts, axis=1)
        axes, variances, _ = view.components
        points = view.components.completed(features[starts][:, view.columns]) @ axes[:, :_SHOWN]
        points = np.pad(points, ((0, 0), (0, _SHOWN - points.shape[1])))
        space, over = figure.add_subplot(grid[0, column], projection="3d"), scores.max(axis=0) >= 1
        for which, colour, name in ((~over, "#33475b", "within the limits"), (over, "#d55e00", "over a limit")):
            space.plot(*points[which].T, ".", markersize=3, color=colour, label=name)
        space.set(xlabel="PC 1", ylabel="PC 2", zlabel="PC 3")
        space.locator_params(nbins=3)
        space.set_box_aspect(None, zoom=0.85)
        space.set_title(f"{title}: {variances[:_SHOWN].sum() / variances.sum():.0%} of normal variance", fontsize=10)
        course = figure.add_subplot(grid[1, column])
        for values, colour, name in zip(scores, ("#0072b2", "#009e73"), ("T²", "Q"), strict=True):
            course.plot(when, values.clip(_FLOOR, _CEILING), color=colour, linewidth=0.8, label=name)
        course.axhline(1, color="grey", linestyle="--", linewidth=0.8, label="limit")
        course.set(yscale="log", ylim=(_FLOOR, _CEILING), ylabel="statistic / limit" * (not column), xmargin=0)
        course.set_xlabel("" if recording.dated else "time, s" if recording.period else "row")
        course.tick_params("x", labelrotation=30 * recording.dated)
    entries = (each.get_legend_handles_labels()[0] for each in figure.axes[:2])
    figure.legend(
        handles=[line for lines in entries for line in lines], loc="outside lower center", ncols=5, frameon=False
    )
    figure.suptitle(str(recording.path), parse_math=False)
    save(figure, path)
