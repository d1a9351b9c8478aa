"""Running each measurement in a process of its own, and reading rates from training logs.

This process stays small and imports no torch: a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import platform
import signal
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
WARM_UP_STEPS = 5
PAGENERATOR = Path(sys.executable).with_name("pagenerator")

_SIDES = {
    "ours": (sys.executable, HERE / "our_side.py"),
    "eole": (HERE.parent / ".venv-eole" / "bin" / "python", HERE / "eole_side.py"),
}
# Left alone, glibc returns each step's logits to the kernel, and eole trains at half this speed.
_KEEP_MEMORY = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184"


class Run(NamedTuple):
    """What a finished command printed and cost."""

    out: str
    seconds: float
    megabytes: float


def run(*command: object, until: Path | None = None, **environment: str) -> Run:
    """Run a command, to its end or until it writes to the file `until`.

    Its stderr goes to `stderr.log` in the work folder.
    """
    WORK.mkdir(exist_ok=True)
    log = WORK / "stderr.log"
    with tempfile.TemporaryFile("w+") as out, log.open("a") as err:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=err, env=os.environ | environment
        )
        stopped = False
        while not (ended := os.wait4(child.pid, os.WNOHANG if until else 0))[0]:
            if stopped := bool(until and until.exists() and until.stat().st_size):
                os.kill(child.pid, signal.SIGKILL)
                until = None
            time.sleep(0.02)
        _, status, usage = ended
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode and not stopped:
            ending = "\n".join(log.read_text().splitlines()[-15:])
            sys.exit(f"{ending}\n\nFailed: {' '.join(map(str, command))}")
        out.seek(0)
        return Run(out.read(), seconds, megabytes(usage))


def job(side: str, name: str, **arguments: Any) -> dict[str, Any]:
    """The result of a function of `our_side.py` or `eole_side.py`, with its peak memory."""
    tuning = {"GLIBC_TUNABLES": _KEEP_MEMORY} if side == "eole" else {}
    done = run(*_SIDES[side], name, json.dumps(arguments, default=str), **tuning)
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


def cornell_parser(description: str | None) -> argparse.ArgumentParser:
    """A command line with the option that says where Cornell is."""
    folder = os.environ.get("PAGENERATOR_DATA")
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--cornell",
        type=Path,
        default=Path(folder or HERE.parents[1] / "shared" / "data") / "cornell.zip",
        help="the Cornell Movie-Dialogs Corpus (default: cornell.zip in $PAGENERATOR_DATA)",
    )
    return parser


def report(name: str, results: dict[str, Any], header: list[str], rows: list[list[str]]) -> None:
    """Print a Markdown table, and store the results as JSON with the machine that gave them."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in [header, ["-" * width for width in widths], *rows]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    path = WORK / f"{name}.json"
    path.write_text(json.dumps({"machine": machine()} | results, indent=2) + "\n")
    print(f"\n{machine()}. As JSON: {os.path.relpath(path)}")
