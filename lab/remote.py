"""Playing a drill on an attacker on another host.

The lab sends the time once a scan, and the attacker answers with what began and ended. When those
messages stop, each side ends the attack and restores the set points by itself.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from math import inf
from typing import Any

from ..attacker.channel import LONGEST_LINE, SECRET_VARIABLE, Seal, greeting, secret
from ..attacker.drill import Drill
from ..attacker.engine import Attacker, OnChange
from ..core.description import Lab
from ..core.errors import LabError
from ..core.network import ServerLoop, listen
from ..core.registers import Registers
from ..core.schema import Endpoint, errors_of
from ..monitor.catalogue import LAB_DETECTORS
from ..monitor.model import Model
from .director import AttackerLost, Director, Label
from .shadows import shadows_of


class RemoteAttacker:
    """The lab's end."""

    def __init__(
        self, lab: Lab, address: Endpoint, drill: Drill, seed: int, on_change: OnChange, model: Model | None = None
    ) -> None:
        self._lab, self._address, self._on_change = lab, address, on_change
        attacks_only = drill.model_dump(mode="json", include={"plant", "duration", "attack"}, exclude_none=True)
        self._order: dict[str, Any] = {"drill": attacks_only, "seed": seed}
        if model and drill.stealthy:
            # What other detectors have learned can be large, and is of no use to it.
            unused = set(model.detectors) - set(LAB_DETECTORS)
            self._order["model"] = model.model_dump(mode="json", exclude={"detectors": unused})
        self._connection: ExitStack | None = None
        self.unfinished = bool(drill.attack)
        # A trial, so that a fault shows now, and not after the wait for a ready rig.
        try:
            self._connect()
            self.abort(0.0)
        except AttackerLost as error:
            raise LabError(
                f"no attacker at {address} takes our orders; start it, with the same {SECRET_VARIABLE}"
            ) from error
        self.unfinished = bool(drill.attack)

    def tick(self, now: float) -> float:
        if not self.unfinished:
            return inf
        if self._connection is None:
            try:
                self._connect()
            except LabError as error:
                raise AttackerLost from error
        self._ask({"now": now})
        return now + self._lab.timing.scan

    def abort(self, now: float) -> None:
        if self._connection is not None:
            self._ask({"now": now, "abort": True})
        self.unfinished = False

    def _connect(self) -> None:
        key, ours = secret(), greeting()
        self._connection = ExitStack()
        try:
            self._socket = socket.create_connection(self._address, self._lab.monitor.stale_after)
            self._connection.enter_context(self._socket)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._lines = self._connection.enter_context(self._socket.makefile("rb"))
            self._seal = Seal(key, self._lines.readline(LONGEST_LINE), ours)
            self._socket.sendall(ours)
        except (OSError, ValueError) as error:
            self._hang_up()
            raise AttackerLost from error
        # The secret is proved before the attacker has to take in anything long.
        self._ask({})
        self._ask(self._order)

    def _ask(self, message: dict[str, Any]) -> None:
        try:
            self._socket.sendall(self._seal.close(message))
            reply = self._seal.open(self._lines.readline(LONGEST_LINE))
        except (OSError, ValueError) as error:
            self._hang_up()
            raise AttackerLost from error
        if "refusal" in reply:
            self._hang_up()
            raise LabError(f"the attacker at {self._address} refuses: {reply['refusal']}")
        for label in reply.get("labels", ()):
            self._on_change(label["attack"], label["event"] == "start", label["time_s"])
        if reply.get("over"):
            self._hang_up()

    def _hang_up(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self.unfinished = None, False


class Orders:
    """The attacker's end. It plays one drill at a time, on the `attacker` that its proxies use."""

    def __init__(self, lab: Lab, attacker: Attacker, plc: Registers, show: Callable[[Label], None]) -> None:
        self._lab, self._attacker, self._plc, self._show = lab, attacker, plc, show
        self._secret = secret()
        self._busy = False

    def serve(self, loop: ServerLoop, address: Endpoint) -> Endpoint:
        """`loop` should be one of its own, as writing a set point blocks it."""
        return listen(loop, address, "the attacker's control channel", self._converse)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def line(longest: int = 200) -> bytes:
            text = b""
            async with asyncio.timeout(self._lab.monitor.stale_after):
                while len(text) < longest:
                    try:
                        return text + await reader.readuntil()
                    except asyncio.LimitOverrunError as overrun:
                        text += await reader.readexactly(overrun.consumed)
            raise ValueError("too long")

        with suppress(OSError, ValueError, EOFError):
            writer.write(ours := greeting())
            seal = Seal(self._secret, ours, await line())
            seal.open(await line())
            writer.write(seal.close({}))
            order = seal.open(await line(LONGEST_LINE))
            labels: list[Label] = []
            try:
                director = self._direct(order, labels)
            except LabError as error:
                writer.write(seal.close({"refusal": str(error)}))
                return
            now, self._busy = 0.0, True
            try:
                writer.write(seal.close({}))
                while self._busy:
                    message = seal.open(await line())
                    now = message["now"]
                    if message.get("abort"):
                        self._attacker.abort(now)
                    director.task.step(now)
                    self._busy = self._attacker.unfinished
                    writer.write(seal.close({"labels": labels, "over": not self._busy}))
                    labels.clear()
            finally:
                self._busy = False
                # With the PLC away too, the lab's own end goes on trying.
                with suppress(LabError):
                    director.abort(now)

    def _direct(self, order: dict[str, Any], labels: list[Label]) -> Director:
        if self._busy:
            raise LabError("it is playing another drill; wait for that, or abort it")
        with errors_of("the drill"):
            drill = Drill.model_validate(order["drill"]).aimed(self._lab, "the drill")
            model = Model.model_validate(order["model"]) if "model" in order else None

        def label(entry: Label) -> None:
            labels.append(entry)
            self._show(entry)

        recruit = partial(self._attacker.assign, drill, order["seed"], shadows=shadows_of(self._lab, model, live=True))
        return Director(self._lab, drill, self._plc, recruit, label)
