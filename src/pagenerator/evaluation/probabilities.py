"""Asks models for the probabilities of given replies, as uRank and perplexity need."""

import logging
import math
from collections.abc import Iterable, Sequence
from functools import cached_property

from pagenerator.errors import InputError
from pagenerator.evaluation.examples import Examples, Unmeasurable
from pagenerator.metrics.likelihood import rank, urank
from pagenerator.metrics.shuffling import derangement
from pagenerator.metrics.statistics import Statistics
from pagenerator.responder import LanguageModel, Prompt, Proposer, Scorer

logger = logging.getLogger(__name__)

CANDIDATES = 10
ROUNDS = 10
CONTROL_ROUNDS = 2  # A mean over rounds: fewer of them widen its interval, and do not move it.
NOT_FINITE = "the model gives some reply no finite log-probability"
_FIRST_ROUND = 10

Voices = Sequence[str | None]


class Probabilities:
    """Scores the real replies of some examples. uRank needs `reference`, a trained s2sa."""

    def __init__(self, examples: Examples, reference: object = None) -> None:
        if reference is not None:
            check_reference(reference, "--reference")
        self._examples = examples
        self._reference = reference
        self._candidates: list[list[str]] = []
        self._reference_ranks: list[int] = []

    @cached_property
    def wrong(self) -> list[str]:
        """Another of the examples' speakers for each example; empty if there is only one."""
        own = [pair.speaker for pair in self._examples.pairs]
        everyone = list(dict.fromkeys(own))
        if len(everyone) < 2:
            return []
        others = [own[i] for i in derangement(own, self._examples.random("speakers"))]
        return [
            other if other != speaker else everyone[everyone.index(speaker) - 1]
            for speaker, other in zip(own, others, strict=True)
        ]

    def likelihoods(self, model: LanguageModel, speakers: Voices) -> list[float]:
        """The log-likelihood of each real reply, were it said by these speakers."""
        replies = [pair.reply for pair in self._examples.pairs]
        return _checked(model.log_likelihood(self._prompts(speakers), replies), len(replies))

    def prepare_reference(self) -> None:
        """Have the reference list its replies to each query, and rank the real one among them."""
        reference = self._reference
        if not isinstance(reference, Proposer) or not isinstance(reference, Scorer):
            raise Unmeasurable("give --reference a trained s2sa model")
        if self._reference_ranks:
            return
        logger.info("Listing the reference model's %d best replies to each query", CANDIDATES)
        pairs = self._examples.pairs
        speakers = [pair.speaker for pair in pairs]
        beams = reference.candidates(self._prompts(speakers), CANDIDATES)
        self._candidates = [
            [pair.reply, *(reply for reply in beam if reply != pair.reply)]
            for pair, beam in zip(pairs, beams, strict=True)
        ]
        self._reference_ranks = self._ranks(reference, speakers, 0)

    def urank(self, model: Scorer, speakers: Voices, rounds: int) -> tuple[Statistics, str]:
        """uRank with these speakers, and its settings. Only a latent model takes many rounds."""
        self.prepare_reference()
        ranks = [self._ranks(model, speakers, n) for n in range(rounds if model.latent else 1)]
        return urank(ranks, self._reference_ranks), f"n:{CANDIDATES}|rounds:{len(ranks)}"

    def _ranks(self, model: Scorer, speakers: Voices, round_: int) -> list[int]:
        scores = model.score(self._prompts(speakers, _FIRST_ROUND + round_), self._candidates)
        pairs = zip(scores, self._candidates, strict=True)
        checked = (_checked(row, len(candidates)) for row, candidates in pairs)
        return [rank(real, others) for real, *others in checked]

    def _prompts(self, speakers: Voices, repeat: int = 0) -> list[Prompt]:
        return [
            self._examples.prompt(position, repeat=repeat)._replace(speaker=speaker)
            for position, speaker in zip(self._examples.scored, speakers, strict=True)
        ]


def _checked(logs: Iterable[float], count: int) -> list[float]:
    """A model's log-probabilities. A NaN would lose every comparison, and so win every rank."""
    values = list(map(float, logs))
    if len(values) != count:
        raise InputError(f"A model gave {len(values):,} log-probabilities for {count:,} replies.")
    if not all(value < math.inf for value in values):
        raise Unmeasurable(NOT_FINITE)
    return values


def check_reference(model: object, option: str) -> None:
    """Refuse a model that cannot stand for "no persona" in uRank."""
    variant = getattr(getattr(model, "variant", None), "name", "s2sa")
    able = isinstance(model, Proposer) and isinstance(model, Scorer) and not model.latent
    if variant != "s2sa" or not able:
        raise InputError(
            f"{option} must be an s2sa: a model that lists and scores replies, with no speaker "
            "and no latent variable. Train one with `pagenerator train --model s2sa`."
        )
