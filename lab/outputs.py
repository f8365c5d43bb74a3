"""What commands hand back: tables on stdout, CSV files, and the checks on where those go."""

import csv
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from ..core.errors import LabError
from ..core.files import replacing
from ..core.runs import SETTINGS

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_TABLE_SUFFIXES = {".csv", ".tsv", ".dat", ".parquet", ".pq", ".gz", ".state", ".xlsx", ".xls", ".ods"}
_TEXT_SUFFIXES = {".csv", ".tsv", ".dat"}
_WIDEST = 1000  # so that no figure is ever folded


def check_output(out: Path, inputs: Iterable[Path | None]) -> None:
    """`inputs` are files, or runs' folders."""
    if out.is_symlink() or (out.exists() and not out.is_file()):
        raise LabError(f"{out}: a folder, link or device, which cannot be replaced; name a file to write")
    if not out.parent.is_dir():
        raise LabError(f"{out.parent}: no such folder; make it, or write somewhere else")
    for path in filter(None, inputs) if out.exists() else ():
        own = [*path.glob("*.npy"), *path.glob("*.json*")] if (path / SETTINGS).is_file() else [path]
        if any(each.exists() and out.samefile(each) for each in own):
            raise LabError(f"{out}: this is an input, and would be lost; name another file to write")


def check_model_output(out: Path, inputs: Iterable[Path | None]) -> None:
    """With the model's name forgotten, `--out *.csv` would take the first recording for it."""
    check_output(out, inputs)
    _refuse_suffix(out, _TABLE_SUFFIXES, "a model is JSON", ".json")


def check_csv_output(out: Path, inputs: Iterable[Path | None]) -> None:
    check_output(out, inputs)
    check_named_as_csv(out)


def check_named_as_csv(out: Path) -> None:
    _refuse_suffix(out, _TABLE_SUFFIXES - _TEXT_SUFFIXES, "this command writes CSV", ".csv")


def check_picture_output(out: Path, inputs: Iterable[Path | None]) -> None:
    if out.suffix.lower() not in _PICTURE_SUFFIXES:
        raise LabError(f"{out}: not the name of a picture; end it in {', '.join(_PICTURE_SUFFIXES)}")
    check_output(out, inputs)


def _refuse_suffix(out: Path, wrong: Collection[str], cause: str, right: str) -> None:
    if out.suffix.lower() in wrong:
        raise LabError(f"{out}: {cause}, not {out.suffix}; end the name in {right}")


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Text stays text in a spreadsheet. A row may lack some of the columns."""
    from ..core.tables import inert

    def cell(value: object) -> object:
        if isinstance(value, str):
            return inert(value)
        return int(value) if isinstance(value, bool) else float(f"{value:.9g}") if isinstance(value, float) else value

    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> None:
    """The first `words` columns hold words, and the rest numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, head in enumerate(heads):
        table.add_column(head, justify="left" if number < words else "right")
    for row in rows:
        table.add_row(*row)
    Console(highlight=False, markup=False, emoji=False, width=_WIDEST).print(table)
