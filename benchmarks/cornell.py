"""The same Cornell pairs for both sides: a pair file for us, token ids as words for eole."""

import json
import shutil
from collections.abc import Sequence
from itertools import chain
from statistics import fmean
from typing import Any

from corpora import write_pairs
from workload import BATCH, DATA, VOCABULARY

from pagenerator.corpus import Pair, read_corpus
from pagenerator.metrics.words import words
from pagenerator.model.tokenizer import Tokenizer

LENGTHS = range(2, 26)


def prepare(source: str) -> dict[str, Any]:
    """Write the data, unless it is there already, and return the sizes of its splits."""
    sizes = DATA / "sizes.json"
    if not sizes.exists():
        shutil.rmtree(DATA, ignore_errors=True)
        DATA.mkdir(parents=True)
        pairs = _short_pairs(source)
        write_pairs(DATA / "pairs.jsonl", pairs)
        tokenizer = _tokenizer(pairs)  # as our training will learn it from that file
        # eole has four special tokens of its own, which replace our end token and last three.
        ids = range(1, len(tokenizer) - 3)
        (DATA / "vocabulary.txt").write_text("".join(f"{id_}\n" for id_ in ids))
        splits = {split: _write_ids(pairs, split, tokenizer) for split in ("train", "valid")}
        sizes.write_text(json.dumps(splits))
    return json.loads(sizes.read_text())


def _tokenizer(pairs: Sequence[Pair]) -> Tokenizer:
    texts = [text for p in pairs if p.split == "train" for text in (p.query, p.reply)]
    return Tokenizer.train(texts, size=VOCABULARY)


def _short_pairs(source: str) -> list[Pair]:
    pairs = read_corpus([source]).pairs
    tokenizer = _tokenizer(pairs)
    queries = tokenizer.encode([pair.query for pair in pairs])
    replies = tokenizer.encode([pair.reply for pair in pairs])
    return [
        pair
        for pair, query, reply in zip(pairs, queries, replies, strict=True)
        if len(query) in LENGTHS and len(reply) in LENGTHS
    ]


def _write_ids(pairs: Sequence[Pair], split: str, tokenizer: Tokenizer) -> dict[str, float]:
    pairs = [pair for pair in pairs if pair.split == split]
    lengths = {}
    for side in ("query", "reply"):
        rows = tokenizer.encode([getattr(pair, side) for pair in pairs])
        text = "".join(" ".join(map(str, ids)) + "\n" for ids in rows)
        (DATA / f"{split}.{side}").write_text(text)
        lengths[side] = fmean(map(len, rows))
    batches = [list(chain(*rows[start : start + BATCH])) for start in range(0, len(rows), BATCH)]
    # The end of a reply counts as a token and as a word, as in the perplexity metric.
    return {
        "pairs": len(pairs),
        "query_tokens": lengths["query"],
        "reply_tokens": lengths["reply"] + 1,
        "distinct_share": fmean(len(set(batch)) / len(batch) for batch in batches),
        "words": sum(len(words(pair.reply)) + 1 for pair in pairs),
    }
