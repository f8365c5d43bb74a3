"""Wall-clock time and memory, in process and through the command."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from common import RIGS, TANKLAB, Figure, workspace_of

from tanklab.attacker.drill import Drill
from tanklab.lab.commissioning import commission
from tanklab.lab.drills import Plan, run_virtual


def _command(*arguments: str, folder: str) -> tuple[float, float]:
    """Seconds, and peak megabytes where ru_maxrss is in kilobytes, as on Linux."""
    began = time.perf_counter()
    process = subprocess.Popen([TANKLAB, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"tanklab {' '.join(arguments)} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        # First, because a child's peak memory counts from the size of its parent.
        seconds = median(_command("--help", folder=folder)[0] for _ in range(9))
        yield Figure("`tanklab --help`", "under 0.3 s", f"{seconds:.2f} s", seconds < 0.3)
        seconds = median(_command("drill", "level-bias", folder=folder)[0] for _ in range(5))
        yield Figure("`tanklab drill`, 15 min, with start-up and report", "", f"{seconds:.2f} s")
        megabytes = []
        for hours in (4, 48):
            Path(folder, "long.toml").write_text(f'duration = "{hours}h"')
            seconds, peak = _command("drill", "long.toml", folder=folder)
            megabytes.append(peak)
        times = hours * 3600 / seconds
        yield Figure(
            "`tanklab drill`, 48 h, with start-up and report", "5,000 times", f"{times:,.0f} times", times >= 5000
        )
        measured = f"{megabytes[0]:.0f} MB and {megabytes[1]:.0f} MB"
        yield Figure("Peak memory, 4 h and 48 h", "flat", measured, megabytes[1] < 1.15 * megabytes[0])

        workspace = workspace_of(RIGS[0])
        began = time.perf_counter()
        model = commission(workspace)
        yield Figure("Recording 4 h and fitting the monitor, once a lab", "", f"{time.perf_counter() - began:.1f} s")
        attacked = workspace.drill(workspace.drill_file("level-bias"))
        for what, drill in (("normal", Drill(duration="1h")), ("attacked half the time", attacked)):
            speeds = []
            for seed in range(7):
                began = time.perf_counter()
                run_virtual(Plan(workspace, "speed", drill, model, seed, Path(folder)))
                speeds.append(drill.duration / (time.perf_counter() - began))
            times = median(speeds)
            yield Figure(f"Virtual drill in process, {what}", "5,000 times", f"{times:,.0f} times", times >= 5000)
