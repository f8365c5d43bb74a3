"""Carries work to a process that shares neither memory nor disk with this one."""

import hashlib
import io
import pickle
import tempfile
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ... import attacker, core, lab, monitor, node, plant, plc
from ...core.description import LAB_FILE, Lab, Mqtt
from ...core.errors import LabError
from ...core.files import read_text
from ...core.schema import Table
from ..commissioning import commissioning_file
from ..plugins import LOADED, load_plugins, own_faults
from ..workspace import DRILLS_FOLDER, Workspace

Result = TypeVar("Result")
Files = tuple[tuple[str, str], ...]  # names and texts
_opening = threading.Lock()  # a Dask worker may have several threads


class Failure(NamedTuple):
    """What a job gives in place of its result."""

    reason: str


@cache
def code_digest() -> str:
    """Differs between any two copies of tanklab that could give different results."""
    digest = hashlib.sha256()
    for package in (attacker, core, lab, monitor, node, plant, plc):
        for source in sorted(Path(str(package.__file__)).parent.rglob("*.py")):
            digest.update(source.read_text(encoding="utf-8").encode())
    return digest.hexdigest()


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """This process's own folder, which goes when it ends."""
    return tempfile.TemporaryDirectory(prefix="tanklab-", ignore_cleanup_errors=True)


def files_of(workspace: Workspace) -> Files:
    """What a workspace reads from the disk, once its drill is loaded: the program first."""
    program, normal = workspace.program_file, commissioning_file(workspace)
    return (program.name, read_text(program)), (f"{DRILLS_FOLDER}/{normal.name}", read_text(normal))


def plugin_files() -> Files:
    return tuple((path.name, read_text(path)) for path in LOADED)


def _unpacked(files: Files) -> Path:
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    for name, text in files:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@cache
def _workspace(described: bytes, files: Files) -> Workspace:
    folder = _unpacked(files)
    original: Lab = pickle.loads(described)
    return Workspace(original.model_copy(update={"program": folder / files[0][0]}), folder / LAB_FILE)


def _table(kind: type[Table], given: set[str], fields: dict[str, Any]) -> Table:
    return kind.model_construct(given, **fields)


class _Packer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Workspace):
            return _workspace, (pack(value.lab.without_rules()), files_of(value))
        if isinstance(value, Mqtt):
            return Mqtt, ()  # the broker's password has no business on another machine
        if isinstance(value, Table):
            # Without what it has cached, which may be compiled code.
            fields = {name: getattr(value, name) for name in type(value).model_fields}
            return _table, (type(value), value.model_fields_set, fields)
        return NotImplemented


def pack(value: object) -> bytes:
    """Pickled for our own workers, never for a file. A workspace takes its files along."""
    _Packer(stream := io.BytesIO()).dump(value)
    return stream.getvalue()


class Parcel(NamedTuple):
    """What all jobs share. A worker opens it once."""

    code: str
    plugins: Files
    work: bytes

    @classmethod
    def of(cls, work: Callable[[Any], object]) -> "Parcel":
        return cls(code_digest(), plugin_files(), pack(work))


@lru_cache(maxsize=1)
def _opened(parcel: Parcel) -> Callable[[Any], object]:
    _workspace.cache_clear()  # one may hold the plant of an earlier plug-in
    load_plugins(_unpacked((plugin,)) / plugin[0] for plugin in parcel.plugins)
    work: Callable[[Any], object] = pickle.loads(parcel.work)
    return work


def attempt(work: Callable[[], Result]) -> Result | Failure:
    try:
        with own_faults():
            return work()
    except LabError as error:
        return Failure(str(error))
    except (Exception, SystemExit) as error:
        return Failure(" ".join(f"{type(error).__name__}: {error}".split()))


def perform(parcel: Parcel, job: bytes) -> object:
    def work() -> object:
        with _opening:
            function, argument = _opened(parcel), pickle.loads(job)
        return function(argument)

    return attempt(work)
