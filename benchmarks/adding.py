"""How much of what training teaches about a Cornell speaker `add-speaker` recovers.

One model is trained on everybody, and one without the replies of some speakers, who are then added
to it from the same replies. Both models are kept in the work folder.
"""

import shutil
from collections import Counter
from collections.abc import Sequence

import numpy as np
from corpora import write_pairs
from measure import cornell_parser, progress, report
from workload import WORK

import pagenerator
from pagenerator import Model, Prompt
from pagenerator.corpus import Corpus, Pair
from pagenerator.metrics.words import words

KEPT = WORK / "adding"
SPEAKERS, FEWEST_LINES, MOST_LINES = 100, 30, 120
RESAMPLES = 2000


def newcomers(corpus: Corpus) -> set[str]:
    """Among speakers with a chat's worth of training replies, those with most held-out ones."""
    lines = Counter(pair.speaker for pair in corpus.split("train"))
    held_out = Counter(pair.speaker for pair in corpus.pairs if pair.split != "train")
    fitting = [s for s, _ in held_out.most_common() if FEWEST_LINES <= lines[s] <= MOST_LINES]
    return set(fitting[:SPEAKERS])


def added(pairs: Sequence[Pair], lines: int) -> Model:
    """The model that lacks these pairs' speakers, once given their first `lines` replies."""
    seen, chosen = Counter[str](), []
    for pair in pairs:
        seen[pair.speaker] += 1
        if seen[pair.speaker] <= lines:
            chosen.append(pair)
    shutil.rmtree(KEPT / "added", ignore_errors=True)
    shutil.copytree(KEPT / "without", KEPT / "added")
    return pagenerator.add_speaker(KEPT / "added", write_pairs(KEPT / "new.jsonl", chosen))


def main() -> None:
    """Train what is missing, add the speakers, and score their held-out replies."""
    parser = cornell_parser(__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()

    KEPT.mkdir(parents=True, exist_ok=True)
    corpus = pagenerator.read_corpus([options.cornell])
    new = newcomers(corpus)
    others = write_pairs(KEPT / "others.jsonl", [p for p in corpus.pairs if p.speaker not in new])
    progress("Training with and without the new speakers.")
    everybody, without = (
        pagenerator.train(source, KEPT / name, preset="small", steps=options.steps, resume=True)
        for name, source in (("everybody", options.cornell), ("without", others))
    )
    taught, scored = (
        [pair for pair in corpus.split(split) if pair.speaker in new]
        for split in ("train", options.split)
    )
    owners = np.unique([pair.speaker for pair in scored], return_inverse=True)[1]

    def nats(model: Model, named: bool = True) -> np.ndarray:
        prompts = [Prompt(pair.query, pair.speaker if named else None) for pair in scored]
        return -np.bincount(owners, model.log_likelihood(prompts, [p.reply for p in scored]))

    results = {
        "Unknown speaker": nats(without, named=False),
        f"Added from {FEWEST_LINES} replies": nats(added(taught, FEWEST_LINES)),
        "Added from all their replies": nats(added(taught, MOST_LINES)),
        "Trained in": nats(everybody),
        "Trained in, but asked as unknown": nats(everybody, named=False),
    }
    lengths = np.bincount(owners, [len(words(pair.reply)) + 1 for pair in scored])
    draws = np.random.default_rng(0).integers(len(lengths), size=(RESAMPLES, len(lengths)))
    draws[0] = np.arange(len(lengths))  # the speakers as they are
    perplexities = {
        name: np.exp(each[draws].sum(1) / lengths[draws].sum(1)) for name, each in results.items()
    }
    unknown, trained = perplexities["Unknown speaker"], perplexities["Trained in"]
    rows = []
    for name, perplexity in perplexities.items():
        closed = (unknown - perplexity) / (unknown - trained)
        low, high = np.quantile(closed, [0.025, 0.975])
        rows.append([name, f"{perplexity[0]:.1f}", f"{closed[0]:.0%} ({low:.0%} to {high:.0%})"])
    print(f"{len(new)} speakers, {len(taught):,} training and {len(scored):,} scored replies.")
    report("adding", {"rows": rows}, ["Voice", "Perplexity", "Gap closed"], rows)


if __name__ == "__main__":
    main()
