"""Simulated physics, and emulated chips."""

from pathlib import Path

from ..core.description import Lab
from ..core.errors import LabError, suggest
from ..core.registers import permit_of
from .base import Plant
from .reactor import Reactor
from .tanks import Tanks

PLANTS: dict[str, type[Plant]] = {"tanks": Tanks, "reactor": Reactor}
SHIPPED_PLANTS = frozenset(PLANTS)


def plant_for(lab: Lab, lab_file: Path | None) -> type[Plant]:
    if lab.plant not in PLANTS:
        cure = f"{suggest(lab.plant, PLANTS).rstrip('?')}, or name its file with --plugin"
        raise LabError(f"{lab_file}: unknown plant {lab.plant!r}; {cure}")
    plant = PLANTS[lab.plant].for_lab(lab)
    wanted = (
        (lab.sensors, plant.SENSORS),
        (lab.actuators, plant.ACTUATORS),
        (map(permit_of, lab.permits), plant.PERMITS),
        (lab.quantities, plant.QUANTITIES),
    )
    for names, simulated in wanted:
        for name in sorted(set(names) - set(simulated)):
            raise LabError(f"{lab_file}: the simulated rig has no {name}; choose from {', '.join(simulated)}")
    return plant
