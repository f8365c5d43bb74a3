"""The map of sensors and sources, for `tanklab locate` and for a run's report."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from .layout import Floats, Places
from .mining import Source

_MOST_LABELS = 12
_INK, _SOURCE = "#1c2430", "#c62828"


def draw_map(
    sensors: Places,
    readings: Floats,
    sources: Sequence[Source],
    scale_title: str,
    *,
    times: tuple[str, Sequence[float]] | None = None,
    landmarks: Mapping[str, complex] | None = None,
    length_unit: str = "",
) -> Figure:
    """With `times`, a title and a value for each source, the sources are coloured by it. NaN is no reading."""
    figure = Figure(figsize=(7.6, 6.2), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlabel=f"x {length_unit}", ylabel=f"y {length_unit}")
    axes.margins(0.07)
    read, size = ~np.isnan(readings), min(max(25_000 / len(sensors), 1), 150)
    dots = axes.scatter(
        sensors.real[read],
        sensors.imag[read],
        size,
        readings[read],
        cmap=ListedColormap(colormaps["Blues"](np.linspace(0.15, 1, 256))),
        # One wild reading must not wash out the rest.
        vmax=np.quantile(readings[read], 0.99) if read.any() else None,
        linewidths=0,
        rasterized=len(sensors) > 2000,
    )
    figure.colorbar(dots, label=scale_title, shrink=0.75)
    if not read.all():
        axes.scatter(sensors.real[~read], sensors.imag[~read], size / 2, "#8a94a3", marker="x", label="no reading")

    def note(words: str, x: float, y: float, colour: str, above: bool) -> None:
        box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        offset = (0, 11 if above else -19)
        text = axes.annotate(words, (x, y), offset, textcoords="offset points", ha="center", color=colour, bbox=box)
        text.set_parse_math(False)

    for name, place in (landmarks or {}).items():
        axes.scatter(place.real, place.imag, 230, marker="s", facecolors="none", edgecolors=_INK)
        note(name, place.real, place.imag, _INK, above=True)
    x, y = np.array([each[:2] for each in sources]).reshape(-1, 2).T
    if times and sources:
        track = axes.scatter(
            x, y, 90, times[1], marker="*", cmap="autumn", edgecolors=_INK, linewidths=0.4, label="source"
        )
        figure.colorbar(track, label=times[0], location="bottom", shrink=0.6)
    elif sources:
        few = len(sources) <= _MOST_LABELS
        label = "source (energy, confidence)" if few else "source"
        axes.scatter(x, y, 260 if few else 90, _SOURCE, marker="*", edgecolors="white", linewidths=0.7, label=label)
        for each in sources if few else ():
            note(f"{each.energy:.3g}, {each.confidence:.0%}", each.x, each.y, _SOURCE, above=False)
    if not sources:
        axes.set_title("No source found", loc="left")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    return figure
