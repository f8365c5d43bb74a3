"""Registers a user's own detector, attack or plant. Registering a name again replaces it, as in a notebook."""

import inspect
import re
from collections.abc import Callable, Collection
from math import isnan
from numbers import Real
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from ..attacker.kinds import KINDS, Forgery, Kind
from ..core.errors import LabError, suggest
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
_LIKE = {"sensor": "set", "actuator": "force"}


def load(*files: str | Path) -> None:
    """Run plug-in files, as --plugin does. A file that was loaded before is run again, for its changes."""
    load_plugins(map(Path, files), again=True)


def detector(kind: AnyDetector) -> AnyDetector:
    _check_complete(kind, DataDetector, "api.Detector")
    DATA_DETECTORS[_free(getattr(kind, "name", None), _OUR_DETECTORS, f"the detector {kind.__name__}")] = kind
    return kind


def attack(
    name: str, value: str | None = None, target: Literal["sensor", "actuator"] = "sensor"
) -> Callable[[Forge], Forge]:
    """`value` says what a drill's `value` means to this kind; without it, the kind takes none."""
    _free(name, _OUR_ATTACKS, "an attack")
    if target not in _LIKE:
        raise LabError(f"the attack {name} cannot be aimed at {target!r}; {suggest(str(target), _LIKE)}")
    like = KINDS[_LIKE[target]]

    def register(forge: Forge) -> Forge:
        try:
            inspect.signature(forge).bind("forgery", "reading")
        except TypeError as error:
            raise LabError(f"the attack {name} is given two things; write def forge(forgery, reading)") from error

        def checked(forgery: Forgery, reading: float) -> float:
            forged = forge(forgery, reading)
            if not isinstance(forged, Real | np.bool_) or isnan(forged):
                raise LabError(f"the attack {name} gave {forged!r:.40}; return a number, or `reading` to leave it be")
            return float(forged)

        KINDS[name] = Kind(like.target, like.techniques, value, checked)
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
    if callable(name):
        raise LabError(f'{what} needs a name; give it to the decorator, in brackets: ("my-own")')
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise LabError(f'{what} needs a name in lower case, such as "my-own"')
    if name in taken:
        raise LabError(f"{what} cannot be named {name!r}, as one of tanklab's is; choose another name")
    return name


def _check_complete(kind: type, base: type, base_name: str) -> None:
    if not isinstance(kind, type):
        raise LabError(f"the decorator takes a class, not {kind!r:.40}; put it right above class Mine({base_name})")
    if not issubclass(kind, base):
        raise LabError(f"{kind.__name__} is no {base_name}; write class {kind.__name__}({base_name})")
    if inspect.isabstract(kind):
        raise LabError(f"{kind.__name__} lacks {', '.join(sorted(vars(kind)['__abstractmethods__']))}; add that")
