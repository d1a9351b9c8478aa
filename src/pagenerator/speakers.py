"""The speakers that a model knows, and how a typed name finds one."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pagenerator.errors import InputError

_MOST_LISTED = 12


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
        return f"<{len(self)} speakers: {_listed(self._speakers)}>"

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
        key = _folded(name)
        matches = self._by_name.get(key, [])
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(
                f"{len(matches)} speakers are named {name!r}: {_listed(matches)}. "
                f"Give the id of one, such as {matches[0].id!r}."
            )
        near = difflib.get_close_matches(key[:100], self._by_name, n=3)
        near += [known for known in self._by_name if key and key in known and known not in near]
        if near:
            suggested = dict.fromkeys(speaker for n in near for speaker in self._by_name[n])
            raise InputError(f"No speaker is named {name!r}. Did you mean {_listed(suggested)}?")
        raise InputError(f"No speaker is named {name!r}. Choose from {_listed(self._speakers)}.")

    @cached_property
    def _by_name(self) -> dict[str, list[Speaker]]:
        by_name = defaultdict(list)
        for speaker in self._speakers:
            for key in {_folded(speaker.name), _folded(speaker.id), _folded(speaker.label)}:
                by_name[key].append(speaker)
        return dict(by_name)


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _listed(speakers: Iterable[Speaker]) -> str:
    every = list(speakers)
    shown = ", ".join(speaker.label for speaker in every[:_MOST_LISTED])
    return f"{shown} and {len(every) - _MOST_LISTED:,} more" if len(every) > _MOST_LISTED else shown
