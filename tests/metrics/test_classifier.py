import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagenerator.metrics.classifier import (
    DISCOUNT,
    PRIOR_STRENGTH,
    SpeakerClassifier,
    character_ngrams,
    credit,
)
from pagenerator.metrics.names import personal_names
from pagenerator.metrics.words import words

texts = st.text("abc .", max_size=12)


@given(st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=5), texts)
def test_against_dense_naive_bayes(rows, reply):
    counts = [Counter(w for row in rows for w in set(words(row[s]))) for s in range(3)]
    shared = sum(counts, Counter())
    expected = []
    for own in counts:
        prior = PRIOR_STRENGTH * max(shared.total() / 3, 1)
        spare = prior + DISCOUNT * len(own)
        p = {
            w: (max(own[w] - DISCOUNT, 0) + spare * n / shared.total()) / (own.total() + prior)
            for w, n in shared.items()
        }
        assert not p or sum(p.values()) == pytest.approx(1)
        expected.append(sum(math.log(p[w]) for w in set(words(reply)) if w in p))
    classifier = SpeakerClassifier([text for row in rows for text in row], [0, 1, 2] * len(rows))
    [scores] = classifier.scores([reply], np.array([[0, 1, 2]]))
    assert scores - scores[0] == pytest.approx(np.subtract(expected, expected[0]), abs=1e-9)


def test_many_speakers_in_any_order():
    speakers = np.random.default_rng(0).permutation(1200)
    classifier = SpeakerClassifier([f"I am w{s}" for s in speakers], speakers)
    lineups = np.stack([speakers, np.roll(speakers, 1)], axis=1)
    assert credit(classifier.scores([f"w{s}" for s in speakers], lineups))[:, 0].min() == 1


def test_replies_without_evidence_are_a_tie():
    classifier = SpeakerClassifier(["yes sir", "no sir"], [0, 1])
    scores = classifier.scores(["Yes!", "no no", "sir", "", "unseen"], np.array([[0, 1]] * 5))
    assert credit(scores)[:, 0].tolist() == [1, 0, 0.5, 0.5, 0.5]


def test_characters_see_what_words_do_not():
    assert character_ngrams("Hi") == ["H", "i", " H", "Hi", "i ", " Hi", "Hi ", " Hi "]
    classifier = SpeakerClassifier(["goin, seein", "going, seeing"], [0, 1], character_ngrams)
    scores = classifier.scores(["walkin", "walking"], np.array([[0, 1]] * 2))
    assert scores.argmax(axis=1).tolist() == [0, 1]


def test_personal_names():
    said = ["Well, Will and I will see Zoe.", "Ask Will. Then the dog, or the Dog", "张伟来了"]
    names = personal_names(said, ["THE baker", "佟湘玉"], ["张伟", "天气"])
    assert {"will", "zoe", "baker", "湘玉", "张伟"} <= names
    assert not names & {"the", "i", "well", "then", "dog", "天气"}
