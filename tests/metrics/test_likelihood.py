"""Perplexity, uRank, and the bigram models behind uPPL."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagenerator.metrics.bigram import DISCOUNT, PRIOR_STRENGTH, UNIGRAM_WEIGHT, SpeakerBigrams
from pagenerator.metrics.likelihood import mean_perplexity, perplexity, rank, urank
from pagenerator.metrics.words import encode_words

corpora = st.lists(st.tuples(st.text("abcd", max_size=6), st.integers(0, 2)), min_size=1)


def fit(corpus):
    vocabulary, encoded = encode_words(" ".join(text) for text, _ in corpus)
    return vocabulary, SpeakerBigrams(vocabulary, encoded, [speaker for _, speaker in corpus])


@given(corpora)
def test_each_speakers_model_sums_to_one_after_every_word(corpus):
    vocabulary, model = fit(corpus)
    everything = np.arange(len(vocabulary) + 2)
    for speaker in {speaker for _, speaker in corpus}:
        for before in everything:
            same = np.ones_like(everything)
            probabilities = model.probability(speaker * same, before * same, everything)
            assert probabilities.min() > 0
            assert probabilities.sum() == pytest.approx(1)


@given(corpora, st.text("abcdz", max_size=5))
def test_bigrams_against_naive_twin(corpus, reply):
    speaker = corpus[0][1]
    shared = Counter(pair for text, _ in corpus for pair in pairwise(f"^{text}$"))
    own = Counter(pair for text, s in corpus if s == speaker for pair in pairwise(f"^{text}$"))
    size = len({word for _, word in shared}) + 1
    expected = 0
    for v, w in pairwise(f"^{reply}$"):
        p = (sum(word == w for _, word in shared) + 1) / (len(shared) + size)
        if after := [count for (before, _), count in shared.items() if before == v]:
            p = (max(shared[v, w] - DISCOUNT, 0) + DISCOUNT * len(after) * p) / sum(after)
        unigram = sum(count for (_, word), count in own.items() if word == w) / own.total()
        p = (1 - UNIGRAM_WEIGHT) * p + UNIGRAM_WEIGHT * unigram
        context = sum(count for (before, _), count in own.items() if before == v)
        expected += math.log((own[v, w] + PRIOR_STRENGTH * p) / (context + PRIOR_STRENGTH))
    assert fit(corpus)[1].log_likelihood([reply], [speaker]) == pytest.approx([expected])


def test_bigrams_by_hand():
    # After the one reply "a": the continuations of unseen, a and end are 1/5, 2/5 and 2/5.
    start = 0.94 * (0.2 + 0.8 * 2 / 5) + 0.06 / 2
    step = (1 + 1000 * start) / 1001
    assert fit([("a", 0)])[1].log_likelihood(["a"], [0]) == pytest.approx([2 * math.log(step)])


def test_perplexities_by_hand():
    logs, replies = [3 * math.log(1 / 2), math.log(1 / 32)], [["a", "b"], []]
    assert perplexity(logs, replies).value == pytest.approx(4)
    assert mean_perplexity(logs, replies).value == pytest.approx((2 + 32) / 2)


def test_urank_by_hand():
    assert rank(-2, [-1, -2, -3, -0.5]) == 2
    assert urank([[0, 2, 5], [1, 1, 5]], [1, 2, 0]).value == pytest.approx(2 / 6)
    assert urank([[1, 2, 0]], [1, 2, 0]).value == 0
