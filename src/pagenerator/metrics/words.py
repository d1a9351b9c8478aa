"""The metrics' own tokenizer, so that no score depends on a model's subwords."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Words = Sequence[str]
Integers = NDArray[np.int64]

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# `\w` lacks combining marks, which are the vowels of Indic scripts, Thai, Hebrew and Arabic.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
_LETTER = rf"(?:[^\W{_HAN}]|[{_MARKS}])"
_WORD = re.compile(
    rf"[{_HAN}]+"
    r"|<(?:email|phone|number|link)>"
    rf"|{_LETTER}+?(?=n't\b)|n't\b"  # English clitics, split as GloVe's vocabulary has them
    r"|(?<=\w)'(?:s|m|d|re|ve|ll)\b"
    rf"|{_LETTER}+"
    r"|\.{2,}|-{2,}"
    r"|[^\s\u200b-\u200f\ufe0f\ufeff]"
)
_CHINESE = re.compile(f"[{_HAN}]")


def is_chinese(text: str) -> bool:
    """Whether `text` holds a Chinese character."""
    return _CHINESE.search(text) is not None


def words(text: str) -> list[str]:
    """The lower-cased words and punctuation marks of `text`. Chinese is segmented by jieba."""
    found = _WORD.findall(unicodedata.normalize("NFC", text).lower().replace("’", "'"))
    if text.isascii() or not is_chinese(text):
        return found
    import rjieba  # Its dictionary is slow to load.

    return [word for run in found for word in (rjieba.cut(run) if is_chinese(run) else [run])]


class Encoded(NamedTuple):
    """Many texts as one array of ids, and how many of the ids belong to each."""

    ids: Integers
    lengths: Integers


class Vocabulary(dict[str, int]):
    """Numbers strings from 1 as they are first looked up. 0 stands for any other string."""

    def __missing__(self, key: str) -> int:
        self[key] = number = len(self) + 1
        return number

    def learn(self, texts: Iterable[Words]) -> Encoded:
        """Encode texts, and add their new words."""
        return _encoded(texts, self.__getitem__)

    def encode(self, texts: Iterable[Words]) -> Encoded:
        """Encode texts, with 0 for each unknown word."""
        return _encoded(texts, lambda word: self.get(word, 0))


def _encoded(texts: Iterable[Words], number: Callable[[str], int]) -> Encoded:
    lengths = []

    def numbered(text: Words) -> Iterable[int]:
        lengths.append(len(text))
        return map(number, text)

    ids = np.fromiter(chain.from_iterable(map(numbered, texts)), np.int64)
    return Encoded(ids, np.array(lengths, np.int64))


def encode_words(texts: Iterable[str]) -> tuple[Vocabulary, Encoded]:
    """The `words` of a whole corpus. Each distinct stretch between spaces is tokenized once."""
    chunks, vocabulary = Vocabulary(), Vocabulary()
    chunked = chunks.learn(map(str.split, texts))
    spelled = vocabulary.learn(map(words, chunks))
    sizes = spelled.lengths[chunked.ids - 1]
    ends = np.concatenate([[0], sizes.cumsum()])
    positions = np.repeat(spelled.lengths.cumsum()[chunked.ids - 1] - ends[1:], sizes)
    positions += np.arange(len(positions))
    lengths = np.diff(ends[chunked.lengths.cumsum()], prepend=0)
    return vocabulary, Encoded(spelled.ids[positions], lengths)
