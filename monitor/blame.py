"""Names the suspect behind a set of findings, from what the lab file says is piped to what."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..core.description import Lab
from .checks import Stale
from .detector import Basis, Channel
from .model import Model
from .wording import listed, titled


class Finding(NamedTuple):
    detector: str
    basis: Basis
    channel: Channel
    words: str


class Blame(NamedTuple):
    suspect: Channel
    detector: str
    words: str
    sweeping: bool = False  # a whole zone is in doubt, so no other sensor's finding is news


def driven_by(lab: Lab, names: Iterable[str | None]) -> set[str]:
    """The sensors whose predictions rest on any of `names`, apart from resting on themselves."""
    return {
        sensor for name in names for sensor, described in lab.sensors.items() if sensor != name in described.drivers
    }


def blame(lab: Lab, findings: Sequence[Finding]) -> Blame:
    """`findings` are in order of time."""
    if silent := [finding for finding in findings if finding.basis == "link"]:
        # One slow zone thins out every zone's samples, so only those found in the worst way are named.
        silent = [finding for finding in silent if finding.detector == Stale.name] or silent
        suspect = silent[0].channel if len(silent) == 1 else Channel(None, None)
        words = "; ".join(dict.fromkeys(finding.words for finding in silent))
        # A node without a heartbeat drops its outputs, which upsets every sensor.
        return Blame(suspect, silent[0].detector, words, sweeping=True)

    # A finding that names a signal says more than one that names only a zone.
    findings = [finding for finding in findings if finding.channel.signal] or findings
    first: dict[str | None, Finding] = {}
    for finding in findings:
        first.setdefault(finding.channel.signal, finding)
    if root := _root(lab, list(first.values())):
        return Blame(root.channel, root.detector, root.words)

    for zone in dict.fromkeys(finding.channel.zone for finding in findings):
        inside = [finding for finding in first.values() if finding.channel.zone == zone]
        if not _root(lab, inside):
            names = listed([str(finding.channel.signal) for finding in inside])
            words = f"{inside[0].words}. No one sensor explains {names}, so all of zone {zone} is suspect"
            return Blame(inside[0].channel, inside[0].detector, words, sweeping=True)

    earliest = findings[0]
    explained = {earliest.channel.signal, *driven_by(lab, [earliest.channel.signal])}
    others = listed([str(name) for name in first if name not in explained])
    return Blame(earliest.channel, earliest.detector, f"{earliest.words}. That does not explain {others}")


def _root(lab: Lab, findings: Sequence[Finding]) -> Finding | None:
    """The finding that explains all the rest: a lying sensor also upsets those that it drives, and the commands."""
    names = {finding.channel.signal for finding in findings} - lab.actuators.keys()
    for finding in findings:
        if names - {finding.channel.signal} <= driven_by(lab, [finding.channel.signal]):
            return finding
    return None


def blame_actuator(lab: Lab, model: Model, findings: Sequence[Finding], values: Mapping[str, float]) -> Blame | None:
    """Flows that defy a command, while the balances that they feed have had time to object, tell the truth.

    `values` are the readings and commands at a moment when they were at odds.
    """
    upset = sorted({str(finding.channel.signal) for finding in findings})
    if any(finding.basis != "physics" for finding in findings) or any(lab.sensors[name].rate for name in upset):
        return None
    witnesses = sorted(name for name in driven_by(lab, upset) if lab.sensors[name].rate)
    able = [name for name in lab.actuators if set(upset) <= driven_by(lab, [name])]
    if not witnesses or not able:
        return None

    def misfit_if_flipped(actuator: str) -> float:
        supposed = {**values, actuator: lab.actuators[actuator].full - values[actuator]}
        return sum(abs(values[name] - model.sensors[name].steady(supposed)) for name in upset)

    suspect = min(able, key=misfit_if_flipped)
    words = (
        f"{titled(lab, suspect)} is not doing as commanded: {findings[0].words}, "
        f"and {listed(witnesses)} bear the reading out"
    )
    return Blame(Channel(suspect, lab.actuators[suspect].zone), findings[0].detector, words)
