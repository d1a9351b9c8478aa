"""Both backbones and two peers, trained on part of Friends and judged on its six main speakers.

A system is KIND-PAIRS, as in base-5000, where the kind is base, lstm, lora or prompt. Models and
replies are kept in the work folder, so a second run only adds to the first.
"""

import argparse
import json
import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from corpora import write_pairs
from fluency import fluency
from measure import PUBLIC_DATA, progress, report
from peers import Prompted, Tuned
from workload import WORK

import pagenerator
from pagenerator import Decoding, Prompt, Responder
from pagenerator.corpus import Corpus
from pagenerator.evaluation.examples import Examples

KEPT = WORK / "small-data"
MAIN_SPEAKERS = 6
VOICE = ["attribution", "attribution_chars", "speaker_distinct2"]
RELEVANCE = ["bleu1", "average", "extrema", "greedy", "length"]
RELEVANCE_QUERIES = 4  # times as many, since each needs one reply, not five


class System:
    """A Responder that is trained when first asked, and keeps its replies."""

    evaluation_decoding = Decoding()

    def __init__(self, name: str, corpus: Corpus, minutes: float) -> None:
        self.name, self._corpus, self._minutes = name, corpus, minutes

    @cached_property
    def responder(self) -> Responder:
        kind, size = self.name.split("-")
        scenes = sorted({pair.conversation for pair in self._corpus.split("train")})
        random.Random(0).shuffle(scenes)
        order = {scene: place for place, scene in enumerate(scenes)}
        pairs = sorted(self._corpus.split("train"), key=lambda p: order[p.conversation])[
            : int(size)
        ]
        progress(f"Making {self.name}.")
        if kind == "prompt":
            return Prompted(pairs)
        if kind == "lora":
            return Tuned(pairs, KEPT / self.name, self._minutes)
        held_out = [*self._corpus.split("valid")[: len(pairs) // 8], *self._corpus.split("test")]
        source = write_pairs(KEPT / f"{size}.jsonl", pairs + held_out)
        preset = {"base": "base", "lstm": "small"}[kind]
        return pagenerator.train(
            source, KEPT / self.name, preset=preset, minutes=self._minutes, resume=True
        )

    def respond(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[str]:
        path = KEPT / f"{self.name}.replies.json"
        known = {Prompt(*p): r for p, r in json.loads(path.read_text())} if path.exists() else {}
        if new := [prompt for prompt in prompts if prompt not in known]:
            known.update(zip(new, self.responder.respond(new, decoding), strict=True))
            path.write_text(json.dumps(list(known.items())))
        return [known[prompt] for prompt in prompts]


def main() -> None:
    """Train what is missing, then score every system on the same queries."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA, help="the corpora's folder")
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--queries", type=int, default=150)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()

    KEPT.mkdir(parents=True, exist_ok=True)
    corpus = pagenerator.read_corpus([options.data / "friends.csv.gz"])
    main_speakers = {speaker.id for speaker in list(corpus.speakers)[:MAIN_SPEAKERS]}
    pairs = [pair for pair in corpus.pairs if pair.speaker in main_speakers]
    judged = pagenerator.read_corpus([write_pairs(KEPT / "main.jsonl", pairs)])
    systems = [System(name, corpus, options.minutes) for name in options.systems]
    vectors, scores = options.data / "glove.6B.50d.top50k.txt.gz", {}
    limit = RELEVANCE_QUERIES * options.queries
    for name, metrics, most in (("voice", VOICE, options.queries), ("relevance", RELEVANCE, limit)):
        found = pagenerator.evaluate(
            systems, judged, vectors=vectors, metrics=metrics, split=options.split, limit=most
        )
        print(found)
        scores[name] = found.as_dict()

    examples = Examples(judged, options.split, limit)
    results = {"real replies": fluency([pair.reply for pair in examples.pairs])}
    for system in systems:
        results[system.name] = fluency(system.respond(examples.prompts, Decoding()))
    rows = [[name, f"{value:.1f}"] for name, value in results.items()]
    report("small-data", scores | {"fluency": results}, ["System", "Fluency"], rows)


if __name__ == "__main__":
    main()
