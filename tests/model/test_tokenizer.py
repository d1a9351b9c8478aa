import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from networks import TEXTS

from pagenerator.model.tokenizer import END, Tokenizer

TOKENIZER = Tokenizer.from_json(Tokenizer.train([*TEXTS, "see <link> now"] * 3, 400).to_json())


@given(st.text() | st.sampled_from(["<end>", "👩‍👩‍👧 Ünï 你好", "a\nb\tc"]))
def test_any_text_survives(text):
    (ids,) = TOKENIZER.encode([text])
    assert END not in ids
    assert TOKENIZER.decode(ids) == text.strip()
    assert TOKENIZER.encode([text, "other"])[0] == ids


def test_a_placeholder_is_one_token_with_no_spelling_and_no_pieces():
    (ids,) = TOKENIZER.encode(["see <link> now"])
    assert [TOKENIZER.spellings[id_] for id_ in ids] == [b" see", b"", b" now"]
    assert not any(b"link" in spelling for spelling in TOKENIZER.spellings)


PIECES = ["a", "b", "'s", "1", ".", "好", " ", " ", " ", "\n", "\t", "\u3000", "\x1c", "<link>"]
MERGING = Tokenizer.train([a + b + c for a in PIECES for b in PIECES for c in PIECES], 600)
LIBRARY = tokenizers.Tokenizer.from_str(MERGING.to_json())


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), max_size=20))
def test_a_batch_has_the_librarys_tokens_for_each_whole_text(texts):
    assert MERGING.encode(texts) == [LIBRARY.encode(text).ids for text in texts]
