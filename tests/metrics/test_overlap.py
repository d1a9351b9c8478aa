"""BLEU-1, Distinct-n and the copy rate."""

import math
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import corpus_bleu
from sacrebleu.metrics import BLEU

from pagenerator.metrics.bleu import bleu1
from pagenerator.metrics.copies import LONGER, TrainingText, copy_rate
from pagenerator.metrics.distinct import distinct, udistinct
from pagenerator.metrics.words import encode_words

replies = st.lists(st.sampled_from("abcdef"), max_size=8)


@given(st.lists(st.tuples(replies, replies.filter(bool)), min_size=1, max_size=8))
def test_bleu1_agrees_with_sacrebleu_and_nltk(pairs):
    said, references = zip(*pairs, strict=True)
    value = bleu1(said, references).value
    sacre = BLEU(max_ngram_order=1, tokenize="none", smooth_method="none")
    texts = [[" ".join(text) for text in side] for side in (said, references)]
    assert value == pytest.approx(sacre.corpus_score(texts[0], [texts[1]]).score / 100)
    if all(said):  # NLTK counts an empty reply as one wrong word.
        with warnings.catch_warnings(action="ignore"):
            assert value == pytest.approx(corpus_bleu([[r] for r in references], said, (1,)))


def test_bleu1_by_hand():
    assert bleu1([list("aab")], [list("abcdef")]).value == pytest.approx(2 / 3 * math.exp(-1))
    assert bleu1([[]], [["a"]]).value == 0


def naive_distinct(texts, n):
    ngrams = [tuple(text[i : i + n]) for text in texts for i in range(len(text) - n + 1)]
    return len(set(ngrams)) / len(ngrams) if ngrams else 0


@given(st.lists(st.lists(replies, min_size=1, max_size=4), min_size=1), st.sampled_from([1, 2]))
def test_distinct_against_naive_twin(groups, n):
    assert distinct(groups[0], n).value == pytest.approx(naive_distinct(groups[0], n))
    expected = sum(naive_distinct(group, n) for group in groups) / len(groups)
    assert udistinct(groups, n).value == pytest.approx(expected)


def test_distinct_by_hand():
    said = [list("abab"), list("ab"), list("abc")]
    assert distinct(said, 1).value == pytest.approx(3 / 9)
    assert distinct(said, 2).value == pytest.approx(3 / 6)
    assert distinct(said, 2, ["Ana", "Ana", "Ben"]).value == pytest.approx((2 + 2) / 6)
    assert udistinct([said, [[], ["a"]]], 2).value == pytest.approx((3 / 6 + 0) / 2)


def test_copy_rate_by_hand():
    training = TrainingText(*encode_words(["a b c d e f g h i j", "k l m n"]))
    whole, inner, across, unseen, short = "abcdefghij", "bcdefghi", "fghijklm", "abcdefgz", "klmn"
    assert copy_rate([whole, inner, across, unseen, short], training).value == 2 / 4
    assert copy_rate([short, ""], training).value == 0


@given(st.lists(st.text("ab", max_size=40), max_size=8), st.text("ab", min_size=LONGER, max_size=9))
def test_copies_against_substring_search(texts, reply):
    training = TrainingText(*encode_words(map(" ".join, texts)))
    for sought in (reply, *(text[2:] for text in texts if len(text) >= LONGER + 2)):
        assert (sought in training) == any(sought in text for text in texts)
