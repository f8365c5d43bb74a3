"""Runs a student's Python in a process of its own, so that no loop or crash of theirs takes the check with it.

This is no sandbox: the file has the rights of whoever checks it.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core.errors import LabError
from ..lab.campaign.parcel import pack
from ..lab.plugins import own_faults, own_line, run_file
from .mark import Outcome

_MOST_MEMORY = 4 << 30
_GRACE_S = 20.0  # for the process to start, or to say where it is stuck
Outcomes = Callable[[], Iterator[Outcome]]


@cache
def module_of(file: Path) -> ModuleType:
    return run_file(file)


def defined_in(file: Path, *names: str) -> list[Any]:
    for name in names:
        if not hasattr(module_of(file), name):
            raise LabError(f"{file}: it has no `{name}`; keep the names that the starting file had")
    return [getattr(module_of(file), name) for name in names]


def overdue(place: object, limit_s: float) -> LabError:
    return LabError(f"{place}: still running after {limit_s:g} s; look for a loop that never ends, or a wait")


def _work(outcomes: bytes, file: Path, limit_s: float, line: Connection, scratch: str) -> None:
    def give_up() -> None:
        frames = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
        try:
            line.send(overdue(own_line(frames) or file, limit_s))
        finally:
            os._exit(1)

    tempfile.tempdir = scratch  # this process is killed, so it cannot clear up after itself
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # what the file prints must not pass for the verdict
    sys.stdout = sys.stderr
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # there is a lower limit already
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    threading.Timer(limit_s, give_up).start()
    try:
        with own_faults():
            for outcome in pickle.loads(outcomes)():
                line.send(outcome)
        line.send(None)
    except LabError as error:
        line.send(LabError(str(error)))
    except Exception as error:
        line.send(LabError(f"{file}: what it gave could not be used: {type(error).__name__}: {error}"))


def apart(outcomes: Outcomes, file: Path, limit_s: float) -> Iterator[Outcome]:
    """`outcomes()`, from another process. Whatever goes wrong there is a `LabError` here."""
    # Each file of a class then starts from a copy of one clean process, which has made the imports.
    context: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
    if sys.platform == "linux":
        context.set_forkserver_preload([f"{__package__}.marking"])
    scratch = tempfile.TemporaryDirectory(prefix="tanklab-", ignore_cleanup_errors=True)
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(pack(outcomes), file, limit_s, theirs, scratch.name))
    with theirs:
        process.start()
    try:
        while ours.poll(limit_s + _GRACE_S):
            if (message := ours.recv()) is None:
                return
            if isinstance(message, LabError):
                raise message
            yield message
        raise overdue(file, limit_s)
    except EOFError:
        raise LabError(f"{file}: it ended Python before the check was over; take out whatever exits") from None
    finally:
        process.kill()
        process.join()
        ours.close()
        scratch.cleanup()
