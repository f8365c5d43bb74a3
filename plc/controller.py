"""The mock PLC: a scan around a program, and OpenPLC v3's own address map."""

import threading
from collections.abc import Callable, Sequence

from ..core.registers import (
    FIRST_REMOTE_BIT,
    FIRST_REMOTE_WORD,
    MEMORY_WORDS_AT,
    READ_COILS,
    READ_DISCRETES,
    READ_HOLDING,
    READ_INPUTS,
    WRITE_COILS,
    Request,
    RequestFailed,
)
from .image import WORDS, ProcessImage
from .polling import RemoteIO
from .st import Program

_DOUBLE_WORDS_AT = MEMORY_WORDS_AT + WORDS
_LONG_WORDS_AT = _DOUBLE_WORDS_AT + 2 * WORDS
_HOLDING_END = _LONG_WORDS_AT + 4 * WORDS


class Controller:
    def __init__(self, program: Program, remote: RemoteIO) -> None:
        image = self._image = ProcessImage()
        self._run_program = program.start(image)
        self._remote = remote
        self._inputs = slice(FIRST_REMOTE_WORD, FIRST_REMOTE_WORD + len(remote.inputs))
        self._coils = slice(FIRST_REMOTE_BIT, FIRST_REMOTE_BIT + len(remote.coils))
        self._holding = slice(FIRST_REMOTE_WORD, FIRST_REMOTE_WORD + len(remote.holding))
        self._tables = {
            READ_COILS: image.qx,
            READ_DISCRETES: image.ix,
            READ_INPUTS: image.iw,
            READ_HOLDING: image.qw,
        }
        # Held through a scan, so that a client never sees or changes half of one.
        self._lock = threading.Lock()

    def scan(self, now: float) -> None:
        image, remote = self._image, self._remote
        with self._lock:
            image.iw[self._inputs] = remote.inputs
            self._run_program()
            remote.coils[:] = image.qx[self._coils]
            remote.holding[:] = image.qw[self._holding]

    def read(self, function: int, address: int, count: int) -> list[int]:
        with self._lock:
            if stretch := self._stretch(function, address, count):
                area, place = stretch
                return area[place]
            if function != READ_HOLDING or address + count > _HOLDING_END:
                raise RequestFailed("no such address")
            places = map(self._locate, range(address, address + count))
            return [area[index] >> shift & 0xFFFF for area, index, shift in places]

    def reader(self, requests: Sequence[Request]) -> Callable[[], list[int]] | None:
        """Reads all of `requests` between two scans. None unless each lies within one area of bits or words."""
        stretches = [stretch for request in requests if (stretch := self._stretch(*request))]

        def read_all() -> list[int]:
            words: list[int] = []
            with self._lock:
                for area, place in stretches:
                    words += area[place]
            return words

        return read_all if len(stretches) == len(requests) else None

    def write(self, function: int, address: int, values: Sequence[int]) -> None:
        end = address + len(values)
        if end > (len(self._image.qx) if function == WRITE_COILS else _HOLDING_END):
            raise RequestFailed("no such address")
        with self._lock:
            if function == WRITE_COILS:
                self._image.qx[address:end] = values
                return
            for register, word in enumerate(values, address):
                area, index, shift = self._locate(register)
                area[index] = area[index] & ~(0xFFFF << shift) | word << shift

    def _stretch(self, function: int, address: int, count: int) -> tuple[list[int], slice] | None:
        """Where a read lies, if that is within one area of bits or single words."""
        area = self._tables[function]
        if function == READ_HOLDING and address >= MEMORY_WORDS_AT:
            area, address = self._image.mw, address - MEMORY_WORDS_AT
        return (area, slice(address, address + count)) if address + count <= len(area) else None

    def _locate(self, register: int) -> tuple[list[int], int, int]:
        """The area, index and bit position of a holding register. The high word comes first."""
        image = self._image
        first, area, words = next(
            segment
            for segment in (
                (_LONG_WORDS_AT, image.ml, 4),
                (_DOUBLE_WORDS_AT, image.md, 2),
                (MEMORY_WORDS_AT, image.mw, 1),
                (0, image.qw, 1),
            )
            if register >= segment[0]
        )
        index, part = divmod(register - first, words)
        return area, index, 16 * (words - 1 - part)
