"""A campaign of fifteen-minute tank drills through the command, on one core and on two.

`python benchmarks/campaign.py 100` runs that many drills in place of 1,000.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from common import RIGS, TANKLAB, Figure

DRILLS = 1000
CASES = 20
CAMPAIGN = """
seeds = {seeds}
rig_seeds = [{rig}]

[[sweep]]
drills = "level-bias"  # 15 minutes, attacked for 7
vary.attack.signal = ["L1", "L2", "T1", "T2"]
vary.attack.value = [-10, -2, 1, 3, 20]
"""


def _run(drills: int, cores: int) -> tuple[float, bytes]:
    """Seconds from an empty cache to the scoreboard and the data set, and what was found."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "campaign.toml").write_text(CAMPAIGN.format(seeds=drills // CASES, rig=RIGS[0]))
        began = time.perf_counter()
        subprocess.run(
            [TANKLAB, "campaign", "campaign.toml"],
            cwd=folder,
            env={**os.environ, "TANKLAB_CACHE": folder},
            capture_output=True,
            check=True,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        return time.perf_counter() - began, next(Path(folder).glob("runs/*/trials.csv")).read_bytes()


def measure(drills: int = DRILLS) -> Iterator[Figure]:
    drills = max(drills // CASES, 1) * CASES
    (two, found), (one, found_alone) = _run(drills, 2), _run(drills, 1)
    limit = 300 * drills / DRILLS
    yield Figure(f"Campaign of {drills:,} 15-minute drills, 2 cores", f"under {limit:g} s", f"{two:.0f} s", two < limit)
    measured = f"{one / two:.2f} times ({one:.0f} s on one)"
    yield Figure("That campaign, 2 cores against 1", "1.8 times as fast", measured, one / two >= 1.8)
    same = found == found_alone
    yield Figure("Its results on 1 core and on 2", "identical", "identical" if same else "different", same)


if __name__ == "__main__":
    for figure in measure(*map(int, sys.argv[1:])):
        print(f"{figure.what}: {figure.measured} (target: {figure.target})")
