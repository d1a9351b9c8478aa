"""Finds personal names, so that attribution can be measured without them."""

import re
from collections import Counter
from collections.abc import Iterable

from pagenerator.metrics.words import Words, is_chinese, words

_MID_SENTENCE = re.compile(r"(?<=[\w,] )[^\W\d_]{2,}")


def personal_names(texts: Iterable[str], speaker_names: Iterable[str], known: Words) -> set[str]:
    """The words that look like names. It errs toward too many, which only makes a test harder.

    These are the words of the speakers' names, the words that `texts` mostly capitalise inside a
    sentence, and the Chinese words among `known` that jieba tags as a person's name.
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    names: set[str] = set()
    for name in speaker_names:
        names.update(word for word in words(name) if word.isalpha())
        if is_chinese(name):  # Jieba may cut a name anywhere, and people shorten it.
            names.update(name[i : i + n] for n in (2, 3) for i in range(len(name) - n + 1))
    names -= ENGLISH_STOP_WORDS  # As in THE MAN IN BLACK.

    spellings = Counter(word for text in texts for word in _MID_SENTENCE.findall(text))
    names.update(
        word.lower()
        for word, count in spellings.items()
        if word.istitle() and count > spellings[word.lower()]
    )
    if chinese := [word for word in known if len(word) > 1 and is_chinese(word)]:
        import rjieba

        names.update(word for word in chinese if rjieba.tag(word)[0][1].startswith("nr"))
    return names
