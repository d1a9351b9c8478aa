"""What both sides agree on. It needs only the standard library, as both environments import it."""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

WORK = Path(__file__).resolve().parent / "work"
DATA = WORK / "cornell"
VOCABULARY = 20_000
BATCH = 128
REPLY_TOKENS = 11


class Search(NamedTuple):
    """A way of replying, and how many calls of it to time."""

    batch: int
    beams: int
    calls: int


# In order of memory, so that a process's peak after each is that search's own.
SEARCHES = {"single": Search(1, 1, 41), "greedy": Search(64, 1, 11), "beam": Search(64, 10, 3)}


def megabytes(usage: resource.struct_rusage) -> float:
    """The peak resident memory of a process."""
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def batched(queries: list, search: Search) -> list[list]:
    """The first held-out queries, in whatever form a side takes them, batched by length."""
    lengths = [len(line.split()) for line in (DATA / "valid.query").read_text().splitlines()]
    order = sorted(range(search.batch * search.calls), key=lengths.__getitem__)
    chosen = [queries[number] for number in order]
    return [chosen[start : start + search.batch] for start in range(0, len(chosen), search.batch)]


def time_replies(answer: Callable[[list], object], batches: list[list]) -> dict[str, float]:
    """Replies a second in the median call, and this process's peak memory so far."""
    answer(batches[-1])  # to warm up
    rates = []
    for batch in batches:
        start = time.perf_counter()
        answer(batch)
        rates.append(len(batch) / (time.perf_counter() - start))
    return {"rate": median(rates), "megabytes": megabytes(resource.getrusage(resource.RUSAGE_SELF))}


def serve(*jobs: Callable[..., Any]) -> None:
    """Run the job that the command line names, and print its result as JSON."""
    name, arguments = sys.argv[1:]
    job = next(job for job in jobs if job.__name__ == name)
    print(json.dumps(job(**json.loads(arguments))))
