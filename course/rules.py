"""What a student's attacks may do."""

from collections.abc import Sequence

from ..attacker.drill import Attack
from ..core.errors import LabError
from ..core.schema import Period, Seconds, Table, spoken_duration
from ..monitor.wording import listed


class Rules(Table):
    """What is left out is not limited."""

    kinds: tuple[str, ...] = ()
    signals: tuple[str, ...] = ()
    zones: tuple[int, ...] = ()
    most_attacks: int | None = None
    earliest: Seconds = 0.0
    longest: Period | None = None

    def enforce(self, attacks: Sequence[Attack], drill_s: float, source: object) -> None:
        """The attacks must have been aimed, so that each has its zone."""
        if self.most_attacks is not None and len(attacks) > self.most_attacks:
            raise LabError(f"{source}: {len(attacks)} attacks are too many here; use {self.most_attacks} at most")
        for attack in attacks:
            if cure := self._broken_by(attack, drill_s):
                target = attack.signal or ("every zone" if attack.zone is None else f"zone {attack.zone}")
                raise LabError(f"{source}: {attack.kind} on {target} breaks this exercise's rules; {cure}")

    def _broken_by(self, attack: Attack, drill_s: float) -> str | None:
        if self.kinds and attack.kind not in self.kinds:
            return f"use only {listed(list(self.kinds))}"
        if self.signals and attack.signal not in self.signals:
            return f"touch only {listed(list(self.signals))}"
        if self.zones and attack.zone not in self.zones:
            return f"touch only zone {listed([str(zone) for zone in self.zones])}"
        if attack.start < self.earliest:
            return f"give it a `start` of {spoken_duration(self.earliest)} or later"
        if self.longest and (attack.duration or min(attack.end or drill_s, drill_s) - attack.start) > self.longest:
            return f"give it a `duration` of {spoken_duration(self.longest)} at most"
        return None
