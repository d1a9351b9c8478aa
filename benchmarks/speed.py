"""Time us and eole, in turns, at the paper's size on the same Cornell token sequences."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

import arithmetic
from measure import PAGENERATOR, cornell_parser, job, pairs_per_second, progress, report, run
from workload import SEARCHES, VOCABULARY, WORK

STEPS = 35


class Row(NamedTuple):
    """A line of the table. Its target is a ratio to eole, or else the most milliseconds."""

    title: str
    target: float
    against_eole: bool = True


ROWS = {
    "exact": Row("Train s2sa, exact softmax", 2),
    "fast": Row("Train pagenerator, default softmax", 4),
    "greedy": Row("Reply, greedy, batches of 64", 4),
    "beam": Row("Reply, beam 10, batches of 64", 3),
    "single": Row("One reply", 5),
    "default": Row("One reply of the default model", 10, against_eole=False),
    "help": Row("--help", 300, against_eole=False),
}
TRAININGS = {"exact": {"model": "s2sa", "sampled_tokens": 0}, "fast": {"model": "pagenerator"}}
MOST_TRAINING_MEGABYTES = 2000

Sample = tuple[str, str, dict[str, float]]  # row, side, and a rate, memory and share of the peak


class Bench:
    """One run's measurements. Each method yields samples, each job in a process of its own."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.rows, self.with_eole = options.rows, not options.ours_only
        self.sizes = job("ours", "prepare", source=options.cornell)
        self.peaks = job("ours", "peaks")["peaks"]
        self.precision = "bf16" if "bf16" in self.peaks and not options.fp32 else "fp32"
        self._trained: set[str] = set()

    def training(self, seed: int) -> Iterator[Sample]:
        """Pairs a second. eole has no latent model, so its s2sa stands against both of ours."""
        rows = [row for row in TRAININGS if row in self.rows]
        lengths = self.sizes["train"]["query_tokens"], self.sizes["train"]["reply_tokens"]
        for name in ["eole"] * (self.with_eole and bool(rows)) + rows:
            result = self._train(name, STEPS, seed)
            rate = pairs_per_second(result["log"], lengths[1])
            outputs = result.get("sampled_tokens") or VOCABULARY
            operations = arithmetic.training(*lengths, outputs, latent=name == "fast")
            share = rate * operations / self.peaks[self.precision]
            sample = {"rate": rate, "megabytes": result["megabytes"], "share_of_peak": share}
            if name == "eole":
                yield from ((row, "eole", sample) for row in rows)
            else:
                yield name, "ours", sample

    def replying(self) -> Iterator[Sample]:
        """Replies a second of s2sa, with the precisions of its network and its output layer."""
        searches = [name for name in SEARCHES if name in self.rows]
        sides = {"eole": [self.precision] * 2, "eole_int8": ["int8"] * 2} if self.with_eole else {}
        for side, precisions in (sides | {"ours": ["fp32", "int8"]}).items() if searches else ():
            if side == "ours":
                results = job("ours", "reply", model=self._model("exact"), searches=searches)
            else:
                model = self._model("eole")
                results = job(
                    "eole", "reply", model=model, searches=searches, precision=precisions[0]
                )
            for name in searches:
                parts = arithmetic.replying(
                    self.sizes["valid"]["query_tokens"], SEARCHES[name].beams
                )
                ideal = sum(part / self.peaks[p] for part, p in zip(parts, precisions, strict=True))
                yield name, side, results[name] | {"share_of_peak": results[name]["rate"] * ideal}

    def waiting(self) -> Iterator[Sample]:
        """The waits that have a limit of their own."""
        if "default" in self.rows:
            results = job("ours", "reply", model=self._model("default"), searches=["single"])
            yield "default", "ours", results["single"]
        for _ in range(5 * ("help" in self.rows)):
            done = run(PAGENERATOR, "--help")
            yield "help", "ours", {"rate": 1 / done.seconds, "megabytes": done.megabytes}

    def _train(self, name: str, steps: int, seed: int) -> dict[str, Any]:
        self._trained.add(name)
        common = {"out": WORK / name, "steps": steps, "seed": seed, "precision": self.precision}
        if name == "eole":
            return job("eole", "train", **common)
        chosen = {"preset": "paper", **TRAININGS[name]} if name in TRAININGS else {}
        return job("ours", "train", log_every=1, **common, **chosen)

    def _model(self, name: str) -> str:
        """A model's folder. Replies have a forced length, so it need not have learned anything."""
        if name not in self._trained:
            self._train(name, steps=2, seed=1)
        return str(WORK / name)


def summary(row: Row, samples: dict[str, list[dict[str, float]]]) -> dict[str, Any]:
    """Each side's medians, and our ratio to eole's faster setting."""
    sides = {
        side: {key: median(one[key] for one in runs) for key in runs[0]}
        | {"rates": [one["rate"] for one in runs]}
        for side, runs in samples.items()
    }
    ratios = {side: sides["ours"]["rate"] / sides[side]["rate"] for side in sides if side != "ours"}
    if row.against_eole:
        met = min(ratios.values()) >= row.target if ratios else None
    else:
        met = 1000 / sides["ours"]["rate"] < row.target
    return row._asdict() | sides | {"ratios": ratios, "met": met}


def cells(name: str, result: dict[str, Any]) -> list[str]:
    """A row's line of the table."""

    def figure(side: str) -> str:
        if side not in result:
            return ""
        rate, share = result[side]["rate"], result[side].get("share_of_peak")
        one_call = name in ("single", "default", "help")
        speed = f"{1000 / rate:.1f} ms" if one_call else f"{rate:,.0f}/s"
        memory = f"{result[side]['megabytes']:,.0f} MB"
        return f"{speed}, {memory}" + (f", {share:.0%}" if share else "")

    target = f"{result['target']}x" if result["against_eole"] else f"{result['target']} ms"
    target += {True: " met", False: " MISSED", None: ""}[result["met"]]
    if name in TRAININGS:
        small = result["ours"]["megabytes"] < MOST_TRAINING_MEGABYTES
        target += f", {MOST_TRAINING_MEGABYTES:,} MB {'met' if small else 'MISSED'}"
    ratios = ", ".join(f"{ratio:.1f}x" for ratio in result["ratios"].values())
    return [result["title"], *map(figure, ("ours", "eole", "eole_int8")), ratios, target]


def main() -> None:
    """Measure, round after round, then print the medians."""
    parser = cornell_parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ours-only", action="store_true", help="leave eole out")
    parser.add_argument("--fp32", action="store_true", help="act as if the processor lacked bf16")
    options = parser.parse_args()

    bench = Bench(options)
    samples: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for number in range(1, options.rounds + 1):
        for measurements in (bench.training(seed=number), bench.replying(), bench.waiting()):
            for name, side, sample in measurements:
                progress(f"Round {number}: {name}, {side}: {sample['rate']:,.1f}/s")
                samples[name][side].append(sample)

    rows = {name: summary(row, samples[name]) for name, row in ROWS.items() if name in samples}
    peaks = ", ".join(f"{name} {peak / 1e9:,.0f}" for name, peak in bench.peaks.items())
    print(f"Speed, peak memory, and share of the matrix-multiply peak ({peaks} Gop/s).")
    print(f"Training is in {bench.precision}. eole's int8 option is broken, so we apply it.\n")
    header = ["Work", "pagenerator", f"eole, {bench.precision}", "eole, int8", "Ratios", "Target"]
    results = {"precision": bench.precision, "peaks": bench.peaks, "rows": rows}
    report("speed", results, header, [cells(name, result) for name, result in rows.items()])


if __name__ == "__main__":
    main()
