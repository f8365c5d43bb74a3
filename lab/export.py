"""A run as a table for other tools: CSV, Parquet or an IPAL state file. It is written a block at a time."""

import gzip
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from ..core.description import Lab
from ..core.errors import LabError
from ..core.files import replacing
from ..core.runs import SETTINGS, Run
from ..core.schema import errors_of
from ..core.view import Rows
from ..monitor.evidence import Floats, Sifter
from .scoring import overlapping

SUFFIXES = {"csv": ".csv", "parquet": ".parquet", "ipal": ".state.gz"}
_OTHER_FILES = (".gz", ".zip", ".state", ".json", ".jsonl", ".tsv", ".txt", ".pq", ".xlsx", ".xls", ".ods")
_TIME_DECIMALS = 3
_QUANTITY_STEP = 1e-5
_ROW_GROUP = 65536
_GZIP_LEVEL = 3  # a third of the time of the default, for a fifth more bytes


class Span(NamedTuple):
    start: float
    end: float
    kind: str
    target: str


def spans_of(run: Run, key: str) -> list[Span]:
    """When each attack, or each fault, ran."""
    labels = [label for label in run.journal("labels") if key in label]
    ends = {label[key]: label["time_s"] for label in labels if label["event"] == "end"}
    return [
        Span(each["time_s"], ends.get(each[key], inf), each["kind"], each["signal"] or f"zone{each['zone'] or 's'}")
        for each in labels
        if each["event"] == "start"
    ]


def _rounded(values: Floats, step: float) -> Floats:
    """To the decimals of `step`, so that 150.1 is not written as 150.10000610351562."""
    return values.astype(np.float64).round(-int(Decimal(str(step)).normalize().as_tuple().exponent)) + 0.0


class _Truth:
    """The true values at given times, which only move on."""

    def __init__(self, run: Run) -> None:
        self._blocks = run.blocks("truth")
        self._held = next(self._blocks, None)

    def at(self, times: Floats) -> Rows | None:
        if (held := self._held) is None:
            return None
        while held["time_s"][-1] < times[-1] and (block := next(self._blocks, None)) is not None:
            held = np.concatenate((held, block))
        latest = (np.searchsorted(held["time_s"].round(_TIME_DECIMALS), times, "right") - 1).clip(0)
        self._held = held[latest[-1] :]
        return held.take(latest)


def _named(spans: Sequence[Span], times: Floats) -> dict[str, pl.Series]:
    """Per row, the kinds and targets of what was running, joined by +."""
    edges = sorted({-inf, *(moment for span in spans for moment in span[:2])})
    running = [[span for span in spans if span.start <= edge < span.end] for edge in edges]
    stretch = np.searchsorted(edges, times, "right") - 1
    return {
        field: pl.Series(
            ["+".join(sorted({getattr(span, field) for span in each})) or None for each in running], dtype=pl.String
        ).gather(stretch)
        for field in ("kind", "target")
    }


def _lab_of(run: Run) -> Lab:
    """Without its drill, which may need a plug-in."""
    with errors_of(run.folder / SETTINGS):
        return Lab.model_validate(run.settings.get("lab"))


def frames(run: Run, labels: bool) -> Iterator[pl.DataFrame]:
    """What the PLC saw and commanded and, with `labels`, what was really going on. A missing value is null."""
    lab = _lab_of(run)
    sifter, truth = Sifter(lab), _Truth(run)
    attacks, faults = spans_of(run, "attack"), spans_of(run, "fault")
    for rows in run.blocks("seen"):
        good, times = sifter.sift(rows).good, rows["time_s"].round(_TIME_DECIMALS)
        columns: dict[str, Any] = {"time_s": times}
        for name, signal in lab.signals.items():
            columns[name] = np.where(rows["plc_up"] & good.get(name, True), _rounded(rows[name], signal.scale), np.nan)
        if labels:
            attacked = _named(attacks, times)
            columns["label"] = attacked["kind"].is_not_null().cast(pl.Int8)
            columns |= {f"label.{field}": words for field, words in attacked.items()}
            columns["label.fault"] = _named(faults, times)["kind"].is_not_null().cast(pl.Int8)
            columns |= _true_columns(lab, truth.at(times), len(rows))
        yield pl.DataFrame(columns, nan_to_null=True)


def _true_columns(lab: Lab, true: Rows | None, count: int) -> dict[str, Any]:
    names = (*lab.sensors, *lab.actuators, *lab.quantities)
    values = {name: np.full(count, np.nan) if true is None else true[name] for name in names}
    outside = [(values[name] <= each.safe[0]) | (values[name] >= each.safe[1]) for name, each in lab.sensors.items()]
    return {"label.unsafe": np.any(outside, axis=0).astype(np.int8)} | {
        f"true.{name}": _rounded(column, lab.signals[name].scale if name in lab.signals else _QUANTITY_STEP)
        for name, column in values.items()
    }


def _write_csv(run: Run, labels: bool, path: Path) -> None:
    with path.open("wb") as file:
        for number, frame in enumerate(frames(run, labels)):
            file.write(frame.write_csv(include_header=not number).encode())


def _write_parquet(run: Run, labels: bool, path: Path) -> None:
    blocks = frames(run, labels)
    first = next(blocks)

    def source(*_: object) -> Iterator[pl.DataFrame]:
        yield first
        yield from blocks

    with path.open("wb") as file:
        register_io_source(source, schema=first.schema).sink_parquet(file, row_group_size=_ROW_GROUP)


def _states(run: Run) -> Iterator[pl.DataFrame]:
    """IPAL's detectors fail on a null. So a signal keeps its last value, and the PLC's first moments are left out."""
    start_up_s, last = _lab_of(run).monitor.stale_after, None
    for frame in frames(run, labels=False):
        held = (frame if last is None else pl.concat((last, frame))).fill_null(strategy="forward").tail(len(frame))
        last = held.tail(1)
        yield held.filter(pl.all_horizontal(pl.all().is_not_null()) | (pl.col("time_s") > start_up_s))


def _write_ipal(run: Run, labels: bool, path: Path) -> None:
    episodes = ipal_attacks(run) if labels else []
    # Unnamed and undated, as gzip would otherwise store both.
    with path.open("wb") as file, gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as packed:
        for frame in _states(run):
            # `malicious` is false or a number, which no one column can hold, so the lines are joined as text.
            malicious, times = np.full(len(frame), "false" if labels else "null", "U5"), frame["time_s"].to_numpy()
            for each in episodes:
                malicious[(times >= each["start"]) & (times <= each["end"])] = each["id"]
            state = pl.struct(pl.exclude("time_s")).struct.json_encode()
            if any(frame.null_count().row(0)):  # a sensor that has never been read
                state = state.str.replace_all(r'"\w+":null,', "").str.replace(r',"\w+":null', "")
            parts = (pl.lit('{"timestamp":'), "time_s", pl.lit(',"state":'), state, pl.lit(',"malicious":'))
            lines = pl.concat_str(*parts, pl.Series(malicious), pl.lit("}\n"))
            packed.write(frame.select(lines.str.join()).item().encode())


def ipal_attacks(run: Run) -> list[dict[str, Any]]:
    """IPAL wants attacks in order and apart, so those that overlap are one. Its `end` is the last moment inside."""
    last = run.settings["drill"]["duration"]
    return [
        {
            "id": number,
            "start": group[0].start,
            "end": round(min(max(span.end for span in group) - 10**-_TIME_DECIMALS, last), _TIME_DECIMALS),
            "description": ", ".join(f"{span.kind} on {span.target}" for span in group),
        }
        for number, group in enumerate(overlapping(spans_of(run, "attack")), 1)
    ]


_WRITERS: dict[str, Callable[[Run, bool, Path], None]] = {
    "csv": _write_csv,
    "parquet": _write_parquet,
    "ipal": _write_ipal,
}


def files_for(path: Path, form: str, labels: bool) -> list[Path]:
    """All that an export to `path` makes."""
    stem = path.name.removesuffix(".gz").removesuffix(".state")
    return [path, path.with_name(f"{stem}.attacks.json")] if form == "ipal" and labels else [path]


def write_run(run: Run, path: Path, form: str, labels: bool) -> list[Path]:
    """A file appears whole, or not at all."""
    _, *beside = files = files_for(path, form, labels)
    with replacing(path) as draft:
        _WRITERS[form](run, labels, draft)
    for attacks in beside:
        with replacing(attacks) as draft:
            draft.write_text(json.dumps(ipal_attacks(run), indent=1), encoding="utf-8")
    return files


def form_of(out: Path) -> str | None:
    """The format that a file's name asks for. None for a folder."""
    named = next((form for form, end in SUFFIXES.items() if out.name.lower().endswith(end)), None)
    if not named and out.suffix.lower() in _OTHER_FILES and not out.is_dir():
        raise LabError(f"{out}: not a format to export to; end it in {', '.join(SUFFIXES.values())}, or name a folder")
    return named


def destinations(runs: Sequence[Run], out: Path, form: str, labels: bool) -> dict[Path, Run]:
    """Where each run goes, in the order in which to write them. Nothing that exists is overwritten."""
    runs = list({run.folder.resolve(): run for run in runs}.values())
    for run in runs:
        if next(run.blocks("seen"), None) is None:
            raise LabError(f"{run.folder}: this run recorded nothing; leave it out")
    if named := form_of(out):
        if named != form or len(runs) > 1:
            raise LabError(f"{out}: this names one {named} file; for several runs or another format, name a folder")
        paths = {out: runs[0]}
    else:
        paths, times_used = {}, Counter[str]()
        for run in runs:
            name = run.folder.resolve().name if labels else _blind_name(run)
            times_used[name] += 1
            again = f".{times_used[name]}" if times_used[name] > 1 else ""
            paths[out / f"{name}{again}{SUFFIXES[form]}"] = run
    for taken in (file for path in paths for file in files_for(path, form, labels) if file.exists()):
        raise LabError(f"{taken} exists, so nothing was written; remove it, or choose another --out")
    # By name, so that not even the files' dates give away the order of the runs.
    return dict(sorted(paths.items()))


def _blind_name(run: Run) -> str:
    """A run's folder is named after its drill, which would give the answer away."""
    with (run.folder / "seen.npy").open("rb") as file:
        return f"run-{hashlib.file_digest(file, 'sha256').hexdigest()[:8]}"
