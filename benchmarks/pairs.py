"""What the complex representation gains, on a mock rig's T1 and T2 and on SKAB's two temperatures."""

import os
from collections.abc import Iterator
from pathlib import Path

from common import RIGS, Figure, workspace_of

from tanklab.lab.data.representations import MEASURES, REPORTED, file_splits, rig_split, study
from tanklab.monitor.recordings import Hints


def measure() -> Iterator[Figure]:
    sources = {"the mock rig": [rig_split(workspace_of(RIGS[0]), Hints())]}
    if files := sorted(Path(os.environ.get("TANKLAB_DATA", "")).glob("skab/valve1/*.csv")):
        sources["SKAB"] = file_splits(files, [], 400, None, Hints(pair=["Temperature", "Thermocouple"]))
    for source, splits in sources.items():
        found = study(splits)
        raw, polar = found.mean()
        for name, title in MEASURES.items():
            before, after, always = (getattr(each, name) for each in (raw, polar, found.baseline))
            yield Figure(
                f"Complex representation on {source}: {title}",
                f"the authors: {REPORTED[name]:+.0%}",
                f"{before:.3f} raw, {after:.3f} complex: {after / before - 1:+.1%} (always alarm: {always:.3f})",
            )
