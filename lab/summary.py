"""A verdict in words, for the terminal and the report."""

from ..core.schema import spoken_duration, spoken_moment
from ..monitor.wording import listed
from .director import Label
from .verdict import Outcome, Verdict

_BRIEF_S = 2.0


def target_of(signal: str | None, zone: int | None) -> str:
    if zone is None:
        return signal or "the whole lab"
    return f"{signal} in zone {zone}" if signal else f"zone {zone}"


def label_words(label: Label) -> tuple[str, str]:
    """Who acts, and what they do."""
    if label["event"] == "response":
        return "response", label["words"]
    if label["event"] == "rearm":
        return "operator", "presses RE-ARM"
    if label["event"] == "abort":
        return "abort", f"{label['reason']}, so every attack ends here"
    if label["event"] == "operator":
        return "operator", f"sets {label['signal']} to {label['value']:g}"
    if label["kind"] == "intruder":
        return "intruder", "comes in" if label["event"] == "start" else "is gone"
    target = target_of(label["signal"], label["zone"])
    return "fault" if "fault" in label else "attack", f"{label['kind']} on {target} {label['event']}s"


def _caught(what: str, outcomes: list[Outcome]) -> str:
    begun = [outcome for outcome in outcomes if outcome.start_s is not None]
    delays = [outcome.delay_s for outcome in begun if outcome.delay_s is not None]
    if not begun:
        return f"No {what} took place."
    if len(begun) == 1:
        return f"The {what} was caught after {spoken_duration(delays[0])}." if delays else f"The {what} was missed."
    if len(delays) == len(begun):
        return f"All {len(begun)} {what}s were caught within {spoken_duration(max(delays))}."
    return f"{len(delays)} of {len(begun)} {what}s were caught."


def _responded(verdict: Verdict) -> str:
    if not verdict.response:
        return ""
    spans = [step for step in verdict.response if step.stage == "estimate"]
    names = listed(list(dict.fromkeys(name for step in spans for name in step.signals)) or [""])
    lasted = spoken_duration(sum(step.until_s - step.time_s for step in spans))
    halts = [step.time_s for step in verdict.response if step.stage == "safe-state"]
    deeds = [f"controlled on an estimate of {names} for {lasted}"] if spans else []
    deeds += [f"went to its safe state at {spoken_moment(moment)}" for moment in halts[:1]]
    return f" The PLC {', and '.join(deeds)}."


def headline(verdict: Verdict) -> str:
    caught = _caught("attack", verdict.attacks)
    if 0 < (idle := sum(attack.start_s is None for attack in verdict.attacks)) < len(verdict.attacks):
        caught += f" {idle} more never began."
    for what in ("intruder", "fault"):
        if outcomes := [each for each in verdict.faults if (each.kind == "intruder") == (what == "intruder")]:
            caught += f" {_caught(what, outcomes)}"
    if causes := dict.fromkeys(alarm.diagnosis for alarm in verdict.alarms if alarm.diagnosis and not alarm.false):
        caught += f" Diagnosis: {'; '.join(causes)}."
    if verdict.unsafe_at_s is None:
        harm = "The rig stayed safe." if verdict.complete else "Nothing unsafe was recorded."
        if verdict.unseen_s >= _BRIEF_S:
            harm = f"Nothing unsafe was recorded, but the rig was out of sight for {spoken_duration(verdict.unseen_s)}."
    else:
        lead = verdict.warning_s
        warning = "with no alarm up" if lead is None else f"{spoken_duration(lead)} after the alarm"
        harm = f"{verdict.unsafe_signal} became unsafe at {spoken_moment(verdict.unsafe_at_s)}, {warning}."

    false = {0: "No false alarms.", 1: "One false alarm."}.get(
        verdict.false_alarms, f"{verdict.false_alarms} false alarms."
    )
    early = "" if verdict.complete else f" The run was cut short at {spoken_moment(verdict.simulated_s)}."
    aborted = f" The attacks were aborted because {verdict.aborted}." if verdict.aborted else ""
    return f"{caught}{_responded(verdict)} {harm}{aborted} {false}{early}"
