"""Metrics of log-probabilities: perplexity, and the paper's uRank."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pagenerator.metrics.statistics import Floats, Statistics, columns, mean, share
from pagenerator.metrics.words import Words


def perplexity(log_likelihoods: ArrayLike, replies: Sequence[Words]) -> Statistics:
    """Per-word perplexity, pooled over replies. The end of a reply counts as a word."""
    return Statistics(columns(log_likelihoods, _lengths(replies)), _perplexity)


def mean_perplexity(log_likelihoods: ArrayLike, replies: Sequence[Words]) -> Statistics:
    """The mean of each reply's own perplexity."""
    return mean(_perplexity(np.asarray(log_likelihoods), _lengths(replies)))


def rank(real: float, candidates: Sequence[float]) -> int:
    """How many candidates have a higher log-probability than the real reply."""
    return sum(candidate > real for candidate in candidates)


def urank(ranks: ArrayLike, reference_ranks: ArrayLike) -> Statistics:
    """How often a model ranks the real reply strictly better than the reference model does.

    `ranks` is (rounds, examples), and `reference_ranks` is (examples,).
    """
    return mean(np.less(ranks, reference_ranks).mean(axis=0))


def _lengths(replies: Sequence[Words]) -> Floats:
    return np.array([len(reply) + 1.0 for reply in replies])


def _perplexity(log_likelihood: Floats, length: Floats) -> Floats:
    return np.exp(-share(log_likelihood, length))
