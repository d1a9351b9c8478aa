"""The messages of several sources as one body: merged, renamed, masked and cut at silences."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pagenerator.corpus.masking import PLACEHOLDERS, mask
from pagenerator.corpus.messages import Conversation, Message, Person
from pagenerator.corpus.overlap import merge_exports
from pagenerator.corpus.people import Cast
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.sources import read_source
from pagenerator.corpus.turns import Turn, chain_pairs, cut_at_silences, merge_turns
from pagenerator.errors import InputError


class SourceCount(NamedTuple):
    """How many records one file or export held, and how many of them were speech."""

    label: str
    format: str
    records: int
    kept: int


@dataclass
class Dialogue:
    """Clean messages, and an account of how they came about.

    Attributes:
        reading: The settings that applied, in the form that a model stores.
        conversations: Ready pairs that name no conversation stand under the name "".
        people: The name and note of each speaker id.
        dropped: Records left out, by reason.
        masked: Details replaced, by placeholder.
    """

    reading: Reading
    conversations: list[Conversation] = field(default_factory=list)
    people: dict[str, Person] = field(default_factory=dict)
    sources: list[SourceCount] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    masked: Counter[str] = field(default_factory=Counter)

    def turns(self) -> Iterator[tuple[str, list[Turn]]]:
        """Each conversation's name and turns, those without a query included."""
        loose: list[Message] = []
        for name, messages in self.conversations:
            if messages[0].query is None:
                yield name, merge_turns(messages)
            elif name:
                yield name, [turn for chain in chain_pairs(messages) for turn in chain]
            else:
                loose += messages
        for number, chain in enumerate(chain_pairs(loose), 1):
            yield f"pairs {number}", chain


def read_dialogue(
    sources: str | Path | Sequence[str | Path],
    reading: Reading | None = None,
    stored: Sequence[Reading] = (),
    soloist: str | None = None,
) -> Dialogue:
    """Read `sources` under `reading`, laid over the `stored` settings of models.

    With a `soloist`, a text file in no known format is read as that speaker's lines.
    """
    if isinstance(sources, str | Path):
        sources = [sources]
    if not sources:
        raise InputError("Give at least one source: a file, a folder, an archive or chitchat.")
    reading = typed = reading or Reading()
    for settings in stored:
        reading = reading.over(settings)

    dialogue = Dialogue(reading)
    people: dict[str, Person] = {}
    exports = []
    for source in sources:
        for label, format_name, transcript in read_source(source, reading, typed, soloist):
            kept = sum(map(len, transcript.chats.values()))
            records = kept + transcript.dropped.total()
            dialogue.sources.append(SourceCount(label, format_name, records, kept))
            dialogue.dropped += transcript.dropped
            people |= transcript.people
            exports.append([Conversation(*chat) for chat in transcript.chats.items()])

    speakers = {message.speaker: None for chats in exports for c in chats for message in c.messages}
    cast = Cast(speakers, people, reading, typed)
    dialogue.reading, dialogue.people = cast.reading, cast.people
    dialogue.masked["speaker names"] = cast.hidden
    if not reading.keep_private:
        for chats in exports:
            for chat in chats:
                _mask(chat.messages, dialogue.masked)

    silence = reading.silence_hours * 3600
    chats = exports[0]
    if len(exports) > 1:
        chats = merge_exports([_cut(chats, silence) for chats in exports], cast.ids)
    unique = _count(chats)
    chats = [Conversation(name, _recast(messages, cast.ids)) for name, messages in chats]
    read = sum(source.kept for source in dialogue.sources)
    dialogue.dropped["already in another source"] = read - unique
    dialogue.dropped["excluded"] = unique - _count(chats)
    names = _Names()
    dialogue.conversations = [
        Conversation(name and names.new(name), messages) for name, messages in _cut(chats, silence)
    ]
    return dialogue


def _count(chats: list[Conversation]) -> int:
    return sum(len(chat.messages) for chat in chats)


def _cut(chats: list[Conversation], silence: float) -> list[Conversation]:
    return [
        Conversation(name, part)
        for name, messages in chats
        if messages
        for part in cut_at_silences(messages, silence)
    ]


def _mask(messages: list[Message], counts: Counter[str]) -> None:
    def masked(text: str) -> str:
        result = mask(text)
        if result != text:
            for placeholder in PLACEHOLDERS:
                counts[placeholder] += result.count(placeholder) - text.count(placeholder)
        return result

    for message in messages:
        message.text = masked(message.text)
        if message.query:
            message.query = masked(message.query)


def _recast(messages: list[Message], ids: Mapping[str, str | None]) -> list[Message]:
    """The messages under their speakers' final ids, without the words of excluded people."""
    unsaid = {message.text for message in messages if ids[message.speaker] is None}
    kept = []
    gaps: set[str | None] = set()
    for message in messages:
        speaker = ids[message.speaker]
        if speaker is None or message.query in unsaid:
            gaps.add(message.thread)
            continue
        if message.thread in gaps:
            # It answers the removed message, not the one that now stands above it.
            gaps.remove(message.thread)
            message.reply_to = message.reply_to or "excluded"
        message.speaker = speaker
        kept.append(message)
    return kept


class _Names:
    """Hands out conversation names that are unique and hold no private detail."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def new(self, wanted: str) -> str:
        name = wanted = wanted if mask(wanted) == wanted else "chat"
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted} #{self._uses[wanted]}"
        self._uses[name] = 1
        return name
