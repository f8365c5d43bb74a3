"""How well alarms match labels. Rows count one by one: an attack found late gets no credit for its earlier rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .evidence import Flags, Floats

Span = tuple[int, int]  # the first row, and the row after the last


class Labelled(NamedTuple):
    """One recording's rows."""

    time: Floats
    score: Floats  # higher is more suspect
    alarm: Flags
    attacks: Sequence[Span]
    known: Flags | None = None  # the rows that have a label, unless all do; the others count for nothing


@dataclass(frozen=True)
class Metrics:
    """None stands where the rows cannot tell, as for recall without an attack."""

    rows: int
    attack_rows: int
    attacks: int
    found: int
    delays_s: list[float | None]  # by attack
    mean_delay_s: float | None  # of those found
    false_episodes: int  # runs of alarm rows that touch no attack
    false_rows: int
    false_rate: float | None  # the share of normal rows
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    s: float | None  # BATADAL's


def spans(flags: Flags) -> list[Span]:
    """The runs of rows that are set."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def covered(rows: int, attacks: Sequence[Span]) -> Flags:
    flags = np.zeros(rows, bool)
    for start, stop in attacks:
        flags[start:stop] = True
    return flags


def auc(attacked: Floats, normal: Floats) -> float | None:
    """The chance that an attacked row scores above a normal one. A tie counts half."""
    if not len(attacked) or not len(normal):
        return None
    attacked, normal = np.sort(attacked), np.sort(normal)
    below = int(np.searchsorted(normal, attacked, "left").sum()) + int(np.searchsorted(normal, attacked, "right").sum())
    return below / (2 * len(attacked) * len(normal))


def evaluate(recordings: Sequence[Labelled]) -> Metrics:
    """The rows of all recordings are pooled."""
    delays: list[float | None] = []
    lateness: list[float] = []
    attacked_scores, normal_scores = [], []
    hits = false_rows = false_episodes = 0
    for time, score, alarm, attacks, known in recordings:
        attacked = covered(len(time), attacks)
        normal = ~attacked if known is None else ~attacked & known
        attacked_scores.append(score[attacked])
        normal_scores.append(score[normal])
        hits += int((alarm & attacked).sum())
        false_rows += int((alarm & normal).sum())
        episode = np.cumsum(np.diff(alarm, prepend=False) & alarm)
        false_episodes += len(np.setdiff1d(episode[alarm & normal], episode[alarm & attacked]))
        for start, stop in attacks:
            late = int(alarm[start:stop].argmax())
            found = alarm[start + late]
            delays.append(float(time[start + late] - time[start]) if found else None)
            lateness.append(late / (stop - start) if found else 1.0)
    attack_rows, normal_rows = (sum(map(len, each)) for each in (attacked_scores, normal_scores))
    recall, false_rate = _ratio(hits, attack_rows), _ratio(false_rows, normal_rows)
    s = None
    if recall is not None and false_rate is not None:
        s = (1 - float(np.mean(lateness)) + (recall + 1 - false_rate) / 2) / 2
    timed = [delay for delay in delays if delay is not None]
    return Metrics(
        rows=attack_rows + normal_rows,
        attack_rows=attack_rows,
        attacks=len(delays),
        found=len(timed),
        delays_s=delays,
        mean_delay_s=_ratio(sum(timed), len(timed)),
        false_episodes=false_episodes,
        false_rows=false_rows,
        false_rate=false_rate,
        precision=_ratio(hits, hits + false_rows),
        recall=recall,
        f1=_ratio(2 * hits, hits + false_rows + attack_rows) if attack_rows else None,
        auc=auc(np.concatenate(attacked_scores), np.concatenate(normal_scores)),
        s=s,
    )


def always_alarm(recordings: Sequence[Labelled]) -> Metrics:
    """The baseline to beat. It finds every attack at once, so its S is 0.75."""
    return evaluate(
        [each._replace(score=np.ones(len(each.time)), alarm=np.ones(len(each.time), bool)) for each in recordings]
    )


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
