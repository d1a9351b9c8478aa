"""Held-out per-word perplexity on Cornell: a race with eole, or a check of the fast path."""

import json
import math
from typing import Any

from measure import cornell_parser, job, pairs_per_second, progress, report, verdict
from workload import BATCH, DATA, WORK

EOLE_MINUTES = 30
TARGET_RATIO = 10
TOLERANCE = 0.02


def eole_run(sizes: dict[str, Any]) -> dict[str, Any]:
    """eole's validations over the steps that it takes in 30 minutes. They are kept with the data.

    The budget is in steps, so that its rate can decay on time and validating costs it nothing.
    """
    kept = DATA / f"eole-{EOLE_MINUTES}-minutes.json"
    if not kept.exists():
        precision = "bf16" if "bf16" in job("ours", "peaks")["peaks"] else "fp32"
        options = {"out": WORK / "eole-long", "precision": precision, "for_quality": True}
        log = job("eole", "train", steps=90, **options)["log"]
        rate = pairs_per_second(log, sizes["train"]["reply_tokens"])
        steps = round(rate * EOLE_MINUTES * 60 / BATCH)
        progress(f"Training eole for {steps:,} steps, or {EOLE_MINUTES} minutes.")
        validations = job("eole", "train", steps=steps, **options)["validations"]
        facts = {"pairs_per_second": rate, "steps": steps, "precision": precision}
        kept.write_text(json.dumps(facts | {"validations": validations}))
    return json.loads(kept.read_text())


def our_run(sizes: dict[str, Any], **settings: Any) -> dict[str, float]:
    """Train once, and measure the perplexity."""
    progress(f"Training with {settings}.")
    trained = job("ours", "train", out=WORK / "quality", **settings)
    nll = job("ours", "held_out_loss", model=WORK / "quality")["nll"]
    return {"perplexity": math.exp(nll / sizes["valid"]["words"]), "seconds": trained["seconds"]}


def race(sizes: dict[str, Any], budgets: list[float]) -> None:
    """Train the default preset with growing budgets, until it reaches eole's best perplexity."""
    eole = eole_run(sizes)
    goal = math.exp(min(one["nll"] for one in eole["validations"]) / sizes["valid"]["words"])
    runs, rows = [], [["eole", f"{EOLE_MINUTES} min", "", f"{goal:.2f}", ""]]
    for minutes in budgets:
        ours = our_run(sizes, minutes=minutes)
        reached = ours["perplexity"] <= goal
        ratio = EOLE_MINUTES * 60 / ours["seconds"] if reached else None
        runs.append(ours | {"minutes": minutes, "ratio": ratio})
        outcome = f"{ratio:.1f}x (target {TARGET_RATIO}x)" if reached else "not reached"
        figures = f"{ours['seconds']:.0f} s", f"{ours['perplexity']:.2f}"
        rows.append(["pagenerator", f"{minutes:g} min", *figures, outcome])
        if reached:
            break
    header = ["Side", "Budget", "With set-up", "Perplexity", "Ratio, with our set-up"]
    report("race", {"eole": eole | {"perplexity": goal}, "ours": runs}, header, rows)


def softmax(sizes: dict[str, Any], steps: int) -> None:
    """Train the paper's model for equal steps on the exact path and on the default one."""
    settings = {"preset": "paper", "model": "pagenerator", "steps": steps}
    settings["learning_rate"] = 2e-3  # ten times the paper's, so that a short run learns much
    exact = our_run(sizes, **settings, sampled_tokens=0, precision="fp32")
    fast = our_run(sizes, **settings)
    excess = fast["perplexity"] / exact["perplexity"] - 1
    outcome = f"{excess:+.1%}, {TOLERANCE:.0%} {verdict(excess <= TOLERANCE)}"
    rows = [
        [name, f"{steps:,}", f"{one['seconds']:.0f} s", f"{one['perplexity']:.2f}", note]
        for name, one, note in (("Exact softmax, fp32", exact, ""), ("Default", fast, outcome))
    ]
    results = {"steps": steps, "exact": exact, "fast": fast, "excess": excess}
    report("softmax", results, ["Path", "Steps", "Time", "Perplexity", "Excess"], rows)


def main() -> None:
    """Run the chosen comparison."""
    parser = cornell_parser(__doc__)
    parser.add_argument("comparison", choices=["race", "softmax"])
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 2, 3, 5, 10, 15, 30])
    parser.add_argument("--steps", type=int, default=600)
    options = parser.parse_args()
    sizes = job("ours", "prepare", source=options.cornell)
    if options.comparison == "race":
        race(sizes, options.minutes)
    else:
        softmax(sizes, options.steps)


if __name__ == "__main__":
    main()
