"""`tanklab detect` on ten million rows of BATADAL's 43 signals, which takes 2 GB of temporary disk."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from common import TANKLAB, Figure

from tanklab.monitor.recordings import TableRecording

ROWS = 10_000_000
PIECE_ROWS = 100_000
GIGABYTE = 1e9


def write_long(source: Path, target: Path) -> None:
    """The source's rows over and over, an hour apart."""
    readings, _ = TableRecording(source).whole()
    piece = pl.DataFrame(np.resize(readings.matrix, (PIECE_ROWS, len(readings.names))), readings.names, orient="row")
    with target.open("wb") as file:
        for start in range(0, ROWS, PIECE_ROWS):
            time = np.datetime64("2016-01-01", "ms") + np.arange(start, start + PIECE_ROWS) * 3_600_000
            piece.with_columns(time=time).write_csv(file, include_header=not start, datetime_format="%Y-%m-%d %H:%M")


def cost(*arguments: object) -> tuple[float, float]:
    """CPU seconds and the most bytes in memory."""
    with subprocess.Popen([TANKLAB, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        raise RuntimeError(f"tanklab {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def measure() -> Iterator[Figure]:
    what, target = "`detect` on ten million rows of 43 signals, CSV", "under 1 GB"
    if "TANKLAB_DATA" not in os.environ:
        yield Figure(what, target, "not measured: TANKLAB_DATA is not set")
        return
    batadal = Path(os.environ["TANKLAB_DATA"]) / "batadal"
    with tempfile.TemporaryDirectory() as folder:
        model, long, out = (Path(folder) / name for name in ("model.json", "long.csv", "alarms.csv"))
        cost("fit", batadal / "BATADAL_dataset03.csv", "--out", model)
        write_long(batadal / "BATADAL_dataset04.csv", long)
        seconds, memory = cost("detect", long, "--model", model, "--out", out)
        written = pl.scan_csv(out).select(pl.len()).collect().item()
    measured = f"{memory / 1e6:.0f} MB; {written:,} rows in {seconds:.0f} s of CPU"
    yield Figure(what, target, measured, memory < GIGABYTE and written == ROWS)
