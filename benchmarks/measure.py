"""Running each measurement in a process of its own, and reading rates from training logs.

This process stays small and imports no torch: a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from itertools import combinations, pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from workload import BATCH, WORK, megabytes

HERE = Path(__file__).resolve().parent
PUBLIC_DATA = Path(os.environ.get("PAGENERATOR_DATA") or HERE.parents[1] / "shared" / "data")
WARM_UP_STEPS = 5
PAGENERATOR = Path(sys.executable).with_name("pagenerator")

_EOLE = HERE.parent / ".venv-eole" / "bin" / "python", HERE / "eole_side.py"
# Left alone, glibc returns each step's logits to the kernel, which can halve eole's speed.
_KEEP_MEMORY = {"GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184"}
_SIDES = {
    "ours": ((sys.executable, HERE / "our_side.py"), {}),
    "eole": (_EOLE, {}),
    "eole_tuned": (_EOLE, _KEEP_MEMORY),
}


class Run(NamedTuple):
    """What a finished command printed and cost."""

    out: str
    seconds: float
    megabytes: float


def run(*command: object, **environment: str) -> Run:
    """Run a command. Its stderr goes to `stderr.log` in the work folder."""
    WORK.mkdir(exist_ok=True)
    log = WORK / "stderr.log"
    with tempfile.TemporaryFile("w+") as out, log.open("a") as err:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=err, env=os.environ | environment
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            ending = "\n".join(log.read_text().splitlines()[-15:])
            sys.exit(f"{ending}\n\nFailed: {' '.join(map(str, command))}")
        out.seek(0)
        return Run(out.read(), seconds, megabytes(usage))


def run_job(side: str, name: str, **arguments: Any) -> Run:
    """Run a function of `our_side.py` or `eole_side.py`."""
    command, environment = _SIDES[side]
    return run(*command, name, json.dumps(arguments, default=str), **environment)


def job(side: str, name: str, **arguments: Any) -> dict[str, Any]:
    """The result of such a function, with its peak memory."""
    done = run_job(side, name, **arguments)
    return json.loads(done.out.splitlines()[-1]) | {"megabytes": done.megabytes}


def pairs_per_second(log: list[dict[str, float]], reply_tokens: float) -> float:
    """The rate on replies of the corpus's mean length, from a line of running totals a step.

    Both sides batch by length, so the plain rate of a short run depends on the batches it drew.
    A Theil-Sen line through (tokens, seconds) does not, and ignores a step that was interrupted.
    """
    steps = [
        (after["tokens"] - before["tokens"], after["seconds"] - before["seconds"])
        for before, after in pairwise(log[WARM_UP_STEPS - 1 :])
    ]
    slope = median((y - v) / (x - u) for (x, y), (u, v) in combinations(steps, 2) if x != u)
    return BATCH / median(y + slope * (BATCH * reply_tokens - x) for x, y in steps)


def progress(message: str) -> None:
    """Say what is running."""
    print(message, file=sys.stderr, flush=True)


def machine() -> str:
    """The processor's name, and how many cores this process may use."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    cores = len(os.sched_getaffinity(0)) if lines else os.cpu_count()
    return f"{names[0] if names else platform.machine()}, {cores} cores"


def _others_seconds() -> tuple[float, float]:
    """The clock, and the processor time used so far by all but this process and its children."""
    stat = Path("/proc/stat")
    if not stat.exists():
        return time.perf_counter(), 0.0
    busy = sum(map(int, stat.read_text().split()[1:4])) / os.sysconf("SC_CLK_TCK")
    return time.perf_counter(), busy - sum(os.times()[:4])


_AT_START = _others_seconds()


def cornell_parser(description: str | None) -> argparse.ArgumentParser:
    """A command line with the option that says where Cornell is."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--cornell",
        type=Path,
        default=PUBLIC_DATA / "cornell.zip",
        help="the Cornell Movie-Dialogs Corpus (default: cornell.zip in $PAGENERATOR_DATA)",
    )
    return parser


def verdict(met: bool) -> str:
    """How a target stands in a table."""
    return "met" if met else "MISSED"


def report(name: str, results: dict[str, Any], header: list[str], rows: list[list[str]]) -> None:
    """Print a Markdown table, and store the results as JSON with the machine that gave them."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in [header, ["-" * width for width in widths], *rows]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    clock, others = (now - then for now, then in zip(_others_seconds(), _AT_START, strict=True))
    load = max(0.0, others / clock)
    if load > 0.1:  # torch's threads wait for each other, so one busy core slows it many times over
        print(f"\nDo not trust these times: other processes used {load:.0%} of a core.")
    path = WORK / f"{name}.json"
    path.write_text(
        json.dumps({"machine": machine(), "other_load": load} | results, indent=2) + "\n"
    )
    print(f"\n{machine()}. As JSON: {os.path.relpath(path)}")
