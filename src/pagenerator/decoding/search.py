"""Choosing a reply token by token. The search knows nothing of a model but its step function."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pagenerator.model.tokenizer import END
from pagenerator.responder import Decoding

Ids = NDArray[np.int64]
Scores = NDArray[np.float32]


class Candidates(NamedTuple):
    """The best next tokens of each hypothesis, in any order; both are (batch, width, count).

    A forbidden token scores minus infinity.
    """

    scores: Scores
    tokens: Ids


class Step(Protocol):
    """The next tokens of each prompt's hypotheses: one at first, then as `reorder` sets them."""

    def __call__(self, history: Ids, count: int) -> Candidates:
        """At least `count` candidates, if there are as many, after (batch, width, time) tokens."""

    def keep(self, rows: Ids) -> None:
        """Go on with only these prompts."""

    def reorder(self, parents: Ids) -> None:
        """Go on with copies of each prompt's hypotheses at (batch, new width) `parents`."""


def nucleus(scores: Scores, draws: Scores, decoding: Decoding) -> Ids:
    """Sample a column of each row of (batch, count) scores, given (batch,) uniform draws."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, : decoding.top_k]
    ranked = np.take_along_axis(scores, order, axis=1).astype(np.float64)
    mass = np.exp((ranked - ranked[:, :1]) / decoding.temperature).cumsum(axis=1)
    rows = np.arange(len(scores))
    last = (mass < decoding.top_p * mass[:, -1:]).sum(axis=1)
    return order[rows, (mass < (draws * mass[rows, last])[:, None]).sum(axis=1)]


def single_search(
    step: Step,
    batch: int,
    max_tokens: int,
    count: int = 1,
    choose: Callable[[Scores, Ids, int], Ids] = lambda scores, rows, time: scores.argmax(axis=1),
) -> list[list[int]]:
    """One reply for each prompt, without `END`; greedy unless `choose` is given.

    Args:
        count: How many candidates `choose` wants.
        choose: Picks a column of (live, count) scores, given the live prompts and the time.
    """
    replies = np.full((batch, max_tokens), END)
    live = np.arange(batch)
    for time in range(max_tokens):
        scores, tokens = step(replies[live, None, :time], count)
        chosen = tokens[np.arange(len(live)), 0, choose(scores[:, 0], live, time)]
        replies[live, time] = chosen
        going = np.flatnonzero(chosen != END)
        if len(going) == 0:
            break
        if len(going) < len(live):
            live = live[going]
            step.keep(going)
    return [reply[reply != END].tolist() for reply in replies]


def beam_search(
    step: Step, batch: int, max_tokens: int, width: int, count: int = 1
) -> list[list[list[int]]]:
    """For each prompt, the `count` replies of highest total log-probability found, best first.

    The step's scores must be log-probabilities. They only lower a total, so a prompt is done as
    soon as no live hypothesis is ahead of its last finished one.
    """
    best = np.full((batch, count, max_tokens), END)
    best_totals = np.full((batch, count), -np.inf)
    live = np.arange(batch)
    beams, totals = np.full((batch, 1, max_tokens), END), np.zeros((batch, 1))

    def finish(replies: Ids, reply_totals: NDArray[np.float64]) -> None:
        pooled = np.concatenate([best_totals[live], reply_totals], axis=1)
        order = np.arange(len(live))[:, None], np.argsort(-pooled, axis=1, kind="stable")[:, :count]
        best_totals[live] = pooled[order]
        best[live] = np.concatenate([best[live], replies], axis=1)[order]

    for time in range(max_tokens):
        scores, tokens = step(beams[:, :, :time], width + 1)
        extended = totals[:, :, None] + scores
        finish(beams, np.where(tokens == END, extended, -np.inf).max(axis=2))

        extended = np.where(tokens == END, -np.inf, extended).reshape(len(live), -1)
        rows = np.arange(len(live))[:, None]
        chosen = np.argsort(-extended, axis=1, kind="stable")[:, :width]
        parents, columns = np.divmod(chosen, tokens.shape[2])
        beams, totals = beams[rows, parents], extended[rows, chosen]
        beams[:, :, time] = tokens[rows, parents, columns]
        step.reorder(parents)

        going = np.flatnonzero(totals[:, 0] > best_totals[live, -1])
        if len(going) == 0:
            break
        if len(going) < len(live):
            live, beams, totals = live[going], beams[going], totals[going]
            step.keep(going)
    else:
        finish(beams, totals)
    return [
        [reply[reply != END].tolist() for reply in replies[np.isfinite(reply_totals)]]
        for replies, reply_totals in zip(best, best_totals, strict=True)
    ]
