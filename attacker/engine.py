"""Runs a drill's attacks on blocks of registers. It has no sockets and no clock: it is told the time."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from random import Random
from typing import Self

from ..core.description import Lab
from ..core.registers import READ_INPUTS, WRITE_COILS, WRITE_REGISTERS, RegisterMap, Registers, RequestFailed
from ..core.schema import errors_of
from ..core.signals import NO_READING, from_word, to_word
from .drill import Attack, Drill
from .kinds import KINDS, Forgery
from .stealth import Shadows, Spoofer, Wiretap

# Given a value in passing, returns what to send instead, or None to leave it be.
_Hook = Callable[[float], float | None]
# Told an attack's number, whether it has begun or ended, and when.
OnChange = Callable[[int, bool, float], None]
_NEVER = float("inf")


class Mission:
    """One attack's progress: waiting, then running, then over."""

    def __init__(self, number: int, attack: Attack, lab: Lab, random: Random, shadows: Shadows | None) -> None:
        self.number = number
        self.attack = attack
        self.started_s: float | None = None
        self.ended_s: float | None = None
        self.triggered = attack.when is None
        self.kind = KINDS[attack.kind]
        names = [attack.signal] if attack.signal else lab.sensors_in(attack.zone or 0)
        self.forgeries = {
            name: Forgery(attack.amount, lab.sensors[name].ends if name in lab.sensors else (0, 0), random, deque())
            for name in (names if self.kind.forge else [])
        }
        self.spoofers: list[Spoofer] = []
        if self.kind.stealthy:
            with errors_of(f"attack {number}"):
                if shadows is None:
                    raise ValueError(f"{attack.kind} needs the monitor's model; name one with --model")
                self.spoofers = [Spoofer(lab, attack, name, shadows(attack, name)) for name in names]
        self.timed: list[Forgery | Spoofer] = [*self.forgeries.values(), *self.spoofers]

    @property
    def running(self) -> bool:
        return self.started_s is not None and self.ended_s is None

    def due(self, now: float) -> bool:
        return self.started_s is None and self.ended_s is None and self.triggered and now >= self.attack.start

    @property
    def ends_at(self) -> float:
        if self.started_s is not None and self.attack.duration is not None:
            return self.started_s + self.attack.duration
        return self.attack.end or _NEVER

    @property
    def listens_from(self) -> float:
        """When it must begin to watch the traffic, in order to be ready."""
        if self.spoofers:
            return 0.0
        return self.attack.start - (self.attack.amount if self.attack.kind == "replay" else 0.0)


class Attacker:
    """It changes nothing until it is assigned a drill."""

    def __init__(self, lab: Lab, plc: Registers) -> None:
        self._lab = lab
        self._map = RegisterMap(lab)
        self._plc = plc
        self._missions: list[Mission] = []
        self._places = {
            name: (zone, function, position)
            for zone, layout in self._map.zones.items()
            for function, names in (
                (READ_INPUTS, layout.inputs),
                (WRITE_COILS, layout.coils),
                (WRITE_REGISTERS, layout.holding),
            )
            for position, name in enumerate(names)
        }
        self._hooks: dict[tuple[int, int], list[tuple[int, float, _Hook]]] = {}
        self._passing: dict[int, float] = {}  # by zone, the share of requests that get through
        self._delays: dict[int, float] = {}
        self._clocks: list[tuple[Forgery | Spoofer, float]] = []
        self._wiretap = Wiretap(lab)
        self._arranged_for: list[tuple[Mission, bool]] = []
        self.engaged: frozenset[int] = frozenset()  # the traffic of any other zone passes untouched

    def assign(self, drill: Drill, seed: int, on_change: OnChange, shadows: Shadows | None = None) -> Self:
        """Take on a drill, from its time zero. Any earlier one must be over."""
        self._on_change = on_change
        self._random = Random(seed)
        self._end = drill.duration
        self._now = self._next_change = 0.0
        self._missions = [
            Mission(n, attack, self._lab, self._random, shadows) for n, attack in enumerate(drill.attack, 1)
        ]
        return self

    @property
    def unfinished(self) -> bool:
        return bool(self._missions)

    def tick(self, now: float) -> float:
        """Start and end what is due, and return when to be called next."""
        self._now = now
        if now >= self._next_change:
            self._change(now)
        if not self._arranged_for:
            return self._next_change
        for forgery, started_s in self._clocks:
            forgery.elapsed = now - started_s
        return min(self._next_change, now + self._lab.timing.scan)

    def _change(self, now: float) -> None:
        self._next_change = _NEVER
        ending = [mission for mission in self._missions if now >= min(mission.ends_at, self._end)]
        ended = [mission for mission in ending if mission.running]
        for mission in ending:
            mission.ended_s = now
        begun = [mission for mission in self._missions if mission.due(now)]
        for mission in begun:
            mission.started_s = now
            for spoofer in mission.spoofers:
                spoofer.begin(now, mission.ends_at, self._end)
        # The traffic first, so that nobody who is told of a change can hold it up.
        self._arrange()
        for mission in ended:
            self._on_change(mission.number, False, now)
        for mission in begun:
            self._on_change(mission.number, True, now)
            self._write_setpoint(mission.attack)
        moments = [self._end]
        for mission in self._missions:
            moments += mission.listens_from, mission.attack.start, mission.ends_at
        # Meanwhile a listener, on the proxy's thread, may have asked for an earlier look.
        self._next_change = min([self._next_change, *(moment for moment in moments if moment > now)])

    def abort(self, now: float) -> None:
        """End every attack, and cancel those that have not begun."""
        self._end = self._next_change = 0.0
        self.tick(max(now, self._now))

    def loses_request(self, zone: int) -> bool:
        passing = self._passing.get(zone)
        return passing is not None and self._random.random() >= passing

    def holds_reply_s(self, zone: int) -> float:
        return self._delays.get(zone, 0.0)

    def tamper(self, zone: int, function: int, address: int, words: Sequence[int]) -> list[int]:
        """What to pass on in place of `words`, which a read returned or a write carries."""
        forged = list(words)
        for position, scale, hook in self._hooks.get((zone, function), ()):
            # A register without a reading is left alone: there is nothing to record, or to add a bias to.
            if 0 <= (index := position - address) < len(forged) and (function, words[index]) != (
                READ_INPUTS,
                NO_READING,
            ):
                value = hook(from_word(forged[index], scale))
                if value is not None:
                    forged[index] = to_word(value, scale)
        if self._wiretap.spoofers:
            self._wiretap.tamper(zone, function, address, words, forged)
        return forged

    def _write_setpoint(self, attack: Attack) -> None:
        if attack.kind == "setpoint" and attack.signal:
            word = to_word(attack.amount, self._lab.setpoints[attack.signal].scale)
            # The write may have landed although its reply was lost, so the attack counts as begun.
            with suppress(RequestFailed):
                self._plc.write(WRITE_REGISTERS, self._map.setpoint_register(attack.signal), [word])

    def _arrange(self) -> None:
        self._missions = [mission for mission in self._missions if mission.ended_s is None]
        busy = [(mission, mission.running) for mission in self._missions if self._now >= mission.listens_from]
        if busy == self._arranged_for:
            return
        hooks: dict[tuple[int, int], list[tuple[int, float, _Hook]]] = {}
        # Listeners come first, so that they hear the node and not another attack.
        for mission, _ in sorted(busy, key=lambda each: each[1]):
            for name, hook in self._forgers(mission) if mission.running else self._listeners(mission):
                zone, function, position = self._places[name]
                hooks.setdefault((zone, function), []).append((position, self._lab.signals[name].scale, hook))
        self._hooks, self._arranged_for = hooks, busy
        running = [mission for mission, running in busy if running]
        self._clocks = [(each, mission.started_s or 0.0) for mission in running for each in mission.timed]
        self._wiretap.employ([each for mission, _ in busy for each in mission.spoofers])
        passing: dict[int, float] = {}
        delays: dict[int, float] = {}
        for attack in (mission.attack for mission in running):
            for zone in self._lab.zones if attack.zone is None else [attack.zone]:
                if attack.kind == "drop":
                    passing[zone] = passing.get(zone, 1.0) * (1.0 - attack.amount)
                elif attack.kind == "delay":
                    delays[zone] = delays.get(zone, 0.0) + attack.amount
        self._passing, self._delays = passing, delays
        tapped = self._lab.zones if self._wiretap.spoofers else ()
        self.engaged = frozenset((*passing, *delays, *tapped, *(zone for zone, _ in hooks)))

    def _forgers(self, mission: Mission) -> list[tuple[str, _Hook]]:
        forge = mission.kind.forge
        return [(name, partial(forge, forgery)) for name, forgery in mission.forgeries.items() if forge]

    def _listeners(self, mission: Mission) -> list[tuple[str, _Hook]]:
        attack = mission.attack

        def record(heard: deque[tuple[float, float]], reading: float) -> None:
            heard.append((self._now, reading))
            while heard[0][0] < self._now - attack.amount:
                heard.popleft()

        def watch(reading: float) -> None:
            if attack.when and self._now >= attack.start and attack.when.holds(reading):
                mission.triggered = True
                self._next_change = 0.0

        listeners: list[tuple[str, _Hook]] = [(attack.when.signal, watch)] if attack.when else []
        if attack.kind == "replay":
            listeners += [(name, partial(record, forgery.heard)) for name, forgery in mission.forgeries.items()]
        return listeners
