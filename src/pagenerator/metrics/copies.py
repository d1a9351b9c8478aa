"""The copy rate: how many longer replies stand word for word in the training data."""

from collections.abc import Sequence

import numpy as np

from pagenerator.metrics.statistics import Statistics, mean
from pagenerator.metrics.words import Encoded, Integers, Vocabulary, Words

LONGER = 8


class TrainingText:
    """Finds whether a run of at least `LONGER` words stands inside one training text."""

    def __init__(self, vocabulary: Vocabulary, texts: Encoded) -> None:
        self._vocabulary = vocabulary
        self._ids = np.insert(texts.ids, texts.lengths.cumsum(), -1)
        hashes = _window_hashes(self._ids)
        self._starts = hashes.argsort()
        self._hashes = hashes[self._starts]

    def __contains__(self, reply: Words) -> bool:
        ids = self._vocabulary.encode([reply]).ids
        hashes = _window_hashes(ids)
        firsts = self._hashes.searchsorted(hashes, "left")
        lasts = self._hashes.searchsorted(hashes, "right")
        rarest = (lasts - firsts).argmin()
        starts = self._starts[firsts[rarest] : lasts[rarest]] - rarest
        return any(np.array_equal(self._ids[start : start + len(ids)], ids) for start in starts)


def copy_rate(replies: Sequence[Words], training: TrainingText) -> Statistics:
    """The share of the longer replies that are copies, or 0 if there is no longer reply."""
    copied = [len(reply) >= LONGER and reply in training for reply in replies]
    return mean(copied, [len(reply) >= LONGER for reply in replies])


def _window_hashes(ids: Integers) -> Integers:
    hashes = np.zeros(max(len(ids) - LONGER + 1, 0), np.int64)
    for offset in range(LONGER):
        hashes *= 0x5851F42D4C957F2D  # Overflow is the modulus.
        hashes += ids[offset : offset + len(hashes)]
    return hashes
