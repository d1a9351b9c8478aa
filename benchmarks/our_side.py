"""Our side of each measurement, through the same loop and search that users get.

Usage: our_side.py JOB JSON_ARGUMENTS. The result is the last line of stdout, as JSON.
"""

import json
import math
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cornell import prepare
from workload import DATA, REPLY_TOKENS, SEARCHES, Search, batched, serve, time_replies

import pagenerator
from pagenerator.corpus import Pair, read_corpus
from pagenerator.model.devices import uses_bf16
from pagenerator.model.kernels import FrozenLinear, half_linear, rough_linear
from pagenerator.model.settings import Settings
from pagenerator.responder import Decoding, Prompt, Responder
from pagenerator.speakers import Speakers
from pagenerator.workflows.training import train_on


def train(out: str, source: str = str(DATA / "pairs.jsonl"), **chosen: Any) -> dict[str, Any]:
    """Train with these settings, and return the log's lines of steps."""
    settings = Settings.create(**chosen)
    start = time.perf_counter()
    train_on(read_corpus([source]), Path(out), settings, overwrite=True)
    seconds = time.perf_counter() - start
    lines = map(json.loads, Path(out, "log.jsonl").read_text().splitlines())
    log = [line for line in lines if "pairs" in line]
    return {"log": log, "seconds": seconds, "sampled_tokens": settings.sampled_tokens}


def first_step(out: str, source: str) -> None:
    """Start to train the default model, and exit after one step."""
    pagenerator.train(source, out, overwrite=True, watch=lambda _: sys.exit())


def reply(model: str, searches: list[str]) -> dict[str, Any]:
    """Time a model on each of these searches."""
    loaded = pagenerator.load(model)
    prompts, _ = _held_out(loaded.speakers)
    return {
        name: time_replies(_answerer(loaded, search), batched(prompts, search))
        for name, search in SEARCHES.items()
        if name in searches
    }


def reply_as_each(model: str, query: str) -> dict[str, float]:
    """Time single replies to one query, by a hundred or so of a model's speakers."""
    loaded = pagenerator.load(model)
    speakers = list(loaded.speakers)[:: 1 + len(loaded.speakers) // 100]
    batches = [[Prompt(query, speaker.id)] for speaker in speakers]
    return time_replies(_answerer(loaded, SEARCHES["single"]), batches)


def _answerer(model: Responder, search: Search) -> Callable[[list[Prompt]], list[str]]:
    decoding = Decoding(
        search=None if search.beams == 1 else "beam",  # s2sa's own search is greedy
        beams=search.beams,
        min_tokens=REPLY_TOKENS,
        max_tokens=REPLY_TOKENS,
    )
    return partial(model.respond, decoding=decoding)


def held_out_loss(model: str) -> dict[str, float]:
    """The summed negative log-likelihood of the held-out replies, under the exact softmax."""
    loaded = pagenerator.load(model)
    return {"nll": -math.fsum(loaded.log_likelihood(*_held_out(loaded.speakers)))}


def _held_out(speakers: Speakers) -> tuple[list[Prompt], list[str]]:
    with (DATA / "pairs.jsonl").open() as lines:
        pairs = [pair for line in lines if (pair := Pair(**json.loads(line))).split == "valid"]
    known = {speaker.id for speaker in speakers}
    prompts = [
        Prompt(pair.query, pair.speaker if pair.speaker in known else None, seed)
        for seed, pair in enumerate(pairs)
    ]
    return prompts, [pair.reply for pair in pairs]


def peaks(size: int = 2048) -> dict[str, Any]:
    """Operations a second of the fastest library on a large product, in each native precision."""
    a, b = torch.randn(2, size, size)
    products = {
        "fp32": [
            partial(torch.mm, a, b),
            partial(FrozenLinear(b), a),
            partial(half_linear(b), a),
            partial(np.dot, a, b),
        ],
        "int8": [partial(torch._int_mm, a.char(), b.char()), partial(rough_linear(b, b[0]), a)],
    }
    if uses_bf16("auto", torch.device("cpu")):
        products["bf16"] = [partial(torch.mm, a.bfloat16(), b.bfloat16().T)]
    seconds = {
        precision: min(min(timeit.repeat(call, number=1, repeat=8)) for call in calls)
        for precision, calls in sorted(products.items(), key=lambda item: item[0] == "fp32")
    }  # NumPy goes last, as its idle threads spin
    return {"peaks": {precision: 2 * size**3 / best for precision, best in seconds.items()}}


if __name__ == "__main__":
    serve(prepare, train, first_step, reply, reply_as_each, held_out_loss, peaks)
