"""Every detector, by name."""

from collections.abc import Iterable
from importlib import import_module

from ..core.errors import LabError, suggest
from .checks import Missing, Quality, Range, Setpoint, Stale, Storage, Stuck
from .conservation import Conservation
from .detector import DataDetector, LabDetector
from .sampled import Sampled
from .sequential import RESIDUAL_TESTS, Stateless

STANDARD_NAME = "standard"
STANDARD: tuple[type[LabDetector], ...] = (
    *RESIDUAL_TESTS,
    Conservation,
    Range,
    Quality,
    Stuck,
    Stale,
    Missing,
    Setpoint,
    Storage,
)
# A lab's model holds the settings of all of these, whichever are chosen.
LAB_DETECTORS = {kind.name: kind for kind in STANDARD} | {Stateless.name: Stateless}
# Ours stand here as "module:Class", so that their libraries load only when they are chosen. Plug-ins add classes.
DATA_DETECTORS: dict[str, str | type[DataDetector]] = {
    "sparse": "learned.sparse:Sparse",
    "zone-pca": "zones.pca:ZonePca",
    "zone-lstm": "zones.lstm:ZoneLstm",
    "pair-svm": "operational.methods:Svm",
    "pair-forest": "operational.methods:Forest",
    "pair-abod": "operational.methods:Abod",
    "pair-sos": "operational.methods:Sos",
    "pair-pca": "operational.methods:Pca",
    "pair-autoencoder": "operational.methods:Autoencoder",
}


def data_detector(name: str) -> type[DataDetector]:
    entry = DATA_DETECTORS[_known(name, DATA_DETECTORS)]
    if isinstance(entry, str):
        module, _, attribute = entry.partition(":")
        kind: type[DataDetector] = getattr(import_module(f".{module}", __package__), attribute)
        return kind
    return entry


def chosen(names: Iterable[str]) -> list[type[LabDetector]]:
    """The named detectors as the lab runs them. A disk that fails is always reported."""
    kinds: dict[str, type[LabDetector]] = {}
    for name in (_known(each, (STANDARD_NAME, *LAB_DETECTORS, *DATA_DETECTORS)) for each in (*names, Storage.name)):
        if name == STANDARD_NAME:
            kinds |= {kind.name: kind for kind in STANDARD}
        else:
            kinds[name] = LAB_DETECTORS.get(name) or Sampled.of(data_detector(name))
    return list(kinds.values())


def _known(name: str, names: Iterable[str]) -> str:
    if (folded := name.strip().lower()) not in names:
        cure = f"{suggest(name, names).rstrip('?')}, or name its file with --plugin"
        raise LabError(f"no detector here is named {name!r}; {cure}")
    return folded
