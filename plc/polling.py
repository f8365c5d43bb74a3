"""OpenPLC v3's Modbus master: its request order, held values and aborted polls."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from ..core.registers import READ_INPUTS, WRITE_COILS, WRITE_REGISTERS, ZoneMap

# The values read (empty for a write, None for any failure), and the seconds that it took.
Reply = tuple[Sequence[int] | None, float]
# Sends one request from address 0: the function, the count, and for a write the values.
Link = Callable[[int, int, Sequence[int] | None], Reply]

# A request that is slower than this lets the rest of the lab run before the poll goes on.
_NOTICEABLE_S = 0.02


class RemoteIO:
    """The buffers between the poll and the scan, with the zones packed end to end."""

    def __init__(self, zones: Mapping[int, ZoneMap]) -> None:
        self.inputs: list[int] = []
        self.coils: list[int] = []
        self.holding: list[int] = []
        self.requests: dict[int, list[tuple[int, int, list[int], slice]]] = {zone: [] for zone in zones}
        for zone, layout in zones.items():
            # OpenPLC's order is 2, 15, 4, 3, 16. It skips empty blocks, and nodes have none for 2 and 3.
            for function, buffer, names in (
                (WRITE_COILS, self.coils, layout.coils),
                (READ_INPUTS, self.inputs, layout.inputs),
                (WRITE_REGISTERS, self.holding, layout.holding),
            ):
                if names:
                    place = slice(len(buffer), len(buffer) + len(names))
                    self.requests[zone].append((function, len(names), buffer, place))
                    buffer += [0] * len(names)


class Poller:
    """Any failure loses the rest of that zone's poll, and its inputs keep their last values."""

    def __init__(self, remote: RemoteIO, links: Mapping[int, Link], pause_s: float) -> None:
        self._devices = [(links[zone], requests) for zone, requests in remote.requests.items()]
        self._waits = self._poll_forever(pause_s)

    def step(self, now: float) -> float:
        """Poll until there is something to wait for, and return when to go on."""
        return now + next(self._waits)

    def around(self, scan: Callable[[float], object], now: float) -> None:
        """A synchronous cycle, in place of `step`: read every zone, scan, and write every zone."""
        for reading in (True, False):
            for link, requests in self._devices:
                for function, count, buffer, place in requests:
                    if reading == (function == READ_INPUTS):
                        reply, _ = link(function, count, None if reading else buffer[place])
                        if reading and reply is not None:
                            buffer[place] = reply
            if reading:
                scan(now)

    def _poll_forever(self, pause_s: float) -> Iterator[float]:
        while True:
            spent = 0.0
            for link, requests in self._devices:
                for function, count, buffer, place in requests:
                    reading = function == READ_INPUTS
                    reply, seconds = link(function, count, None if reading else buffer[place])
                    spent += seconds
                    if seconds > _NOTICEABLE_S:
                        yield spent
                        spent = 0.0
                    if reply is None:
                        break
                    if reading:
                        buffer[place] = reply
            yield spent + pause_s
