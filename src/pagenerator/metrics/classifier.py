"""Who said this? The classifier behind attribution."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pagenerator.metrics.counts import Counts
from pagenerator.metrics.statistics import Floats
from pagenerator.metrics.words import Encoded, Integers, Vocabulary, Words, words

Features = Callable[[str], Words]

# Chosen by the attribution of real validation replies.
DISCOUNT = 0.5
PRIOR_STRENGTH = 0.3

_SPEAKERS_AT_ONCE = 500  # Bounds the memory that counting takes.


def character_ngrams(chunk: str) -> list[str]:
    """The runs of one to four characters in a stretch between spaces, with its letter case."""
    padded = f" {chunk} "
    return [*chunk, *(padded[i : i + n] for n in (2, 3, 4) for i in range(len(padded) - n + 1))]


class SpeakerClassifier:
    """Naive Bayes with equal priors, each speaker smoothed toward the words of all speakers.

    A feature counts once in a reply, so repeating a catchword gains nothing. A speaker's
    log-probabilities are the shared ones, which cancel, plus a constant, plus a term that is zero
    for features that they never used. So only counts above zero are stored.
    """

    def __init__(
        self, replies: Sequence[str], speakers: ArrayLike, features: Features = words
    ) -> None:
        """Learn from `replies`, whose `speakers` are numbered from 0.

        `features` lists the features of one stretch of text between spaces.
        """
        self._features = features
        self._vocabulary = Vocabulary()
        chunks, spellings = self._parts(replies, self._vocabulary.learn)
        authors = _matrix(Encoded(np.asarray(speakers), np.ones(len(replies), np.int64))).T.tocsr()
        blocks = []
        for first in range(0, authors.shape[0], _SPEAKERS_AT_ONCE):
            block = authors[first : first + _SPEAKERS_AT_ONCE]
            blocks.append(block[:, block.indices] @ (chunks[block.indices] @ spellings))
        counts = sparse.vstack(blocks, format="csr")
        del blocks
        counts.sort_indices()
        totals, types = counts.sum(axis=1), np.diff(counts.indptr)
        shared = counts.sum(axis=0) / max(totals.sum(), 1)
        spare = PRIOR_STRENGTH * max(totals.mean(), 1) + DISCOUNT * types
        self._constants = np.log(spare / (spare + totals - DISCOUNT * types))
        keys = np.repeat(np.arange(len(types)) * len(shared), types)
        keys += counts.indices
        self._counts, self._spare, self._shared = Counts(keys, counts.data), spare, shared

    def scores(self, replies: Sequence[str], candidates: Integers) -> Floats:
        """The log-odds of each reply's (replies, k) candidate speakers, up to a constant a row."""
        chunks, spellings = self._parts(replies, self._vocabulary.encode)
        present = chunks @ spellings
        reply, feature = present.nonzero()
        scores = present.sum(axis=1)[:, None] * self._constants[candidates]
        for column, speakers in enumerate(candidates.T if len(reply) else ()):
            keys = speakers[reply] * len(self._shared) + feature
            own = np.maximum(self._counts[keys] - DISCOUNT, 0)
            gain = np.log1p(own / (self._spare[speakers[reply]] * self._shared[feature]))
            scores[:, column] += np.bincount(reply, gain, len(replies))
        return scores

    def _parts(
        self, texts: Sequence[str], encode: Callable[..., Encoded]
    ) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Which chunks each text has, and which known features each chunk has, as booleans."""
        chunks = Vocabulary()
        chunked = _matrix(chunks.learn(map(str.split, texts)))
        spelled = _matrix(encode(map(self._features, ["", *chunks])))
        return chunked.astype(bool), spelled.astype(bool)[:, 1:]


def credit(scores: Floats) -> Floats:
    """(replies, k): 1 for each row's highest score, shared equally in a tie."""
    highest = np.isclose(scores, scores.max(axis=1, keepdims=True), rtol=0, atol=1e-9)
    return highest / highest.sum(axis=1, keepdims=True)


def _matrix(rows: Encoded) -> sparse.csr_array:
    starts = np.concatenate([[0], rows.lengths.cumsum()]).astype(np.int32)
    shape = len(rows.lengths), rows.ids.max(initial=0) + 1
    ones = np.ones(len(rows.ids), np.int32)
    return sparse.csr_array((ones, rows.ids.astype(np.int32), starts), shape=shape)
