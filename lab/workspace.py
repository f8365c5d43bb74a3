"""Finds the lab file, the program and the drills, and checks them against one another."""

import re
import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from .. import plc_programs
from ..attacker.drill import Drill, load_drill, named_drills
from ..attacker.faults import FAULT_KINDS
from ..core.description import DEFAULT_PLANT, LAB_FILE, SHIPPED_LABS, Lab, find_lab, shipped_lab
from ..core.errors import LabError, suggest
from ..core.files import read_text
from ..core.schema import errors_of
from ..plant import plant_for
from ..plant.base import Plant
from ..plc.binding import check_binding, takes_response
from ..plc.st import Program, compile_program, load_program

DRILLS_FOLDER = "drills"
SHIPPED_PROGRAMS = Path(plc_programs.__file__).parent
SHIPPED_CAMPAIGNS = Path(__file__).parent / "campaign"


@dataclass(frozen=True)
class Workspace:
    lab: Lab
    lab_file: Path | None = None  # None for the shipped lab
    floor_added: bool = False  # the floor sensors are not the lab file's, and so exist only in the mock
    chosen: bool = False  # the user named the lab file or the plant, so no drill may pick another

    def with_floor(self) -> "Workspace":
        """With the floor sensors: those of the lab file, or else the shipped add-on."""
        if self.lab.floor:
            return self
        if self.lab.plc.external:
            raise LabError(f"{self.lab_file}: its PLC polls no floor sensors; run tanklab floor add, and deploy again")
        return replace(self, lab=self.lab.with_floor(), floor_added=True)

    @classmethod
    def find(cls, lab_file: Path | None = None, plant: str | None = None) -> Self:
        """The named lab file; or else the working folder's, if it is of `plant`; or else that plant's shipped lab."""
        return cls(*find_lab(lab_file, plant), chosen=bool(lab_file or plant))

    def for_plant(self, plant: str) -> Self:
        """Where a drill or a run of `plant` belongs: here, or else in that plant's shipped lab."""
        if self.chosen or plant == self.lab.plant:
            return self
        return replace(self, lab=shipped_lab(plant).with_detectors(self.lab.monitor.detectors), lab_file=None)

    def aim(self, drill: Drill, source: object) -> tuple[Self, Drill]:
        """The workspace that `drill` picks, and the drill checked against it. `source` names it in errors."""
        try:
            workspace = self.for_plant(drill.plant)
        except LabError as error:
            raise LabError(f"{source}: {error}") from error
        return workspace, workspace.checked(drill, source)

    @cached_property
    def plant(self) -> type[Plant]:
        return plant_for(self.lab, self.lab_file)

    @property
    def program_file(self) -> Path:
        return self.lab.program or SHIPPED_PROGRAMS / f"{self.lab.plant}.st"

    @cached_property
    def program(self) -> Program:
        program = load_program(self.program_file)
        check_binding(program, self.program_file, self.lab)
        return program

    def require_response(self) -> None:
        self.lab.response_sensors()
        if not takes_response(self.program):
            cure = "copy it from the shipped program, as docs/response.md describes"
            raise LabError(f"{self.program_file}: this program has no response; {cure}")

    def naive_program(self) -> Program:
        """The program without its response's guards. No register can do that, so it is compiled anew."""
        self.require_response()
        text, found = re.subn(r"(?i)(\bGUARDED\s*:\s*BOOL\s*:=\s*)TRUE", r"\1FALSE", read_text(self.program_file))
        if not found:
            raise LabError(f'{self.program_file}: it has no `GUARDED : BOOL := TRUE` to turn off; use response = "on"')
        return compile_program(text, str(self.program_file))

    @property
    def drills(self) -> dict[str, Path]:
        """This plant's shipped drills, and the user's own."""
        return named_drills(self._own_drills, self.lab.plant)

    @property
    def all_drills(self) -> dict[str, Path]:
        """With those of the other plants too."""
        return named_drills(self._own_drills, None)

    @property
    def _own_drills(self) -> Path | None:
        return self.lab_file and self.lab_file.parent / DRILLS_FOLDER

    def drill_file(self, name_or_path: str) -> Path:
        path = Path(name_or_path)
        if path.is_file() or path.suffix or len(path.parts) > 1:
            return path
        by_folded = {name.casefold(): path for name, path in self.all_drills.items()}
        if name_or_path.casefold() not in by_folded:
            raise LabError(f"no drill or file is named {name_or_path!r}; {suggest(name_or_path, self.all_drills)}")
        return by_folded[name_or_path.casefold()]

    def drill(self, path: Path) -> Drill:
        return self.checked(load_drill(path), path)

    def checked(self, drill: Drill, path: object) -> Drill:
        """`drill` aimed at this lab. `path` names it in errors."""
        drill = drill.aimed(self.lab, path)
        if drill.responds(self.lab):
            self.require_response()
        with errors_of(f"{path}: conditions"):
            conditions = self.plant.Conditions.model_validate(drill.conditions)
        for number, fault in enumerate(drill.fault, 1):
            possible = [signal for kind, signal in self.plant.FAULTS if kind == fault.kind]
            if FAULT_KINDS[fault.kind].place == "plant" and fault.signal not in possible:
                raise LabError(
                    f"{path}: fault {number}: no {fault.kind} at {fault.signal}; choose from {', '.join(possible)}"
                )
        return drill.model_copy(update={"conditions": conditions.model_dump(exclude_unset=True)})

    def kept(self, name: str, rehearsal: bool) -> Path:
        """A file that commissioning keeps beside the lab file. A rehearsal has its own, which no real rig uses."""
        path = (self.lab_file.parent if self.lab_file else Path()) / name
        return path.with_stem(f"{path.stem}-mock") if rehearsal else path


def copy_out(folder: Path, plant: str = DEFAULT_PLANT) -> list[Path]:
    """Copy the shipped lab, program, campaign and drills into `folder`, unless that would overwrite anything."""
    shipped = Workspace(shipped_lab(plant.strip().lower()))
    program = shipped.program_file
    copies = {folder / program.name: program, folder / "campaign.toml": SHIPPED_CAMPAIGNS / f"{shipped.lab.plant}.toml"}
    copies |= {folder / DRILLS_FOLDER / path.name: path for path in shipped.drills.values()}
    lab_file = folder / LAB_FILE
    for target in (lab_file, *copies):
        if target.exists():
            raise LabError(f"{target} exists, so nothing was copied; name an empty folder")
    (folder / DRILLS_FOLDER).mkdir(parents=True, exist_ok=True)
    description = (SHIPPED_LABS / f"{shipped.lab.plant}.toml").read_text(encoding="utf-8")
    lab_file.write_text(description.replace("# program = ", "program = "), encoding="utf-8")
    for target, source in copies.items():
        shutil.copyfile(source, target)
    return [lab_file, *copies]
