"""Reading the text files that users hand us, and replacing those that they keep."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import LabError

MEGABYTE = 1_000_000


def read_text(path: Path, limit_bytes: int = MEGABYTE) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limit_bytes + 1)
        if len(content) > limit_bytes:
            raise LabError(f"{path}: larger than the limit of {limit_bytes // MEGABYTE} MB; check the file name")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}; check the file name") from error
    except UnicodeDecodeError as error:
        raise LabError(f"{path}: not UTF-8 text; save it as UTF-8") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which then takes the place of `path`. If the write fails, what was there before is kept."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        cause = error.strerror or error
        raise LabError(f"{path}: cannot be written: {cause}; check the folder and the disk") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def replace_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
