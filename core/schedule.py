"""Running the lab's parts: together on plant time, or each on its own by the wall clock."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from heapq import heapify, heapreplace
from math import inf
from typing import NamedTuple

# Keeps rounding in a sum of periods from adding a step at the very end.
_ROUNDING_S = 1e-4
_SIGNAL_CHECK_S = 0.05
_MADE_UP_S = 0.5


class Task(NamedTuple):
    """`step(now)` runs at `first` and then once a `period`, unless it returns the time when it is next due."""

    step: Callable[[float], float | None]
    period: float
    first: float = 0.0


class Lockstep:
    """Steps the tasks one at a time in order of plant time, as fast as they go."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._queue = [(task.first, order, task.step, task.period) for order, task in enumerate(tasks)]
        heapify(self._queue)

    def run_until(self, end: float) -> float:
        """Returns when the next step is due."""
        queue = self._queue
        end -= _ROUNDING_S
        now, order, step, period = queue[0]
        while now < end:
            heapreplace(queue, (step(now) or now + period, order, step, period))
            now, order, step, period = queue[0]
        return now


def punctual(step: Callable[[float], None], period: float) -> Task:
    """A task that skips the steps which it was too late for, rather than making them up in a burst."""

    def on_time(now: float) -> float:
        step(now)
        return (int((now + _ROUNDING_S) / period) + 1) * period

    return Task(on_time, period)


def together(tasks: Sequence[Task]) -> Task:
    """One task in which `tasks` keep their order, however late it is run."""
    lockstep = Lockstep(tasks)
    return Task(lambda now: lockstep.run_until(now + 2 * _ROUNDING_S), min(task.period for task in tasks))


def run_in_step(
    tasks: Sequence[Task], end: float, stop: threading.Event, stride: float, speed: Callable[[], float | None]
) -> None:
    """Run on plant time, at most `speed()` times as fast as the wall clock. Only a short lag is made up."""
    lockstep = Lockstep(tasks)
    strides, due = 0, time.monotonic()
    while strides * stride < end and not stop.is_set():
        strides += 1
        lockstep.run_until(min(strides * stride, end))
        if pace := speed():
            now = time.monotonic()
            due = max(due + stride / pace, now - _MADE_UP_S)
            stop.wait(due - now)


def run_apart(tasks: Sequence[Task], end: float, stop: threading.Event) -> None:
    """Run each task on its own thread by the wall clock. One that fails stops them all."""
    origin = time.monotonic()
    over = threading.Event()

    def repeat(task: Task) -> None:
        due = task.first
        while (
            min(due, end) < inf and not over.wait(origin + min(due, end) - time.monotonic()) and due < end - _ROUNDING_S
        ):
            due = task.step(max(due, time.monotonic() - origin)) or due + task.period

    with ThreadPoolExecutor(len(tasks)) as pool:
        running = [pool.submit(repeat, task) for task in tasks]
        try:
            while not stop.is_set():
                done, pending = wait(running, _SIGNAL_CHECK_S, FIRST_EXCEPTION)
                if not pending or any(task.exception() for task in done):
                    break
        finally:
            over.set()
    for finished in running:
        finished.result()
