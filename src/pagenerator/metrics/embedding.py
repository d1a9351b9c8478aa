"""Embedding Average, Extrema and Greedy (Liu et al. 2016): cosines over word vectors."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pagenerator.metrics.statistics import Floats, Statistics, mean, share
from pagenerator.metrics.words import Words

Similarity = Callable[[Floats, Floats], float]


def average(reply: Floats, reference: Floats) -> float:
    """The cosine of the mean vectors. Like its siblings, it takes two (words, size) arrays."""
    return _cosine(reply.sum(axis=0), reference.sum(axis=0))


def extrema(reply: Floats, reference: Floats) -> float:
    """The cosine of the vectors that keep each dimension's value furthest from zero."""
    return _cosine(_extremes(reply), _extremes(reference))


def greedy(reply: Floats, reference: Floats) -> float:
    """The mean cosine of each word with its closest on the other side, in both directions."""
    cosines = _unit_rows(reply) @ _unit_rows(reference).T
    return float(cosines.max(axis=0).mean() + cosines.max(axis=1).mean()) / 2


def embedding_score(
    similarity: Similarity,
    replies: Sequence[Words],
    references: Sequence[Words],
    vectors: Mapping[str, Floats],
) -> Statistics:
    """The mean similarity. Words without a vector are dropped; a side left empty scores 0."""
    scores = []
    for pair in zip(replies, references, strict=True):
        reply, reference = ([vectors[word] for word in text if word in vectors] for text in pair)
        both = reply and reference
        scores.append(similarity(np.array(reply), np.array(reference)) if both else 0.0)
    return mean(scores)


def coverage(texts: Sequence[Words], vectors: Mapping[str, Floats]) -> Statistics:
    """The share of the words that have a vector."""
    covered = [sum(word in vectors for word in text) / max(len(text), 1) for text in texts]
    return mean(covered, list(map(len, texts)))


def _cosine(first: Floats, second: Floats) -> float:
    norms = (first @ first) * (second @ second)
    return float(first @ second / norms**0.5) if norms else 0.0


def _extremes(vectors: Floats) -> Floats:
    highest, lowest = vectors.max(axis=0), vectors.min(axis=0)
    return np.where(highest > -lowest, highest, lowest)


def _unit_rows(vectors: Floats) -> Floats:
    return share(vectors, np.linalg.norm(vectors, axis=1, keepdims=True))
