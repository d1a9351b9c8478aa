import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagenerator.corpus.masking import PLACEHOLDERS
from pagenerator.metrics.words import encode_words, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I don’t know, Ana's DOG...", "i do n't know , ana 's dog ..."),
        ("We'll see 'em--can't we?!", "we 'll see ' em -- ca n't we ? !"),
        ("今天天气很好，OK吗😀", "今天天气 很 好 ， ok 吗 😀"),
        ("cafe\u0301 नमस्ते ❤️", "café नमस्ते ❤"),
        (" \n", ""),
        (" ".join(PLACEHOLDERS), " ".join(PLACEHOLDERS)),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@given(st.lists(st.text("abnt'S .-\n你好", max_size=20) | st.text(max_size=8), max_size=6))
def test_encoding_a_corpus_equals_tokenizing_each_text(texts):
    vocabulary, encoded = encode_words(texts)
    spelling = {number: word for word, number in vocabulary.items()}
    assert [spelling[i] for i in encoded.ids] == [word for text in texts for word in words(text)]
    assert list(encoded.lengths) == [len(words(text)) for text in texts]


def test_metrics_and_evaluation_import_without_torch():
    code = "import sys, pagenerator.evaluation.tables; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
