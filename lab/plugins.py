"""Runs users' own Python files, which register detectors, attacks and plants through `tanklab.api`.

Only a path that the user gives is run: nothing in a lab file, drill, model or run names one.
"""

import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import count
from pathlib import Path
from types import ModuleType

from ..core.errors import LabError
from ..core.files import read_text

LOADED: list[Path] = []  # for worker processes to load too
_NAMED: dict[str, Path] = {}  # each file that has been run, as the user named it
_numbers = count()


def load_plugins(paths: Iterable[Path], again: bool = False) -> None:
    for path in paths:
        if (new := path.resolve() not in LOADED) or again:
            run_file(path)
            LOADED.extend([path.resolve()] * new)


def run_file(path: Path) -> ModuleType:
    source = read_text(path)
    # Listed as a module, so that dataclasses and `inspect` can find where its classes come from.
    name = f"tanklab_plugin_{next(_numbers)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.resolve())
    _NAMED[module.__file__] = path
    try:
        code = compile(source, module.__file__, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        line, cause = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        raise LabError(f"{path}:{line}: {cause}; correct the Python") from error
    with own_faults(), redirect_stdout(sys.stderr):
        exec(code, vars(module))
    return module


def own_line(frames: Iterable[traceback.FrameSummary]) -> str | None:
    """The innermost of `frames` that is in a user's file, as file and line."""
    places = [f"{_NAMED[frame.filename]}:{frame.lineno}" for frame in frames if frame.filename in _NAMED]
    return places[-1] if places else None


@contextmanager
def own_faults() -> Iterator[None]:
    """What goes wrong under a user's file is theirs to put right, so it becomes one line that says where."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if not (place := own_line(traceback.extract_tb(error.__traceback__))):
            raise
        cause = str(error) if isinstance(error, LabError) else f"{type(error).__name__}: {error}".rstrip(": ")
        if isinstance(error, SystemExit):
            cause = "it exits here, which would end tanklab too; take that out"
        raise LabError(f"{place}: {' '.join(cause.split())}") from error
