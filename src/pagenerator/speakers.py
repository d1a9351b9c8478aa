"""The speakers that a model knows, and how a typed name finds one."""

import difflib
import heapq
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pagenerator.errors import InputError

_WEIGHT = re.compile(r": ?(\d{1,9}(?:\.\d{0,20})?|\.\d{1,20}) ?(?:,|$)")
_SHORTLIST = 500  # difflib is too slow to compare a typed name with every one of 100,000


@dataclass(frozen=True, slots=True)
class Speaker:
    """One voice.

    Attributes:
        id: Unique; the `speaker` of messages and pairs.
        name: For display and look-up. Several speakers can share one.
        replies: How many training replies the speaker has.
        note: What tells namesakes apart, such as a film's title.
    """

    id: str
    name: str
    replies: int
    note: str = ""

    @property
    def label(self) -> str:
        """The name, with whatever is needed to tell it from a namesake's."""
        details = [detail for detail in (self.id, self.note) if detail and detail != self.name]
        return f"{self.name} ({', '.join(details)})" if details else self.name


class Speakers:
    """An ordered set of speakers. `in` and `index` take exact ids; `find` takes typed names."""

    def __init__(self, speakers: Iterable[Speaker]) -> None:
        self._speakers = tuple(speakers)
        self._indices = {speaker.id: index for index, speaker in enumerate(self._speakers)}

    def __len__(self) -> int:
        return len(self._speakers)

    def __iter__(self) -> Iterator[Speaker]:
        return iter(self._speakers)

    def __contains__(self, speaker_id: object) -> bool:
        return speaker_id in self._indices

    def __repr__(self) -> str:
        return f"<{len(self)} speakers: {listed(self._speakers)}>"

    def answers_to(self, name: str) -> bool:
        """Whether `find` takes this for the id or name of somebody."""
        return name in self._indices or folded(name) in self._by_name

    def index(self, speaker_id: str) -> int:
        """The position of the speaker with exactly this id."""
        return self._indices[speaker_id]

    def find(self, name: str) -> Speaker:
        """The speaker with this id, or else the only one with this name in any letter case.

        Raises:
            InputError: If there is none (with suggestions) or there are several (with their ids).
        """
        if name in self._indices:
            return self._speakers[self._indices[name]]
        key = folded(name)
        matches = self._by_name.get(key, [])
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(
                f"{len(matches)} speakers are named {name!r}: {listed(matches)}. "
                f"Give the id of one, such as {matches[0].id!r}."
            )
        near = _nearest(key[:100], self._by_name)
        near += [known for known in self._by_name if key and key in known and known not in near]
        if near:
            suggested = dict.fromkeys(speaker for n in near for speaker in self._by_name[n])
            raise InputError(f"No speaker is named {name!r}. Did you mean {listed(suggested)}?")
        raise InputError(f"No speaker is named {name!r}. Choose from {listed(self._speakers)}.")

    def blend(self, text: str) -> dict[str, float]:
        """The share of each speaker's id in a name, or in a blend such as "Ana:0.7,Ben:0.3".

        Raises:
            InputError: As `find` does, or if all weights are 0.
        """
        if self.answers_to(text) or not _WEIGHT.search(text):
            return {self.find(text).id: 1.0}
        *parts, rest = _WEIGHT.split(text)
        weights: dict[str, float] = defaultdict(float)
        for name, weight in zip(parts[::2], parts[1::2], strict=True):
            weights[self.find(name.strip()).id] += float(weight)
        total = sum(weights.values())
        if rest.strip() or total == 0:
            raise InputError(f"Give each speaker in {text!r} a weight, as in 'Ana:0.7,Ben:0.3'.")
        return {speaker_id: weight / total for speaker_id, weight in weights.items()}

    def voice(self, text: str) -> str:
        """The id that a name stands for. A blend is checked, and stays as typed."""
        shares = self.blend(text)
        return text if len(shares) > 1 else next(iter(shares))

    @cached_property
    def _by_name(self) -> dict[str, list[Speaker]]:
        by_name = defaultdict(list)
        for speaker in self._speakers:
            for key in set(map(folded, {speaker.name, speaker.id, speaker.label})):
                by_name[key].append(speaker)
        return dict(by_name)


def _nearest(typed: str, names: Iterable[str]) -> list[str]:
    """The closest few of the names that share the most letters and pairs of them with `typed`."""
    pieces = {*typed, *(f" {typed} "[at : at + 2] for at in range(len(typed) + 1))}

    def likeness(name: str) -> float:
        return sum(map(f" {name} ".__contains__, pieces)) / (2 * len(name) + len(pieces))

    return difflib.get_close_matches(typed, heapq.nlargest(_SHORTLIST, names, key=likeness), n=3)


def folded(name: str) -> str:
    """A name without its letter case, letter width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listed(speakers: Iterable[Speaker], most: int = 12) -> str:
    """The first few speakers by name, and how many more there are."""
    every = list(speakers)
    shown = ", ".join(speaker.label for speaker in every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown
