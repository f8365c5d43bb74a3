"""Adds labelled alarms to what the monitor knows."""

from collections.abc import Sequence
from pathlib import Path

from ...core.errors import LabError
from ...core.runs import Run
from ...core.schema import load_toml
from ...monitor.alerts import UNKNOWN_CAUSE
from ...monitor.diagnosis.knowledge import Knowledge, load_knowledge, shipped_knowledge
from ..campaign.file import CampaignFile, campaign_from
from ..campaign.runner import Runner
from ..outputs import write_csv
from ..terminal import notice
from ..verdict import settings_of
from ..workspace import Workspace
from .causes import Labelled, labelled_alarms, labelled_trials

_LONGEST_CAUSE = 60


def known_so_far(workspace: Workspace, out: Path) -> Knowledge | None:
    """What `out` holds, so that nothing learned is lost; or else what the lab diagnoses by."""
    lab = workspace.lab
    path = next((each for each in (out, lab.monitor.rules) if each and each.exists()), None)
    return load_knowledge(path, lab) if path else shipped_knowledge(lab)


def cases_in(sources: Sequence[Path], workspace: Workspace, cause: str | None, runner: Runner) -> list[Labelled]:
    if cause is not None:
        cause = " ".join(cause.split())
        if not 0 < len(cause) <= _LONGEST_CAUSE or cause.casefold() == UNKNOWN_CAUSE:
            raise LabError(f"--as names a cause, in 1 to {_LONGEST_CAUSE} characters; write it like --as 'loose probe'")
    cases: list[Labelled] = []
    for source in dict.fromkeys(sources):
        read = _from_run if source.is_dir() else _from_campaign
        if found := read(source, workspace, cause, runner):
            cases += found
        else:
            notice(f"Left out {source}: no alarm in it stood long enough{'' if cause else ' and has a known cause'}.")
    if not cases:
        raise LabError(
            "there is no alarm to learn from; let a run go on for 25 s after it, and name its cause with --as"
        )
    return cases


def _from_run(folder: Path, workspace: Workspace, cause: str | None, _: Runner) -> list[Labelled]:
    run = Run(folder)
    own, lab = settings_of(run)[0], workspace.lab
    if (own.plant, own.timing.scan) != (lab.plant, lab.timing.scan):
        raise LabError(f"{folder}: this run is of another plant or scan period than the lab; name its lab with --lab")
    return [(label, case.symptoms) for label, case in labelled_alarms(run, cause)]


def _from_campaign(path: Path, workspace: Workspace, cause: str | None, runner: Runner) -> list[Labelled]:
    campaign = campaign_from(load_toml(path, CampaignFile), path, workspace)
    if campaign.workspace.lab.plant != workspace.lab.plant:
        raise LabError(f"{path}: this campaign is for another plant than the lab; name its lab with --lab")
    notice(f"Running the {len(campaign.trials):,} drills of {path}.")
    return labelled_trials(campaign.workspace, campaign.trials, runner, cause)


def write_cases(cases: Sequence[Labelled], path: Path) -> None:
    write_csv(path, [{"cause": cause, **symptoms} for cause, symptoms in cases])
