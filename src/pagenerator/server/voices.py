"""A model as its routes see it: speakers by typed name, seeds, and batched replies."""

import asyncio
import secrets
import unicodedata
from collections.abc import Iterable
from typing import Protocol

from pagenerator.responder import HasSpeakers, Responder
from pagenerator.server.batching import Batcher
from pagenerator.speakers import Speaker

MOST_QUERY_CHARACTERS = 20_000
MOST_NAME_CHARACTERS = 1000


class Servable(Responder, HasSpeakers, Protocol):
    """What the server needs of a model."""

    @property
    def name(self) -> str:
        """What the playground calls it."""

    def count_tokens(self, text: str) -> int:
        """The length of `text` in the model's tokens. Called while `respond` is running."""


class Voices:
    """The speakers of one model, ready to be searched and to reply."""

    def __init__(self, model: Servable) -> None:
        self.model = model
        self.respond = Batcher(model).respond
        self._searchable = [
            (_plain(speaker.name), _plain(speaker.label), speaker) for speaker in model.speakers
        ]

    async def find(self, names: Iterable[str]) -> dict[str, str]:
        """The id that each name stands for, as on the command line. A blend stays as typed.

        Raises:
            InputError: If a name stands for no speaker, or for several.
        """
        speakers, distinct = self.model.speakers, dict.fromkeys(names)

        def find_all() -> dict[str, str]:
            return {name: speakers.voice(name) for name in distinct}

        # Among many speakers, suggestions for a misspelt name take too long for the event loop.
        exact = all(name in speakers for name in distinct)
        return find_all() if exact else await asyncio.to_thread(find_all)

    def search(self, text: str) -> list[Speaker]:
        """The speakers whose name, id or note holds every word of `text`, in any case or accent.

        Those with exactly that name come first, then those whose name starts with it.
        """
        wanted = _plain(text)
        found = self._searchable
        for word in set(wanted.split()):
            found = [entry for entry in found if word in entry[1]]
        if wanted:
            found = sorted(found, key=lambda e: (e[0] != wanted) + (not e[0].startswith(wanted)))
        return [speaker for _, _, speaker in found]


def random_seed() -> int:
    """A seed for a request that gives none, small enough to survive any client's JSON."""
    return secrets.randbelow(2**31)


def _plain(text: str) -> str:
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(text.casefold().split())
