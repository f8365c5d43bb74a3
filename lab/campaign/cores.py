"""Jobs on this computer's cores, one process each. No worker outlives its parent, however that ends."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait

from .parcel import Failure, Parcel, pack, perform

_TRIES = 2  # a worker may be killed through no fault of its job
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(line: Connection, folder: str) -> None:
    def die_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = folder
    os.dup2(2, 1)  # what a plug-in prints must not spoil the results on stdout
    threading.Thread(target=die_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        parcel = line.recv()
        while True:
            line.send(perform(parcel, line.recv_bytes()))
    die_with_parent()


@contextmanager
def _inherited() -> Iterator[None]:
    """A worker starts with one thread a library, and deaf to Ctrl-C, which is for its parent to handle."""
    unset = [name for name in _THREAD_VARIABLES if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    in_main = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if in_main else None
    try:
        yield
    finally:
        if handler:
            signal.signal(signal.SIGINT, handler)
        for name in unset:
            del os.environ[name]


class _Worker:
    def __init__(self, folder: str) -> None:
        # Not forked: this process has threads, and so have polars and PyTorch.
        context = multiprocessing.get_context("spawn")
        self.line, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, folder))
        self.index = -1  # of its job
        with _inherited(), theirs:
            self.process.start()

    def give(self, index: int, job: object, parcel: Parcel) -> None:
        # A dead worker shows when its answer is read.
        with suppress(OSError):
            if self.index < 0:
                self.line.send(parcel)
            self.line.send_bytes(pack(job))
        self.index = index

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.line.close()


def on_cores(parcel: Parcel, jobs: Sequence[object], count: int) -> Iterator[tuple[int, object]]:
    waiting, deaths = deque(range(len(jobs))), Counter[int]()
    workers: list[_Worker] = []

    def occupy(worker: _Worker) -> None:
        if waiting:
            worker.give(index := waiting.popleft(), jobs[index], parcel)
        else:
            workers.remove(worker)
            worker.end()

    with tempfile.TemporaryDirectory(prefix="tanklab-", ignore_cleanup_errors=True) as folder:
        try:
            workers.extend(_Worker(folder) for _ in range(min(count, len(jobs))))
            for worker in list(workers):
                occupy(worker)
            while workers:
                ready = wait([worker.line for worker in workers])
                worker = next(each for each in workers if each.line in ready)
                index = worker.index
                # To the back, so that quick jobs on one worker cannot keep another waiting.
                workers.remove(worker)
                workers.append(worker)
                try:
                    result = worker.line.recv()
                except (EOFError, OSError):
                    worker.end()
                    result = Failure(f"its worker died with exit code {worker.process.exitcode}; check the memory")
                    worker = workers[-1] = _Worker(folder)
                    deaths[index] += 1
                    if deaths[index] < _TRIES:
                        worker.give(index, jobs[index], parcel)
                        continue
                occupy(worker)
                yield index, result
        finally:
            for worker in workers:
                worker.end()
