"""Where a sweep's jobs run."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, wait
from contextlib import contextmanager
from typing import Any

import loky

from fpinn.core.control import Control
from fpinn.core.errors import InputError

ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "1"
)


@contextmanager
def _local(workers: int) -> Iterator[Executor]:
    pool = loky.ProcessPoolExecutor(workers, env=ONE_THREAD, initializer=_ignore_interrupts)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _ignore_interrupts() -> None:
    """Ctrl-C reaches the whole process group, but it is the caller that decides what to keep."""
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install fpinn with its [cluster] extra.") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: no Dask scheduler answers at {address} ({error}).") from None
    with client:
        yield client.get_executor(pure=False)


def outcomes(
    function: Callable[[Any], Any], jobs: Sequence[Any], workers: int | None, scheduler: str | None, control: Control
) -> Iterator[tuple[Any, Any]]:
    """Each job with its result, or with its exception, as it finishes."""
    if not jobs:
        return
    casualties = []
    with _cluster(scheduler) if scheduler else _local(min(workers or loky.cpu_count(), len(jobs))) as pool:
        pending = {pool.submit(function, job): job for job in jobs}
        while pending and not control.stopped():
            for future in wait(pending, timeout=0.2, return_when=FIRST_COMPLETED).done:
                job, error = pending.pop(future), future.exception()
                if isinstance(error, BrokenExecutor) and len(jobs) > 1:
                    casualties.append(job)
                else:
                    yield job, error or future.result()
    # A local worker that dies takes the whole pool with it. Halving what was left isolates the job to blame, if any.
    for half in (casualties[::2], casualties[1::2]):
        yield from outcomes(function, half if not control.stopped() else [], workers, scheduler, control)
