"""Who said this? The classifier behind attribution."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pagenerator.metrics.statistics import Floats
from pagenerator.metrics.words import Encoded, Integers, Vocabulary, Words, words

Features = Callable[[str], Words]

# Chosen by the attribution of real validation replies.
DISCOUNT = 0.5
PRIOR_STRENGTH = 0.3


def character_ngrams(chunk: str) -> list[str]:
    """The runs of one to four characters in a stretch between spaces, with its letter case."""
    padded = f" {chunk} "
    return [*chunk, *(padded[i : i + n] for n in (2, 3, 4) for i in range(len(padded) - n + 1))]


class SpeakerClassifier:
    """Naive Bayes with equal priors, each speaker smoothed toward the words of all speakers.

    A feature counts once in a reply, so repeating a catchword gains nothing. A speaker's
    log-probabilities are the shared ones, which cancel, plus a constant, plus a term that is zero
    for features that they never used. Only that term is stored, so the model stays sparse.
    """

    def __init__(
        self, replies: Sequence[str], speakers: ArrayLike, features: Features = words
    ) -> None:
        """Learn from `replies`, whose `speakers` are numbered from 0.

        `features` lists the features of one stretch of text between spaces.
        """
        self._features = features
        self._vocabulary = Vocabulary()
        authors = _matrix(Encoded(np.asarray(speakers), np.ones(len(replies), np.int64))).T.tocsr()
        counts = (authors @ self._presence(replies, self._vocabulary.learn)).astype(np.float64)
        counts.sort_indices()
        totals, types = counts.sum(axis=1), np.diff(counts.indptr)
        shared = counts.sum(axis=0) / max(totals.sum(), 1)
        spare = PRIOR_STRENGTH * max(totals.mean(), 1) + DISCOUNT * types
        self._constants = np.log(spare / (spare + totals - DISCOUNT * types))
        counts.data = np.log1p(
            (counts.data - DISCOUNT) / (np.repeat(spare, types) * shared[counts.indices])
        )
        self._weights = counts

    def scores(self, replies: Sequence[str], candidates: Integers) -> Floats:
        """The log-odds of each reply's (replies, k) candidate speakers, up to a constant a row."""
        present = self._presence(replies, self._vocabulary.encode)
        present.resize(len(replies), self._weights.shape[1])
        reply, feature = present.nonzero()
        scores = present.sum(axis=1)[:, None] * self._constants[candidates]
        if len(reply):
            for column, speakers in enumerate(candidates.T):
                weights = self._weights[speakers[reply], feature]
                scores[:, column] += np.bincount(reply, weights, len(replies))
        return scores

    def _presence(self, texts: Sequence[str], encode: Callable[..., Encoded]) -> sparse.csr_array:
        """(texts, known features): whether each is there."""
        chunks = Vocabulary()
        chunked = _matrix(chunks.learn(map(str.split, texts)))
        spelled = _matrix(encode(map(self._features, ["", *chunks])))
        return (chunked.astype(bool) @ spelled.astype(bool))[:, 1:]


def credit(scores: Floats) -> Floats:
    """(replies, k): 1 for each row's highest score, shared equally in a tie."""
    highest = np.isclose(scores, scores.max(axis=1, keepdims=True), rtol=0, atol=1e-9)
    return highest / highest.sum(axis=1, keepdims=True)


def _matrix(rows: Encoded) -> sparse.csr_array:
    starts = np.concatenate([[0], rows.lengths.cumsum()])
    shape = len(rows.lengths), rows.ids.max(initial=0) + 1
    return sparse.csr_array((np.ones(len(rows.ids), np.int32), rows.ids, starts), shape=shape)
