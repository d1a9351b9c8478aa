"""BLEU-1 (Papineni et al. 2002)."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pagenerator.metrics.statistics import Floats, Statistics, columns, share
from pagenerator.metrics.words import Words


def bleu1(replies: Sequence[Words], references: Sequence[Words]) -> Statistics:
    """Corpus-level clipped unigram precision times the brevity penalty, from 0 to 1."""
    matches = [
        (Counter(reply) & Counter(reference)).total()
        for reply, reference in zip(replies, references, strict=True)
    ]
    return Statistics(columns(matches, list(map(len, replies)), list(map(len, references))), _bleu)


def _bleu(matches: Floats, length: Floats, reference_length: Floats) -> Floats:
    brevity_penalty = np.exp(np.minimum(0, 1 - share(reference_length, length)))
    return brevity_penalty * share(matches, length)
