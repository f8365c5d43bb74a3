"""Runs users' own Python files, which register detectors, attacks and plants through `tanklab.api`.

Only a path that the user gives is run: nothing in a lab file, drill, model or run names one.
"""

import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from ..core.errors import LabError
from ..core.files import read_text

LOADED: list[Path] = []  # for worker processes to load too


def load_plugins(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.resolve() not in LOADED:
            _run(path)
            LOADED.append(path.resolve())


def _run(path: Path) -> None:
    source = read_text(path)
    # Listed as a module, so that dataclasses and `inspect` can find where its classes come from.
    name = f"tanklab_plugin_{len(LOADED)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.resolve())
    try:
        exec(compile(source, module.__file__, "exec"), vars(module))
    except SyntaxError as error:
        raise LabError(f"{path}:{error.lineno}: {error.msg}; correct the Python") from error
    except Exception as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == module.__file__]
        cause = error if isinstance(error, LabError) else f"{type(error).__name__}: {error}"
        raise LabError(f"{path}:{own[-1].lineno}: {cause}") from error
