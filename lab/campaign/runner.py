"""Runs jobs on all cores or on Dask, with progress, and with the same results either way.

`work` is a module's function, or a `partial` of one that holds what all jobs share, such as a workspace and its model.
That part goes to each worker once. A job's result must depend on nothing else.
"""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, redirect_stdout
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from ...core.errors import LabError
from ..terminal import ProgressBar
from .cluster import on_cluster
from .cores import core_count, on_cores
from .parcel import Failure, Parcel, Result, attempt

Job = TypeVar("Job")


class Runner(NamedTuple):
    """On the Dask cluster at `scheduler`, or else on `workers` cores: by default all. One means this process."""

    workers: int | None = None
    scheduler: str | None = None

    def each(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[tuple[int, Result | Failure]]:
        """Each job's index and result, as it finishes. One that fails does not stop the others."""
        if not jobs:
            return
        with ProgressBar(len(jobs)) as bar, closing(self._results(work, jobs)) as results:
            for done, (index, result) in enumerate(results, 1):
                yield index, cast(Result | Failure, result)
                bar.update(done)

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
        """All results, in the order of the jobs. The first failure stops the rest."""
        results: dict[int, Result] = {}
        for index, result in self.each(work, jobs):
            if isinstance(result, Failure):
                raise LabError(result.reason)
            results[index] = result
        return [results[index] for index in range(len(jobs))]

    def _results(self, work: Callable[[Job], Any], jobs: Sequence[Job]) -> Generator[tuple[int, object], None, None]:
        count = min(self.workers or core_count(), len(jobs))
        if self.scheduler:
            yield from on_cluster(Parcel.of(work), jobs, self.scheduler)
        elif count > 1:
            yield from on_cores(Parcel.of(work), jobs, count)
        else:
            for index, job in enumerate(jobs):
                with redirect_stdout(sys.stderr):  # as in a worker
                    result = attempt(partial(work, job))
                yield index, result
