"""The results so far, kept so that a kill loses none."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from ...core.errors import LabError

LEDGER_FORMAT = 1


class Ledger:
    """JSON values by key, in one SQLite file that only one process at a time may hold."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._errors():
            self._database = sqlite3.connect(path, timeout=0, isolation_level=None)
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result TEXT); COMMIT"
            )
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version not in (0, LEDGER_FORMAT):
                raise LabError(f"{path}: this tanklab reads format {LEDGER_FORMAT}, not {version}; upgrade it")
            self._database.execute(f"PRAGMA user_version = {LEDGER_FORMAT}")

    def get(self, key: str) -> Any:
        """None if there is no such result."""
        with self._errors():
            row = self._database.execute("SELECT result FROM results WHERE key = ?", (key,)).fetchone()
        return row and json.loads(row[0])

    def put(self, key: str, result: object) -> None:
        with self._errors():
            self._database.execute("REPLACE INTO results VALUES (?, ?)", (key, json.dumps(result)))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise LabError(
                    f"{self._path.parent}: in use by another tanklab; wait, or choose another --out"
                ) from error
            raise LabError(f"{self._path}: {error}; check the disk, or delete this file to start afresh") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()
