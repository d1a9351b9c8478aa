"""Distinct-n (Li et al. 2016), across all replies and within groups of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from pagenerator.metrics.statistics import Statistics, columns, mean, share
from pagenerator.metrics.words import Words


def distinct(replies: Sequence[Words], n: int, speakers: Sequence[object] = ()) -> Statistics:
    """Distinct n-grams over n-grams, across all the replies or, given `speakers`, each one's.

    The uses of an n-gram share its one credit equally, which makes the count a sum over replies.
    Resampling the replies themselves would repeat them, and so lower every resample.
    """
    ngrams = [
        [(speaker, ngram) for ngram in _ngrams(reply, n)]
        for reply, speaker in zip(replies, speakers or [None] * len(replies), strict=True)
    ]
    uses = Counter(chain.from_iterable(ngrams))
    credits = [sum(1 / uses[ngram] for ngram in reply) for reply in ngrams]
    return Statistics(columns(credits, list(map(len, ngrams))), share)


def udistinct(groups: Iterable[Sequence[Words]], n: int) -> Statistics:
    """The mean over groups of Distinct-n within the group. A group without n-grams scores 0."""
    pooled = ([ngram for reply in group for ngram in _ngrams(reply, n)] for group in groups)
    return mean([len(set(ngrams)) / max(len(ngrams), 1) for ngrams in pooled])


def _ngrams(reply: Words, n: int) -> list[tuple[str, ...]]:
    return list(zip(*(reply[start:] for start in range(n)), strict=False))
