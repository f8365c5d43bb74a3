"""What each role is told. Nothing in `Operator` touches the truth, the labels or the drill's content."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from inspect import getdoc
from typing import Any

from ...attacker.drill import Drill
from ...attacker.kinds import KINDS
from ...core.description import SHIPPED_LABS
from ...core.errors import LabError
from ..summary import label_words
from .board import TREND_POINTS, Trend, trend_step
from .session import Session

_STALLED_AFTER_S = 2.5
_SPEEDS = (1, 2, 5, 10, 20)
_RANGES = ("valid", "unsafe_low", "unsafe_high", "ready", "allowed")


def encoded(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


@dataclass
class Room:
    """The session, and what lies around it."""

    session: Session
    broker_up: Callable[[], bool]
    locked: bool = False  # only the instructor may change the plant

    @property
    def least_speed(self) -> float:
        """At which a scan takes a second at most."""
        return trend_step(self.session.lab)

    @property
    def speeds(self) -> list[float]:
        site = self.session.site
        return [] if site.apart else sorted({site.speed or 0.0, *(self.least_speed * each for each in _SPEEDS)})

    def drills(self) -> tuple[dict[str, Drill], list[str]]:
        """Those that this lab can play, read anew each time, and what is wrong with the files of others."""
        workspace, playable, faulty = self.session.workspace, {}, []
        for name, path in workspace.drills.items():
            try:
                drill = workspace.drill(path)
            except LabError as error:
                faulty.append(str(error))
                continue
            lacking = (drill.fault and not self.session.rig) or (drill.needs_floor and not workspace.lab.floor)
            if not lacking and drill.response != "naive":
                playable[name] = drill
        return playable, faulty


class Operator:
    def __init__(self, room: Room) -> None:
        self._room, self._session = room, room.session
        self.trends: dict[str, Trend] = {"points": room.session.board.trend}
        self._alarms = lru_cache(1)(lambda _revision: encoded(self._session.alarms.listing()))

    def setting(self) -> dict[str, Any]:
        """What stays the same while the lab runs."""
        session, lab = self._session, self._session.lab
        shown = {"zone", "title", "unit", "scale", "overrides", *_RANGES}
        diagram = SHIPPED_LABS / f"{lab.plant}.svg"
        return {
            "role": "operator",
            "plant": lab.plant,
            "mock": session.rig is not None,
            "zones": list(lab.zones),
            "sensors": {name: each.model_dump(include=shown) for name, each in lab.sensors.items()},
            "actuators": {
                name: {**each.model_dump(include=shown), "unit": each.unit, "scale": each.scale, "full": each.full}
                for name, each in lab.actuators.items()
            },
            "setpoints": {name: each.model_dump(include=shown) for name, each in lab.setpoints.items()},
            "detectors": {each.name: (getdoc(each) or "").partition("\n")[0] for each in session.monitor.detectors},
            "step_s": trend_step(lab),
            "points": TREND_POINTS,
            "diagram": diagram.read_text(encoding="utf-8") if diagram.is_file() else None,
        }

    def topics(self) -> dict[str, str]:
        """As JSON. A browser is sent those that have changed."""
        session, play = self._session, self._session.play
        blind = play and play.calls and {"from_s": session.origin, "until_s": session.origin + play.plan.drill.duration}
        status = {
            "broker": self._room.broker_up(),
            "stalled": time.monotonic() - session.board.updated_at > _STALLED_AFTER_S,
            "speed": session.site.speed,
            "locked": self._room.locked,
            "blind": blind,
        }
        return {
            "picture": encoded(session.board.picture),
            "floor": encoded(session.board.floor),
            "status": encoded(status),
            "alarms": self._alarms(session.alarms.revision),
            "statistics": encoded(session.alarms.statistics()),
        }


class Instructor(Operator):
    def __init__(self, room: Room) -> None:
        super().__init__(room)
        self.trends = {**self.trends, "true_points": room.session.truth.trend}

    def setting(self) -> dict[str, Any]:
        kinds = {
            name: {"target": kind.target, "value": kind.value, "default": None if kind.stealthy else kind.default}
            for name, kind in KINDS.items()
        }
        means = {"kinds": kinds, "speeds": self._room.speeds, "resettable": self._session.resettable}
        return {**super().setting(), "role": "instructor", **means}

    def topics(self) -> dict[str, str]:
        session, play = self._session, self._session.play
        running = play and {
            "name": play.plan.name,
            "story": play.plan.drill.story,
            "from_s": session.origin,
            "duration_s": play.plan.drill.duration,
            "events": [(session.origin + label["time_s"], *label_words(label)) for label in play.labels.copy()],
            "callers": play.calls and list(play.calls.callers.values()),
        }
        drill = {"running": running, "last": session.last_run and session.last_run.name, "trouble": session.trouble}
        return {**super().topics(), "truth": encoded(session.truth.values), "drill": encoded(drill)}
