"""Time us and eole, in turns, at the paper's size on the same Cornell token sequences."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

import arithmetic
from measure import (
    PAGENERATOR,
    cornell_parser,
    job,
    pairs_per_second,
    progress,
    report,
    run,
    verdict,
)
from workload import SEARCHES, VOCABULARY, WORK

STEPS = 30
SHORTLIST = 8192  # our COMMON_TOKENS, whose module would bring torch into this process
PEERS = ("eole", "eole_tuned")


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
        self.rows, self.peers = options.rows, () if options.ours_only else PEERS
        self.sizes = job("ours", "prepare", source=options.cornell)
        self.peaks = job("ours", "peaks")["peaks"]
        self.precision = "bf16" if "bf16" in self.peaks and not options.fp32 else "fp32"
        self._trained: set[str] = set()

    def training(self, seed: int) -> Iterator[Sample]:
        """Pairs a second. eole has no latent model, so its s2sa stands against both of ours."""
        rows = [row for row in TRAININGS if row in self.rows]
        lengths = self.sizes["train"]["query_tokens"], self.sizes["train"]["reply_tokens"]
        for name in [*self.peers, *rows] if rows else []:
            result = self._train(name, STEPS, seed)
            rate = pairs_per_second(result["log"], lengths[1])
            outputs = result.get("sampled_tokens") or VOCABULARY
            distinct = self._distinct(name not in PEERS and self.precision == "fp32")
            operations = arithmetic.training(*lengths, outputs, distinct, latent=name == "fast")
            share = rate * operations / self.peaks[self.precision]
            sample = {"rate": rate, "megabytes": result["megabytes"], "share_of_peak": share}
            if name in PEERS:
                yield from ((row, name, sample) for row in rows)
            else:
                yield name, "ours", sample

    def replying(self) -> Iterator[Sample]:
        """Replies a second of s2sa."""
        searches = [name for name in SEARCHES if name in self.rows]
        query_tokens = self.sizes["valid"]["query_tokens"]
        for side in [*self.peers, "ours"] if searches else []:
            if side == "ours":
                network, output = "fp32", "int8"
                options = {"model": self._model("exact")}
            else:
                network = output = "int8" if side == "eole_tuned" else self.precision
                options = {"model": self._model("eole"), "precision": network}
            results = job(side, "reply", searches=searches, **options)
            outputs = SHORTLIST if side == "ours" else VOCABULARY
            for name in searches:
                in_network, in_output = arithmetic.replying(
                    query_tokens, SEARCHES[name].beams, outputs, self._distinct(side == "ours")
                )
                at_peak = in_network / self.peaks[network] + in_output / self.peaks[output]
                yield name, side, results[name] | {"share_of_peak": results[name]["rate"] * at_peak}

    def waiting(self) -> Iterator[Sample]:
        """The waits that have a limit of their own."""
        if "default" in self.rows:
            results = job("ours", "reply", model=self._model("default"), searches=["single"])
            yield "default", "ours", results["single"]
        for _ in range(5 * ("help" in self.rows)):
            done = run(PAGENERATOR, "--help")
            yield "help", "ours", {"rate": 1 / done.seconds, "megabytes": done.megabytes}

    def _distinct(self, skips_repeats: bool) -> float:
        return self.sizes["train"]["distinct_share"] if skips_repeats else 1

    def _train(self, name: str, steps: int, seed: int) -> dict[str, Any]:
        self._trained.add(name)
        common = {"out": WORK / name, "steps": steps, "seed": seed, "precision": self.precision}
        if name in PEERS:
            return job(name, "train", **common)
        chosen = {"preset": "paper", **TRAININGS[name]} if name in TRAININGS else {}
        return job("ours", "train", log_every=1, **common, **chosen)

    def _model(self, name: str) -> str:
        """A model's folder. Replies have a forced length, so it need not have learned anything."""
        if name not in self._trained:
            self._train(name, steps=2, seed=1)
        return str(WORK / name)


def summary(row: Row, samples: dict[str, list[dict[str, float]]]) -> dict[str, Any]:
    """Each side's medians, our ratio to each peer, and whether each target is met."""
    sides = {
        side: {key: median(one[key] for one in runs) for key in runs[0]}
        | {"rates": [one["rate"] for one in runs]}
        for side, runs in samples.items()
    }
    ratios = {side: sides["ours"]["rate"] / sides[side]["rate"] for side in sides if side != "ours"}
    met = {side: ratio >= row.target for side, ratio in ratios.items()}
    if not row.against_eole:
        met["limit"] = 1000 / sides["ours"]["rate"] < row.target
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
    target += " " + ", ".join(map(verdict, result["met"].values()))
    if name in TRAININGS:
        small = result["ours"]["megabytes"] < MOST_TRAINING_MEGABYTES
        target = f"{target.strip()}; {MOST_TRAINING_MEGABYTES:,} MB {verdict(small)}"
    ratios = ", ".join(f"{ratio:.1f}x" for ratio in result["ratios"].values())
    return [result["title"], *map(figure, ("ours", *PEERS)), ratios, target]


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
    print(f"eole: its own fastest settings, in {bench.precision}, which is also what we train in.")
    print("eole, tuned: also an allocator that keeps its memory, and int8 replies, by our doing.\n")
    header = ["Work", "pagenerator", "eole", "eole, tuned", "Ratios", "Target"]
    results = {"precision": bench.precision, "peaks": bench.peaks, "rows": rows}
    report("speed", results, header, [cells(name, result) for name, result in rows.items()])


if __name__ == "__main__":
    main()
