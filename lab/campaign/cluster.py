"""Jobs on a Dask cluster, which runs a lost worker's jobs again by itself."""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...core.errors import LabError
from ..terminal import notice
from .parcel import Failure, Parcel, code_digest, pack, perform

_CONNECT_S = 10
_AHEAD = 3  # jobs under way for each thread, so that results never pile up on the cluster


def _kept(code: str, *rest: Any) -> Parcel:
    """A task, not scattered data, which would be lost with its worker."""
    return Parcel(code, *rest)


def _perform(parcel: Parcel, job: bytes) -> object:
    if parcel.code != code_digest():
        raise LabError("a Dask worker has another version of tanklab; install the same one on all, and restart them")
    return perform(parcel, job)


def on_cluster(parcel: Parcel, jobs: Sequence[object], scheduler: str) -> Iterator[tuple[int, object]]:
    if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d{1,5}", scheduler):
        raise LabError(f"{scheduler!r} is no scheduler's address; write it like tcp://127.0.0.1:8786")
    try:
        import distributed
    except ImportError as error:
        raise LabError("--scheduler needs Dask; in tanklab's folder, run: pip install '.[cluster]'") from error
    dask: Any = distributed
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = dask.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LabError(f"no Dask scheduler answers at {scheduler}; start one with `dask scheduler`") from error
    with client:
        if not client.nthreads():
            notice(f"Waiting for workers; start some with `dask worker {scheduler} --nworkers auto --nthreads 1`.")
        shared = client.submit(_kept, *parcel, pure=False)
        indices: dict[str, int] = {}
        finished, sent = dask.as_completed(loop=client.loop), 0
        try:
            while indices or sent < len(jobs):
                room = _AHEAD * max(sum(client.nthreads().values()), 1) - len(indices)
                for index in range(sent, sent := min(sent + max(room, 0), len(jobs))):
                    future = client.submit(_perform, shared, pack(jobs[index]), pure=False)
                    indices[future.key] = index
                    finished.add(future)
                future = next(finished)
                try:
                    result = future.result()
                except dask.KilledWorker:
                    result = Failure("every worker that tried it died; check their memory")
                future.release()
                yield indices.pop(future.key), result
        except (OSError, dask.CancelledError) as error:
            raise LabError(f"the Dask scheduler at {scheduler} was lost; start it, and run this again") from error
