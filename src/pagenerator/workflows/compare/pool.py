"""Runs jobs in single-threaded processes, which for small networks beats sharing the cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, NamedTuple

from pagenerator.errors import InputError
from pagenerator.workflows.compare.work import Work

_SECONDS_TO_SAVE = 20

_work: Work


class Job(NamedTuple):
    """A call of one of `Work`'s methods, which waits until the jobs named in `after` are done."""

    name: str
    method: Callable[..., Any]
    arguments: tuple[Any, ...]
    after: Sequence[str] = ()


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(
    work: Work, jobs: Sequence[Job], workers: int, on_start: Callable[[Job], None]
) -> Iterator[tuple[Job, Any]]:
    """Each job with its result, as it ends. Earlier jobs start first."""
    if not jobs:
        return
    waiting, running = list(jobs), dict[Future[Any], Job]()
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(workers, len(jobs)), context, _start_worker, (work,))
    try:
        while waiting or running:
            unfinished = {job.name for job in (*waiting, *running.values())}
            ready = [job for job in waiting if unfinished.isdisjoint(job.after)]
            for job in ready[: workers - len(running)]:
                waiting.remove(job)
                on_start(job)
                running[pool.submit(_do, job)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    except BrokenProcessPool:
        raise InputError(
            "A worker process died. If memory ran out, run the same command with fewer --workers; "
            'in a script, call compare() under `if __name__ == "__main__":`. Finished work is kept.'
        ) from None
    except KeyboardInterrupt:
        wait(running, _SECONDS_TO_SAVE)  # Ctrl-C reached the workers too, and they are saving.
        raise
    finally:
        for process in set(multiprocessing.active_children()) - others if running else ():
            process.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Work) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.update(OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1")
    import torch
    from threadpoolctl import threadpool_limits

    torch.set_num_threads(1)
    threadpool_limits(1)


def _end_with_parent() -> None:
    """After a kill of the parent, a worker that went on would collide with the next attempt."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(job: Job) -> Any:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return job.method(_work, *job.arguments)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # An idle worker would print a traceback.
