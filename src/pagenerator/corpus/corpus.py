"""The whole way from sources to split pairs, and what a model remembers of it."""

import copy
import hashlib
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict, field_validator

from pagenerator.corpus.dialogue import Dialogue, read_dialogue
from pagenerator.corpus.masking import mask
from pagenerator.corpus.messages import Split
from pagenerator.corpus.people import is_crowd
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.splitting import FEWEST_PAIRS, SPLITS, Assignment, Pair, Splitter, unpack
from pagenerator.errors import InputError
from pagenerator.memory import without_collection
from pagenerator.speakers import Speaker, Speakers


class Provenance(BaseModel):
    """What a model keeps of its data. It holds no message, path or masked detail.

    Attributes:
        fingerprint: Equal for two corpora with the same pairs in the same splits.
        conversations: For each split, the hashes by which its conversations are recognised.
    """

    model_config = ConfigDict(frozen=True)

    fingerprint: str
    reading: Reading
    conversations: dict[Split, str]

    @field_validator("conversations")
    @classmethod
    def _readable(cls, conversations: dict[Split, str]) -> dict[Split, str]:
        if len(conversations) < len(SPLITS):
            raise ValueError("a split is missing")
        for packed in conversations.values():
            unpack(packed)
        return conversations


class Corpus:
    """Pairs, each in its split.

    Attributes:
        pairs: All of them, conversation by conversation.
        unpaired: How many turns are no pair's reply, by reason.
    """

    def __init__(self, dialogue: Dialogue) -> None:
        self.reading = dialogue.reading
        self._people = dialogue.people
        self._sources = ", ".join(source.label for source in dialogue.sources[:3])
        self.unpaired: Counter[str] = Counter()
        crowds = set(filter(is_crowd, dialogue.people))
        conversations = []
        for name, turns in dialogue.turns():
            answers = [turn for turn in turns if turn.query is not None]
            replies = [turn for turn in answers if turn.speaker not in crowds]
            self.unpaired["no query"] += len(turns) - len(answers)
            self.unpaired["several people at once"] += len(answers) - len(replies)
            if replies:
                conversations.append((name, replies))
        self._splitter = Splitter(conversations, mask if self.reading.keep_private else str)
        self._splits = self._splitter.assign()
        self._respected: list[Provenance] = []
        self.pairs: list[Pair] = list(self._splitter.pairs(self._splits))
        paired = sum(len(replies) for _, replies in conversations)
        self.unpaired["query in another split"] = paired - len(self.pairs)

    def respecting(self, provenance: Sequence[Provenance]) -> "Corpus":
        """This corpus, split so that none of these models has learned from its held-out pairs.

        What one of them trained on lands in train, and what one validated on stays out of test.
        """
        if all(model.fingerprint == self.fingerprint for model in provenance):
            return self
        respected = [*self._respected, *provenance]
        corpus = self._resplit(self._splitter.assign([model.conversations for model in respected]))
        corpus._respected = respected
        return corpus

    def folds(self, count: int) -> Iterator["Corpus"]:
        """For cross-validation: each conversation outside test is in valid in one of these."""
        usable = [block for block, split in self._splits.items() if split != "test"]
        random.Random(0).shuffle(usable)
        for fold in range(count):
            splits = self._splits.copy()
            for place, block in enumerate(usable):
                splits[block] = "valid" if place % count == fold else "train"
            yield self._resplit(splits)

    def _resplit(self, splits: Assignment) -> "Corpus":
        corpus = copy.copy(self)
        corpus._splits, corpus.pairs = splits, list(self._splitter.pairs(splits))
        for cached in ("fingerprint", "speakers"):
            vars(corpus).pop(cached, None)
        return corpus

    def require_pairs(self) -> None:
        """Raise InputError if the sources hold no pair at all."""
        if not self.pairs:
            raise InputError(
                f"{self._sources}: no usable pairs. A pair is one speaker's message and another's "
                "reply to it. `pagenerator inspect` shows what was read and what was dropped."
            )

    def split(self, name: str) -> list[Pair]:
        """The pairs of "train", "valid" or "test".

        Raises:
            InputError: If there are none.
        """
        if name not in SPLITS:
            raise InputError(f"There is no split {name!r}. Choose train, valid or test.")
        if pairs := [pair for pair in self.pairs if pair.split == name]:
            return pairs
        if self._respected and name != "train":
            raise InputError(
                f"{self._sources}: no {name} pairs are left once the conversations that the model "
                "has learned from are set aside. Give the sources it was trained on, or newer ones."
            )
        raise InputError(
            f"{self._sources}: too little data. None of the {len(self.pairs):,} pairs is left for "
            f"the {name} split; it takes at least {FEWEST_PAIRS} different ones, and thousands to "
            "learn a voice. Add more chats, and check them with `pagenerator inspect`."
        )

    @cached_property
    def speakers(self) -> Speakers:
        """Those with training replies, most first."""
        counts = Counter(pair.speaker for pair in self.pairs if pair.split == "train")
        return Speakers(
            Speaker(speaker, self._people[speaker].name, count, self._people[speaker].note)
            for speaker, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the pairs and their splits, in whatever order they stand."""
        total = 0
        for query, reply, speaker, _, split in self.pairs:
            content = f"{query}\0{reply}\0{speaker}\0{split}".encode()
            total += int.from_bytes(hashlib.blake2s(content, digest_size=8).digest())
        return f"{total % 2**64:016x}"

    def provenance(self) -> Provenance:
        """What a model trained on this corpus stores."""
        marks = self._splitter.marks(self._splits)
        return Provenance(fingerprint=self.fingerprint, reading=self.reading, conversations=marks)


def read_corpus(
    sources: str | Path | Sequence[str | Path],
    reading: Reading | None = None,
    provenance: Sequence[Provenance] = (),
) -> Corpus:
    """Read, mask, pair and split `sources`.

    Args:
        sources: Files, folders or archives, or "chitchat" for the built-in corpus.
        provenance: Of the models to be evaluated or extended. Their stored settings apply under
            `reading`, and no conversation that any of them trained or validated on lands in test.

    Raises:
        InputError: If a source cannot be read, or the sources hold no pair.
    """
    with without_collection():
        dialogue = read_dialogue(sources, reading, [model.reading for model in provenance])
        corpus = Corpus(dialogue).respecting(provenance)
    corpus.require_pairs()
    return corpus
