"""Registers a user's own detector, attack or plant. Registering a name again replaces it, as in a notebook."""

import inspect
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal, TypeVar

from ..attacker.kinds import KINDS, Forgery, Kind
from ..core.errors import LabError
from ..lab.plugins import load_plugins
from ..monitor.catalogue import DATA_DETECTORS, LAB_DETECTORS, STANDARD_NAME
from ..monitor.detector import DataDetector
from ..plant import PLANTS
from ..plant.base import Plant

AnyDetector = TypeVar("AnyDetector", bound=type[DataDetector])
AnyPlant = TypeVar("AnyPlant", bound=type[Plant])
Forge = Callable[[Forgery, float], float]

_OUR_DETECTORS = {STANDARD_NAME, "physics", *LAB_DETECTORS, *DATA_DETECTORS}
_OUR_ATTACKS, _OUR_PLANTS = set(KINDS), set(PLANTS)


def load(*files: str | Path) -> None:
    """Run plug-in files, as --plugin does."""
    load_plugins(map(Path, files))


def detector(kind: AnyDetector) -> AnyDetector:
    _check_complete(kind, DataDetector, "api.Detector")
    DATA_DETECTORS[_free(getattr(kind, "name", None), _OUR_DETECTORS, f"the detector {kind.__name__}")] = kind
    return kind


def attack(
    name: str, value: str | None = None, target: Literal["sensor", "actuator"] = "sensor"
) -> Callable[[Forge], Forge]:
    """`value` says what a drill's `value` means to this kind; without it, the kind takes none."""
    like = KINDS["set" if target == "sensor" else "force"]
    _free(name, _OUR_ATTACKS, "an attack")

    def register(forge: Forge) -> Forge:
        KINDS[name] = Kind(like.target, like.techniques, value, forge)
        return forge

    return register


def plant(name: str) -> Callable[[AnyPlant], AnyPlant]:
    _free(name, _OUR_PLANTS, "a plant")

    def register(kind: AnyPlant) -> AnyPlant:
        _check_complete(kind, Plant, "api.Plant")
        PLANTS[name] = kind
        return kind

    return register


def _free(name: object, taken: Collection[str], what: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise LabError(f'{what} needs a name in lower case, such as "my-own"')
    if name in taken:
        raise LabError(f"{what} cannot be named {name!r}, as one of tanklab's is; choose another name")
    return name


def _check_complete(kind: type, base: type, base_name: str) -> None:
    if not issubclass(kind, base):
        raise LabError(f"{kind.__name__} is no {base_name}; write class {kind.__name__}({base_name})")
    if inspect.isabstract(kind):
        raise LabError(f"{kind.__name__} lacks {', '.join(sorted(vars(kind)['__abstractmethods__']))}; add that")
