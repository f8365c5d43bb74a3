"""Gives the monitor its model, from a stored run or from normal running on the virtual bench."""

import hashlib
import inspect
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from .. import core, monitor, node, plant, plc
from ..attacker.drill import SHIPPED_DRILLS, Drill
from ..core.description import Lab
from ..core.errors import LabError
from ..core.files import replace_text, replacing
from ..core.registers import RegisterMap
from ..core.runs import Run
from ..core.view import Rows
from ..monitor.catalogue import DATA_DETECTORS, STANDARD_NAME, data_detector
from ..monitor.model import Model
from ..monitor.monitor import fit_monitor, load_model, unlearned, with_chosen
from .bench import Bench
from .director import Label
from .media import Calls
from .rig import MockRig
from .site import MockSite
from .verdict import settings_of
from .workspace import Workspace

COMMISSIONING_DRILL = "commissioning"
MANUAL_DRILL = "manual-commissioning"
RECORDING_SEED = 2**63  # beyond any drill's, so that no drill repeats the noise that was learned from
CACHE_VARIABLE = "TANKLAB_CACHE"


class _SeenOnly:
    """An audience that keeps the PLC's view, and nothing else."""

    def __init__(self) -> None:
        self.blocks: list[Rows] = []

    def seen(self, rows: Rows) -> None:
        self.blocks.append(rows)

    def truth(self, rows: Rows) -> None:
        pass

    def approve(self, setpoint: str, value: float) -> None:
        pass

    def label(self, label: Label) -> None:
        pass


def record_seen(workspace: Workspace, drill: Drill, seed: int) -> Rows:
    audience = _SeenOnly()
    Bench(MockSite(workspace, drill, seed, Calls(workspace.lab)), drill, seed).run(audience, threading.Event())
    return np.concatenate(audience.blocks)


def commissioning_file(workspace: Workspace) -> Path:
    drills, own_name = workspace.drills, f"{workspace.lab.plant}-{COMMISSIONING_DRILL}"
    # A user's own comes before a shipped one, whichever of the two names it has.
    found = [drills[name] for name in (own_name, COMMISSIONING_DRILL) if name in drills]
    if not found:
        raise LabError(f"the monitor has nothing to learn from; write drills/{own_name}.toml beside the lab file")
    return min(found, key=lambda path: path.parent == SHIPPED_DRILLS)


def commissioning_drill(workspace: Workspace) -> Drill:
    return _harmless(path := commissioning_file(workspace), workspace.drill(path))


def _harmless(path: Path, drill: Drill) -> Drill:
    if drill.attack or drill.fault:
        raise LabError(f"{path}: the monitor learns what is normal from this drill; remove its attacks and faults")
    return drill


def manual_drill(workspace: Workspace) -> Drill | None:
    """None if this lab has no such drill, or lacks the manual controls that the shipped one works."""
    if (path := workspace.drills.get(MANUAL_DRILL)) is None:
        return None
    try:
        drill = workspace.drill(path)
    except LabError:
        if path.parent == SHIPPED_DRILLS:
            return None
        raise
    return _harmless(path, drill)


def normal_running(workspace: Workspace, rounds: int | None = None, then: Drill | None = None) -> Rows:
    """The commissioning drill, `rounds` times end to end, and `then` what the operator does in another."""
    rounds = rounds or workspace.lab.mock.commissioning_rounds
    once = commissioning_drill(workspace)
    parts = [once] * rounds + ([then] if then else [])
    changes = [
        each.model_copy(update={"at": each.at + n * once.duration})
        for n, part in enumerate(parts)
        for each in part.operator
    ]
    duration = rounds * once.duration + (then.duration if then else 0)
    drill = once.model_copy(update={"duration": duration, "operator": tuple(changes)})
    return record_seen(workspace, drill, RECORDING_SEED)


def commission(workspace: Workspace, rounds: int | None = None) -> Model:
    return fit_monitor(workspace.lab, normal_running(workspace, rounds))


def fit_to_run(lab: Lab, run: Run) -> Model:
    if any(label["event"] == "start" for label in run.journal("labels")):
        raise LabError(
            f"{run.folder}: this run had attacks or faults; fit on one without, such as {COMMISSIONING_DRILL}"
        )
    if RegisterMap(settings_of(run)[0]).zones != RegisterMap(lab).zones:
        raise LabError(f"{run.folder}: this run has other signals than the lab file; name its lab with --lab")
    blocks = list(run.blocks("seen"))
    if not blocks:
        raise LabError(f"{run.folder}: this run recorded nothing; record normal running first")
    return fit_monitor(lab, np.concatenate(blocks))


def commissioned_model(workspace: Workspace, on_fit: Callable[[], None] = lambda: None) -> Model:
    """The model for this lab and its chosen detectors, fitted once and then kept in the user's cache."""
    # The floor needs no model, and has no bearing on this one.
    lab = workspace.lab.model_copy(update={"floor": None})
    workspace = replace(workspace, lab=lab)
    normal = cache(lambda: normal_running(workspace))
    announce = cache(on_fit)
    standard = lab.with_detectors([STANDARD_NAME])
    fingerprint = _fingerprint(replace(workspace, lab=standard))
    if lab.plant not in plant.SHIPPED_PLANTS:
        # A user's plant may come from a notebook or from many files, so it is known by what it does.
        fingerprint += hashlib.sha256(normal().tobytes()).hexdigest()[:20]

    def kept(name: str, which: Lab, fit: Callable[[], Model]) -> Model:
        path = _cached(f"model-{name}.json")
        with suppress(LabError):
            return load_model(path, which)
        announce()
        fitted = fit()
        # A cache that cannot be written costs only time.
        with suppress(OSError, LabError):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_text(path, fitted.model_dump_json())
        return fitted

    physics = kept(fingerprint, standard, lambda: fit_monitor(standard, normal()))
    learned = dict(physics.detectors)
    for kind in unlearned(lab, physics):
        alone = lab.with_detectors([kind.name])
        manual = manual_drill(workspace) if data_detector(kind.name).learns_from_manual else None
        lesson = fingerprint + (hashlib.sha256(manual.model_dump_json().encode()).hexdigest()[:8] if manual else "")
        record = partial(normal_running, workspace, then=manual) if manual else normal
        if isinstance(DATA_DETECTORS[kind.name], str):
            fit = partial(lambda alone, record: with_chosen(alone, physics, record()), alone, record)
            learned |= kept(f"{lesson}-{kind.name}", alone, fit).detectors
        else:
            # A user's own detector changes from one try to the next, so what is kept is what it learns from.
            learned |= with_chosen(alone, physics, _kept_rows(_cached(f"normal-{lesson}.npy"), record)).detectors
    return physics.model_copy(update={"detectors": learned})


def _cached(name: str) -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("tanklab")) / name


def _kept_rows(path: Path, record: Callable[[], Rows]) -> Rows:
    with suppress(OSError, ValueError, EOFError):
        kept: Rows = np.load(path)
        return kept
    rows = record()
    with suppress(LabError), replacing(path) as draft, draft.open("wb") as file:
        np.save(file, rows)
    return rows


def _fingerprint(workspace: Workspace) -> str:
    """Changes with anything that could change the model: the lab, its program, or our own code."""
    lab = workspace.lab.without_rules()
    workspace.program  # noqa: B018 - a faulty program is reported as such, not as an unreadable file
    digest = hashlib.sha256(
        lab.model_dump_json(exclude={"program", "plc", "attacker", "zones", "mqtt", "response"}).encode()
    )
    folders = [Path(str(package.__file__)).parent for package in (core, monitor, node, plant, plc)]
    sources = [source for folder in folders for source in sorted(folder.rglob("*.py"))]
    sources += [Path(inspect.getfile(each)) for each in (Bench, MockSite, MockRig, Calls, _SeenOnly)]
    for path in (workspace.program_file, commissioning_file(workspace), *sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:20]
