"""Every detector on the same drills and the same public files, through `tanklab campaign` and `tanklab compare`."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import RIGS, TANKLAB, Figure

from tanklab.monitor.catalogue import DATA_DETECTORS

DRILLS = [
    *("normal", "overflow", "frozen-level", "level-bias", "level-drift", "level-replay", "flow-scale"),
    *("forced-valve", "overheat", "noisy-temperature", "zone-capture", "capture-pump-on", "capture-drain-shut"),
    "capture-heater-on",
]
CAMPAIGN = f"""
drills = {json.dumps(DRILLS)}
detectors = {json.dumps(["standard", *DATA_DETECTORS])}
rig_seeds = [{RIGS[0]}]
data = "none"
"""


def _run(folder: str, *arguments: object) -> Any:
    command = [TANKLAB, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)


def on_files(folder: str) -> Iterator[Figure]:
    if "TANKLAB_DATA" not in os.environ:
        return
    data = Path(os.environ["TANKLAB_DATA"]).resolve()
    batadal, tep, labels = data / "batadal", data / "tep", Path(folder, "faults.csv")
    labels.write_text("start,end\n160,959\n")
    sources = {
        "BATADAL": [
            *batadal.glob("*dataset04.csv"),
            *("--normal", *batadal.glob("*dataset03.csv"), "--labels", batadal / "attack_intervals.csv"),
        ],
        "Tennessee Eastman": [
            *(tep / f"d{fault:02}_te.dat" for fault in range(1, 12)),
            *("--normal", tep / "d00.dat", "--normal", tep / "d00_te.dat", "--labels", labels),
        ],
        "SKAB": [*sorted(data.glob("skab/valve1/*.csv")), "--first", 400],
    }
    for source, arguments in sources.items():
        found = _run(folder, "compare", *arguments)
        ranked = [f"{each['detector']} {each['f1']:.2f} ({each['false_rate']:.1%})" for each in found["ranking"]]
        ranked += [f"{name} cannot be fitted" for name in found["failed"]]
        yield Figure(
            f"Ranking on {source}: F1 (false rows)",
            "",
            f"{', '.join(ranked)}; always alarm {found['always_alarm']['f1']:.2f}",
        )


def on_drills(folder: str) -> Iterator[Figure]:
    Path(folder, "campaign.toml").write_text(CAMPAIGN)
    ranked = [
        f"{each['detector']} {each['detection_rate']:.0%} ({each['time_in_false_alarm']:.1%})"
        for each in _run(folder, "campaign", "campaign.toml")["detectors"]
    ]
    yield Figure(f"Ranking on {len(DRILLS) - 1} attack drills: caught (time in false alarm)", "", ", ".join(ranked))


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from on_drills(folder)
        yield from on_files(folder)
