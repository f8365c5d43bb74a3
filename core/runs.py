"""The run store: one folder a run, written as the run goes, so that a killed run still opens."""

import io
import itertools
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy

from .errors import LabError
from .view import Rows

RUN_FORMAT = 1
SETTINGS = "run.json"
_BLOCK_ROWS = 32768


def new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = parent / f"{name}-{number:03d}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
    raise AssertionError("unreachable")


class _GrowingArray:
    """A .npy file that is valid after every append: numpy pads its header so that the row count can grow."""

    def __init__(self, file: io.FileIO, dtype: np.dtype[Any]) -> None:
        self._file = file
        self._description = npy.dtype_to_descr(dtype)
        self._rows = 0
        self._write_header(0)
        self._end = file.tell()

    def _write_header(self, rows: int) -> None:
        self._file.seek(0)
        header = {"descr": self._description, "fortran_order": False, "shape": (rows,)}
        npy.write_array_header_1_0(self._file, header)

    def append(self, rows: Rows) -> None:
        self._file.seek(self._end)
        try:
            _write_all(self._file, rows.tobytes())
        finally:
            # On a full disk, the rows that did fit still count.
            written = (self._file.tell() - self._end) // rows.itemsize
            self._rows += written
            self._end += written * rows.itemsize
            self._write_header(self._rows)


def _write_all(file: io.FileIO, content: bytes) -> None:
    while content:
        content = content[file.write(content) :]


class RunWriter:
    """Creates a new run folder under `parent`. A failed write never raises: it is left in `failure`."""

    def __init__(self, parent: Path, name: str, files: Mapping[str, str], settings: Mapping[str, object]) -> None:
        self.failure: str | None = None
        self._open = ExitStack()
        self._tables: dict[str, _GrowingArray] = {}
        self._appended: dict[str, io.FileIO] = {}
        try:
            self.folder = new_folder(parent, name)
            document = json.dumps({"format": RUN_FORMAT, **settings}, indent=1, ensure_ascii=False)
            for filename, text in {**files, SETTINGS: document}.items():
                (self.folder / filename).write_text(text, encoding="utf-8")
        except OSError as error:
            raise LabError(f"{parent}: cannot start a run here: {error.strerror}; choose another --out") from error

    def append(self, table: str, rows: Rows) -> None:
        with self._guarded():
            if table not in self._tables:
                file = self._open.enter_context(io.FileIO(self.folder / f"{table}.npy", "w"))
                self._tables[table] = _GrowingArray(file, rows.dtype)
            self._tables[table].append(rows)

    def log(self, journal: str, entry: Mapping[str, object]) -> None:
        self.extend(f"{journal}.jsonl", json.dumps(entry, ensure_ascii=False).encode() + b"\n")

    def extend(self, filename: str, content: bytes) -> None:
        with self._guarded():
            if filename not in self._appended:
                self._appended[filename] = self._open.enter_context(io.FileIO(self.folder / filename, "a"))
            _write_all(self._appended[filename], content)

    def finished(self) -> "Run":
        """The run, unless some of it is missing: no verdict should rest on that."""
        if self.failure:
            raise LabError(f"{self.failure}; free some disk space, or choose another --out")
        return Run(self.folder)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = f"the run {self.folder} is incomplete: {error.strerror}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()


class Run:
    """A run folder, finished or not."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.settings: dict[str, Any] = json.loads((folder / SETTINGS).read_bytes())
            version = self.settings["format"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise LabError(f"{folder}: not a run, as it has no readable {SETTINGS}; name one run's folder") from error
        if version != RUN_FORMAT:
            raise LabError(f"{folder}: this tanklab reads runs of format {RUN_FORMAT}, not {version}; upgrade it")

    def blocks(self, table: str) -> Iterator[Rows]:
        """A table in pieces, so that a run of any length is read in the same memory."""
        path = self.folder / f"{table}.npy"
        if not path.exists() or not path.stat().st_size:
            return
        with path.open("rb") as file:
            try:
                npy.read_magic(file)
                (left,), _, dtype = npy.read_array_header_1_0(file)
                while len(block := np.fromfile(file, dtype, min(left, _BLOCK_ROWS))):
                    left -= len(block)
                    yield block
            except ValueError as error:
                raise LabError(f"{path}: not a table that tanklab wrote; restore it from a copy") from error

    def journal(self, name: str) -> list[dict[str, Any]]:
        path = self.folder / f"{name}.jsonl"
        if not path.exists():
            return []
        # A line that a kill cut short has no line end.
        *whole, _ = path.read_bytes().split(b"\n")
        try:
            return [json.loads(line) for line in whole]
        except ValueError as error:
            raise LabError(f"{path}: a line is not JSON; restore it from a copy") from error
