"""Corpus files: of given pairs, or invented, with words and speakers that follow Zipf's law."""

import json
import random
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import accumulate, islice, product
from pathlib import Path
from typing import NamedTuple

_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvwz" for vowel in "aeiou"]
_WORDS = 100_000
MEAN_TOKENS = 13  # in a line, roughly


def _zipf(count: int, offset: int) -> list[float]:
    return list(accumulate(1 / (rank + offset) for rank in range(count)))


def _lines(chance: random.Random) -> Iterator[str]:
    """Endless lines of about ten words. Common words are short."""
    spellings = ("".join(parts) for n in (1, 2, 3) for parts in product(_SYLLABLES, repeat=n))
    words, weights = list(islice(spellings, _WORDS)), _zipf(_WORDS, 1)
    while True:
        length = 1 + int(chance.gammavariate(2, 4.5))
        yield " ".join(chance.choices(words, cum_weights=weights, k=length))


def write_pairs(path: Path, pairs: Iterable[NamedTuple]) -> Path:
    """These pairs as pair lines."""
    path.write_text("".join(json.dumps(pair._asdict()) + "\n" for pair in pairs))
    return path


def whatsapp(path: Path, messages: int) -> None:
    """A group's export, with a long silence after every twenty messages or so."""
    chance, time = random.Random(0), datetime(2010, 1, 13)
    with path.open("w") as file:
        for text in islice(_lines(chance), messages):
            time += timedelta(minutes=500 if chance.random() < 0.05 else 1)
            print(
                f"{time:%d/%m/%Y, %H:%M} - Speaker {chance.choice('ABCDEFGH')}: {text}", file=file
            )


def pairs(path: Path, count: int, speakers: int) -> None:
    """Pair lines, in which every speaker has at least one reply."""
    chance, weights = random.Random(0), _zipf(speakers, 100)
    others = chance.choices(range(speakers), cum_weights=weights, k=count - speakers)
    lines = _lines(chance)
    with path.open("w") as file:
        for speaker in [*range(speakers), *others]:
            pair = {"query": next(lines), "reply": next(lines), "speaker": f"u{speaker}"}
            print(json.dumps(pair), file=file)
