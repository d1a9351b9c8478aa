"""Messages and conversations, and the transcript in which a reader collects them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

Split = Literal["train", "valid", "test"]

MAX_MESSAGE_CHARACTERS = 100_000
DIRECTION_MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
_OUTER = _WHITESPACE + DIRECTION_MARKS + "\ufeff"


@dataclass(slots=True)
class Message:
    """One thing said.

    Attributes:
        time: Seconds since 1970. A time without a zone counts as UTC.
        reply_to: The `id` of the message answered. If that is absent, this one has no query.
        thread: The side thread that holds the message. Only its messages are neighbours.
        split: The split that the source asks for.
        query: What the message answers, where the source holds ready pairs.
    """

    speaker: str
    text: str
    time: float | None = None
    id: str | None = None
    reply_to: str | None = None
    thread: str | None = None
    split: Split | None = None
    query: str | None = None


class Conversation(NamedTuple):
    """Messages in order. No pair crosses two conversations."""

    name: str
    messages: list[Message]


class Person(NamedTuple):
    """What a format with speaker ids tells about one of them.

    Attributes:
        app: Set where the id is an account in that app. The speaker then goes by `name`.
    """

    name: str
    note: str = ""
    app: str = ""


@dataclass
class Transcript:
    """What a reader found in one file, or in the files of one export."""

    chats: defaultdict[str, list[Message]] = field(default_factory=lambda: defaultdict(list))
    people: dict[str, Person] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)

    def add(self, chat: str, message: Message) -> bool:
        """Tidy a message and keep it, unless nothing is said or nobody says it."""
        text = message.text = tidy(message.text)
        if not text or message.query == "":
            self.drop("no text")
        elif not message.speaker:
            self.drop("no speaker")
        elif len(text) + len(message.query or "") > MAX_MESSAGE_CHARACTERS:
            self.drop(f"over {MAX_MESSAGE_CHARACTERS:,} characters")
        else:
            self.chats[chat].append(message)
            return True
        return False

    def drop(self, reason: str, count: int = 1) -> None:
        """Count records that are not speech."""
        self.dropped[reason] += count

    def account(self, app: str, account_id: str, name: str) -> str:
        """The speaker behind an account. Namesakes stay apart, and a new name changes nothing."""
        speaker = f"{app}:{account_id}"
        self.people[speaker] = Person(tidy(name) or account_id, app=app)
        return speaker


def oldest_first(messages: list[Message]) -> list[Message]:
    """A chat that was saved newest first or shuffled, in order of time.

    A few steps back in time change nothing: clocks are put back, and people travel.
    """
    times = [message.time for message in messages if message.time is not None]
    back = sum(later < earlier for earlier, later in pairwise(times))
    forward = sum(later > earlier for earlier, later in pairwise(times))
    if len(times) < len(messages) or (back <= forward and back <= max(2, forward // 4)):
        return messages
    ordered = reversed(messages) if back > forward else messages
    return sorted(ordered, key=lambda message: message.time or 0)


def parents_first(messages: list[Message]) -> list[Message]:
    """The messages in their order, except that none stands before the one it answers."""
    places = {message.id: place for place, message in reversed(list(enumerate(messages)))}
    places.pop(None, None)
    ordered: list[Message] = []
    placed = bytearray(len(messages))
    for start in range(len(messages)):
        ancestors = []
        place: int | None = start
        while place is not None and not placed[place]:
            placed[place] = True
            ancestors.append(messages[place])
            place = places.get(messages[place].reply_to)
        ordered += reversed(ancestors)
    return ordered


def tidy(text: str) -> str:
    """`text` without outer whitespace and direction marks, and with LF for every line end."""
    return with_lf(text).strip(_OUTER)


def with_lf(text: str) -> str:
    """`text` with LF for every line end."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
