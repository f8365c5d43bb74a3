"""The sparse detector alone on the simulated plants, of which it is told nothing."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from common import RIGS, Figure, verdict_of, workspace_of

from tanklab.attacker.drill import Drill
from tanklab.lab.commissioning import commissioned_model
from tanklab.lab.verdict import Verdict
from tanklab.lab.workspace import Workspace


def _watched(workspace: Workspace, seed: int, normal_s: float) -> tuple[dict[str, Verdict], int]:
    """The verdicts on the shipped attack drills, and the alarms in so much normal running."""
    workspace = replace(workspace, lab=workspace.lab.with_detectors(["sparse"]))
    model = commissioned_model(workspace)
    drills = {name: workspace.drill(path) for name, path in workspace.drills.items()}
    verdicts = {
        name: verdict_of(workspace, drill, seed, model)
        for name, drill in drills.items()
        if drill.attack and not (drill.stealthy or drill.response or drill.needs_floor)
    }
    normal = Drill(plant=workspace.lab.plant, duration=normal_s)
    return verdicts, len(verdict_of(workspace, normal, seed, model).alarms)


def _figures(plant: str, workspaces: list[Workspace], normal_h: float) -> Iterator[Figure]:
    results = [_watched(workspace, seed, normal_h * 3600) for workspace, seed in zip(workspaces, RIGS, strict=False)]
    verdicts = [(name, verdict) for each, _ in results for name, verdict in each.items()]
    delays = [(name, verdict.attacks[0].delay_s) for name, verdict in verdicts]
    found = [delay for _, delay in delays if delay is not None]
    missed = "".join(f"; missed `{name}`" for name in dict.fromkeys(name for name, delay in delays if delay is None))
    measured = f"{len(found)} of {len(delays)}, median delay {median(found):.1f} s{missed}"
    yield Figure(f"`sparse` alone, {plant}: shipped attack drills caught", "", measured)
    in_drills = sum(verdict.false_alarms for _, verdict in verdicts)
    measured = (
        f"{in_drills} in those drills, {sum(alarms for _, alarms in results)} in {normal_h * len(results):,.0f} h"
    )
    yield Figure(f"`sparse` alone, {plant}: false alarms", "", f"{measured} of normal running")


def measure() -> Iterator[Figure]:
    yield from _figures("tanks", [workspace_of(rig) for rig in RIGS[:4]], 6)
    yield from _figures("reactor", [Workspace.find(None, "reactor")] * 4, 500)
