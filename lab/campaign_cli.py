"""`tanklab campaign`, `risk` and `export`."""

import json
from collections import Counter
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import LabError
from .options import Detectors, Json, LabFile, PlantName, Plugins, Scheduler, Workers

if TYPE_CHECKING:
    from .campaign.conduct import Result
    from .campaign.file import Campaign
    from .workspace import Workspace

_MOST_FAILURES_SHOWN = 5
Results = Annotated[Path, Option("--out", metavar="DIR", help="Where to make the folder of results.")]


class Form(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"
    IPAL = "ipal"


def _workspace_for(
    file: Path | None, lab: Path | None, plant: str | None, detectors: list[str] | None = None
) -> "Workspace":
    """A lab file beside `file` comes before the working folder's, as long as it is of the plant."""
    from ..core.description import LAB_FILE, load_lab
    from .commands import workspace_at
    from .terminal import notice

    beside = file and not lab and file.parent != Path() and file.parent / LAB_FILE
    if beside and beside.is_file() and (not plant or plant.lower() == load_lab(beside).plant):
        notice(f"Using {beside}.")
        return replace(workspace_at(beside, detectors, plant), chosen=bool(plant))
    return workspace_at(lab, detectors, plant)


def _conducted(
    campaign: "Campaign", out: Path, workers: int | None, scheduler: str | None
) -> tuple[Path, list["Result"]]:
    from .campaign.conduct import conduct, folder_for
    from .campaign.runner import Runner
    from .terminal import notice

    if workers and scheduler:
        raise LabError("a cluster brings its own workers; leave out --workers, or --scheduler")
    folder = folder_for(campaign, out)
    try:
        return folder, conduct(campaign, folder, Runner(workers, scheduler))
    except KeyboardInterrupt:
        notice(f"Stopped. The finished drills are kept in {folder}; give the same command to go on.")
        raise


def campaign(
    file: Annotated[Path, Argument(help="The campaign's TOML file; tanklab init writes an example.")],
    out: Results = Path("runs"),
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    detector: Detectors = None,
    plugin: Plugins = None,
    lab: LabFile = None,
) -> None:
    """Run many drills on all cores, and rank the detectors."""
    from ..core.schema import load_toml
    from .campaign import scoreboard
    from .campaign.file import CampaignFile, campaign_from
    from .outputs import write_csv
    from .terminal import notice

    written = load_toml(file, CampaignFile)
    if detector:
        written = written.model_copy(update={"detectors": tuple(dict.fromkeys(each.lower() for each in detector))})
    planned = campaign_from(written, file, _workspace_for(file, lab, written.plant))
    folder, results = _conducted(planned, out, workers, scheduler)

    from .campaign.picture import draw

    board = scoreboard.scoreboard(results)
    ranked = [{"rank": rank, **line.as_row()} for rank, line in enumerate(board.detectors, 1)]
    by_drill, trials = [line.as_row() for line in board.drills], list(map(scoreboard.trial_row, results))
    for name, rows in (("scoreboard", ranked), ("drills", by_drill), ("trials", trials)):
        write_csv(folder / f"{name}.csv", rows)
    draw(board, planned.name, folder / "scoreboard.png")

    failed = [row for row in trials if row["error"]]
    if as_json:
        print(json.dumps({"folder": str(folder), "detectors": ranked, "drills": by_drill, "failed": failed}))
    else:
        scoreboard.show(board)
        print(f"{len(planned.trials):,} drills; under each figure is its 95% interval.\nResults: {folder}")
    for reason, count in Counter(row["error"] for row in failed).most_common(_MOST_FAILURES_SHOWN):
        first = next(row for row in failed if row["error"] == reason)
        which = f"{first['drill']} {first['parameters']}".strip()
        notice(f"{count} failed, the first being {which} with seed {first['seed']} and {first['detector']}: {reason}")
    if failed:
        notice("The column `error` of trials.csv names them all. The same command tries them again.")
        raise typer.Exit(1)


def risk(
    file: Annotated[Path | None, Argument(help="A TOML file of likelihoods and losses; by default all alike.")] = None,
    plant: PlantName = None,
    seeds: Annotated[
        int | None, Option(min=1, max=1000, metavar="N", help="Runs of each attack; 1 by default.")
    ] = None,
    out: Results = Path("runs"),
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    detector: Detectors = None,
    plugin: Plugins = None,
    lab: LabFile = None,
) -> None:
    """Attack each sensor in each way, and rank them by risk."""
    from ..core.schema import load_toml
    from .campaign.scoreboard import trial_row
    from .outputs import write_csv
    from .risk import RiskFile, assess, campaign_for, likelihoods_of

    written = load_toml(file, RiskFile) if file else RiskFile()
    written = written.model_copy(update={"seeds": seeds or written.seeds})
    workspace = _workspace_for(file, lab, plant or written.plant, detector)
    likelihoods = likelihoods_of(written, workspace.lab, file)
    folder, results = _conducted(campaign_for(written, workspace, likelihoods, file or "risk"), out, workers, scheduler)
    assessment = assess(results, likelihoods, written.loss)

    from . import risk_report

    write_csv(folder / "risk.csv", list(map(risk_report.attack_row, assessment.attacks)))
    write_csv(folder / "trials.csv", list(map(trial_row, results)))
    risk_report.draw(assessment, workspace.lab.plant, picture := folder / "risk.png")
    if as_json:
        print(json.dumps({"folder": str(folder), **risk_report.as_json(assessment)}))
    else:
        risk_report.show(assessment)
        print(f"Picture: {picture}")


def export(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs' folders.")],
    out: Annotated[Path, Option(metavar="DIR|FILE", help="A folder or, for one run, a file.")] = Path("exports"),
    form: Annotated[
        Form | None, Option("--format", case_sensitive=False, help="By default what --out ends in, or else csv.")
    ] = None,
    labels: Annotated[bool, Option(help="Include what was really going on.")] = True,
    as_json: Json = False,
) -> None:
    """Write runs as CSV, Parquet or IPAL state files."""
    from ..core.runs import Run
    from .export import destinations, form_of, write_run
    from .terminal import ProgressBar

    chosen = form or form_of(out) or Form.CSV
    paths = destinations([Run(folder) for folder in runs], out, chosen, labels)
    written = []
    with ProgressBar(len(paths)) as progress:
        for path, run in paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            written.append({"run": str(run.folder), "files": list(map(str, write_run(run, path, chosen, labels)))})
            progress.update(len(written))
    lines = (f"{each['run']} -> {', '.join(each['files'])}" for each in written)
    print(json.dumps(written) if as_json else "\n".join(lines))
