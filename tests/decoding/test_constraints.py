import unicodedata

import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from pagenerator.decoding.constraints import BLANK, Spelling, repeating_tokens
from pagenerator.decoding.shortlist import top_tokens
from pagenerator.model.tokenizer import END

BYTES = Spelling([b"", *(bytes([byte]) for byte in range(256))], torch.device("cpu"))


def accepts(data):
    states = np.array([BLANK])
    for token in [*(byte + 1 for byte in data), END]:
        if BYTES.penalties(states)[token].isinf():
            return False
        states = BYTES.advance(states, np.array([token]))
    return True


def test_only_valid_utf8_is_accepted():
    edges = [0x41, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF]
    for lead in range(0x80, 0x100):
        for second in edges:
            for tail in (b"", b"\x80", b"\xbf\x80", b"A"):
                data = bytes([lead, second]) + tail
                valid = data.decode(errors="ignore").encode() == data
                control = valid and unicodedata.category(data.decode()[0]) == "Cc"
                assert accepts(data) == (valid and not control), data


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
def test_any_visible_text_is_accepted(text):
    assert accepts(f" {text}\n".encode())


def test_blank_replies_and_control_characters_are_not():
    assert not any(map(accepts, [b"", b"  ", b"\n", b"a\x1b", b"a\x00"]))


@given(st.lists(st.integers(1, 3), min_size=3, max_size=12))
@example([1, 1, 1])
def test_exactly_the_tokens_that_repeat_a_trigram_are_banned(history):
    trigrams = set(zip(history, history[1:], history[2:], strict=False))
    expected = {token for token in range(4) if (*history[-2:], token) in trigrams}
    assert set(repeating_tokens(np.array([history]))[1]) == expected


@given(st.integers(1, 3000), st.integers(1, 30), st.integers(0, 99))
def test_the_grouped_top_k_equals_the_plain_one(size, count, seed):
    logits = torch.randn(40, size, generator=torch.Generator().manual_seed(seed))
    values, tokens = top_tokens(logits, count)
    assert torch.equal(values.sort(descending=True).values, logits.topk(min(size, count)).values)
    assert torch.equal(logits.gather(1, tokens), values)
