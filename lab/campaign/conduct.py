"""Runs what is left of a campaign, and keeps each result as it comes."""

import hashlib
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...core.errors import LabError
from ...core.files import replacing
from ...monitor.model import Model
from ..terminal import notice
from .file import Campaign, Trial
from .ledger import Ledger
from .parcel import Failure, code_digest, files_of, plugin_files
from .runner import Runner
from .score import Score
from .trials import Errand, fit_rig, monitor_matters, on_rig, run_errand

DATA_FOLDER = "data"


class Result(NamedTuple):
    trial: Trial
    detector: str
    score: Score | Failure
    file: str | None  # its labelled data, relative to the campaign's folder


def folder_for(campaign: Campaign, out: Path) -> Path:
    """Named after all that bears on the results, so that those of two campaigns never meet."""
    workspace = campaign.workspace
    described = workspace.lab.model_dump_json(exclude={"program", "plc", "attacker", "mqtt"})
    texts = [text for _, text in (*files_of(workspace), *plugin_files())]
    digest = hashlib.sha256(repr((code_digest(), described, texts, campaign.detectors, campaign.data)).encode())
    for case, rig_seed, seed in campaign.trials:
        digest.update(f"{case} {rig_seed} {seed} {case.drill.model_dump_json(exclude={'story'})}".encode())
    name = re.sub(r"[^\w-]+", "-", campaign.name)[:60].strip("-") or "campaign"
    return out / f"{name}-{digest.hexdigest()[:10]}"


def _errands(campaign: Campaign) -> Iterator[Errand]:
    width = len(str(len(campaign.trials)))
    for number, trial in enumerate(campaign.trials, 1):
        stem = f"{number:0{width}d}"
        if monitor_matters(campaign.workspace, trial) and len(campaign.detectors) > 1:
            yield from (Errand(trial, (each,), f"{stem}-{n}") for n, each in enumerate(campaign.detectors, 1))
        else:
            yield Errand(trial, campaign.detectors, stem)


def _models(campaign: Campaign, rigs: list[int], ledger: Ledger, runner: Runner) -> dict[int, Model]:
    """Kept with the results, so that a resumed campaign goes on with the very same."""
    if unfitted := [rig for rig in rigs if ledger.get(f"model {rig}") is None]:
        notice(f"Teaching the monitor {len(unfitted)} rig{'s' * (len(unfitted) > 1)} from simulated normal running.")
        for index, model in runner.each(partial(fit_rig, campaign.workspace, campaign.detectors), unfitted):
            if isinstance(model, Failure):
                raise LabError(f"the monitor cannot be fitted to rig {unfitted[index]}: {model.reason}")
            ledger.put(f"model {unfitted[index]}", model)
    return {rig: Model.model_validate_json(ledger.get(f"model {rig}")) for rig in rigs}


def conduct(campaign: Campaign, folder: Path, runner: Runner) -> list[Result]:
    """In the campaign's own order, however they were run. What failed is tried again the next time."""
    data = folder / DATA_FOLDER
    (data if campaign.data else folder).mkdir(parents=True, exist_ok=True)
    errands = list(_errands(campaign))
    failures: dict[tuple[str, str], Failure] = {}
    with Ledger(folder / "ledger.sqlite") as ledger:

        def finished(errand: Errand) -> bool:
            kept = ledger.get(errand.stem)
            whole = kept and len(kept["scores"]) == len(errand.detectors)
            return bool(whole) and all((data / name).exists() for name in kept["files"])

        if left := [errand for errand in errands if not finished(errand)]:
            models = _models(campaign, sorted({errand.trial.rig_seed for errand in left}), ledger, runner)
            rigs = {rig: (on_rig(campaign.workspace, rig, ()), model) for rig, model in models.items()}
            earlier = len(errands) - len(left)
            notice(f"Running {len(left):,} drills" + (f"; {earlier:,} are done already." if earlier else "."))
            for index, finding in runner.each(partial(run_errand, rigs, campaign.data), left):
                stem, detectors = left[index].stem, left[index].detectors
                scores, files = (dict.fromkeys(detectors, finding), {}) if isinstance(finding, Failure) else finding
                for name, content in files.items():
                    with replacing(data / name) as draft:
                        draft.write_bytes(content)
                failures |= {(stem, each): score for each, score in scores.items() if isinstance(score, Failure)}
                good = {each: score._asdict() for each, score in scores.items() if isinstance(score, Score)}
                ledger.put(stem, {"scores": good, "files": list(files)})

        results = []
        for trial, detectors, stem in errands:
            kept = ledger.get(stem)
            file = f"{DATA_FOLDER}/{kept['files'][0]}" if kept["files"] else None
            results += [
                Result(trial, each, failures.get((stem, each)) or Score(**kept["scores"][each]), file)
                for each in detectors
            ]
    return results
