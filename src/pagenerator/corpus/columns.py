"""Rows of named fields, from a table or from JSON, as messages or ready pairs."""

import logging
import re
from collections.abc import Iterable, Sequence
from operator import itemgetter

from pagenerator.corpus.messages import (
    Message,
    Split,
    Transcript,
    oldest_first,
    parents_first,
    tidy,
)
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.times import instants
from pagenerator.errors import InputError

logger = logging.getLogger(__name__)

# The usual names of each field, best first, without case, spaces and punctuation.
_USUAL = {
    "speaker": "speaker speakername character charactername author authorname sender sendername "
    "from name username user speakerid userid authorid who person role 说话人 角色 人物",
    "query": "query prompt question context post input",
    "reply": "reply response answer completion output",
    "text": "text message content utterance linetext messagetext dialogue dialog body speech "
    "spokenwords sentence msg line lines quote 台词 内容 消息",
    "conversation": "conversation conversationid convid dialogueid dialogid chat chatid session "
    "sessionid threadid channel channelid dialogue dialog",
    "time": "datetime timestamp time createdat sentat date 时间",
    "date": "date",
    "id": "id messageid utteranceid",
    "reply_to": "replyto replytoid replytomessageid inreplyto parentid",
    "thread": "thread",
    "split": "split",
}
_SCENE_PARTS = "show film movie play season episode episodeid chapter act scene sceneid 集 场景"
_NARRATION = {"scene directions", "scene direction", "stage directions", "stage direction"}
_CLOCK = re.compile(r"(?!\d{9}).{1,11}|\d\d?:\d\d:.*")  # a time without its date, not Unix time
_NO_LINK = {"0", "-1", "-", "na", "n/a", "nan", "none", "null"}
_SPLITS: dict[str, Split | None] = {
    "": None,
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    "test": "test",
}


class Columns:
    """Where each field stands in a header.

    Attributes:
        problem: Why the header cannot be used, with the remedy; empty if it can.
    """

    def __init__(self, header: Sequence[str], reading: Reading) -> None:
        self.header = header
        self.problem = ""
        self._free = {plain_name(name): at for at, name in reversed(list(enumerate(header)))}
        self._free.pop("", None)
        places = {
            field: self._named(name, field)
            for field in ("speaker", "text", "query", "time")
            if (name := getattr(reading, f"{field}_column"))
        }
        self.scene = [self._named(name, "conversation") for name in reading.conversation_column]
        asks = "query" in places or any(name in self._free for name in _USUAL["query"].split())
        if asks and "text" not in places and (reply := self._usual("reply")) is not None:
            places["text"] = reply
        self.pairs = "query" in places or "query" in self._free or (asks and "text" in places)
        for field in [field for field in _USUAL if field != "reply" and field not in places]:
            if (self.pairs or field != "query") and (place := self._usual(field)) is not None:
                places[field] = place
        self.by_runs = not self.scene and "conversation" not in places
        if self.by_runs:
            self.scene = [self._free[name] for name in _SCENE_PARTS.split() if name in self._free]
        elif not self.scene:
            self.scene = [places["conversation"]]
        for field, what in (("speaker", "speaker"), ("text", "reply" if self.pairs else "text")):
            if field not in places:
                self._missing(f"no {what} column", field)
        self.used = {*places.values(), *self.scene}
        fields = ("speaker", "text", "query", "date", "time", "id", "reply_to", "thread", "split")
        self.pick = itemgetter(*(places.get(field, -1) for field in fields))

    def _usual(self, field: str) -> int | None:
        name = next((name for name in _USUAL[field].split() if name in self._free), "")
        return self._free.pop(name, None)

    def _named(self, name: str, field: str) -> int:
        if plain_name(name) not in self._free:
            self._missing(f"no column {name!r}", field)
        return self._free.pop(plain_name(name), -1)

    def _missing(self, what: str, field: str) -> None:
        found = ", ".join(repr(name[:40]) for name in self.header[:30] if name) or "nothing"
        self.problem = self.problem or f"{what} among {found}. Name it with --{field}-column."


def plain_name(name: str) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def read_rows(rows: Iterable[tuple[int, Columns, list[str]]], label: str, unit: str) -> Transcript:
    """Messages from (number, columns, cells), where `unit` is what the numbers count.

    A row has one cell for each column and an empty one after them, which absent fields pick.
    """
    transcript = Transcript()
    timed: list[Message] = []
    stamps: list[str] = []
    speakers: dict[str, str] = {}
    scene: list[str] = []
    chat, runs, linked, last = "", 0, False, None
    for number, columns, cells in rows:
        speaker, text, query, date, time, own_id, reply_to, thread, split = columns.pick(cells)
        if columns.scene or columns is not last:
            names = [cells[place].strip() for place in columns.scene]
            if columns.scene and len(names) == len(scene) and not any(names) and not columns.pairs:
                names = scene  # a spreadsheet names a scene once, in merged cells
            if names != scene or columns is not last:
                runs += names != scene
                scene, last = names, columns
                chat = _chat_name(columns, names, runs)
        if speaker not in speakers:
            speakers[speaker] = tidy(speaker)
        if speakers[speaker].casefold() in _NARRATION:
            transcript.drop("stage direction")
            continue
        if split not in _SPLITS and (split := split.strip().casefold()) not in _SPLITS:
            raise InputError(
                f"{label}, {unit} {number}: the split is {split[:40]!r}. Use train, valid or test."
            )
        message = Message(
            speakers[speaker],
            text,
            None,
            own_id.strip() or None,
            reply_to.strip() or None,
            thread or None,
            _SPLITS[split],
            tidy(query) if columns.pairs else None,
        )
        linked = linked or bool(reply_to)
        if transcript.add(chat, message) and time and not columns.pairs:
            timed.append(message)
            time = time.strip()
            stamps.append(f"{date.strip()} {time}" if date and _CLOCK.fullmatch(time) else time)
    _set_times(timed, stamps, label)
    for name, messages in transcript.chats.items():
        messages = oldest_first(messages) if timed else messages
        transcript.chats[name] = parents_first(_mend_links(messages)) if linked else messages
    return transcript


def _set_times(messages: list[Message], stamps: list[str], label: str) -> None:
    unread = []
    for message, stamp, seconds in zip(messages, stamps, instants(stamps), strict=True):
        message.time = seconds
        if seconds is None:
            unread.append(stamp[:40])
    if unread:
        logger.warning(
            f"{label}: {len(unread):,} times, such as {unread[0]!r}, are not dates, so no silence "
            "ends a conversation there. Write them as 2024-03-12 18:05."
        )


def _mend_links(messages: list[Message]) -> list[Message]:
    """Programs write "answers nothing" in many ways, and 12 as 12.0 in a column with gaps."""
    ids = {message.id for message in messages}
    for message in messages:
        if message.reply_to and message.reply_to not in ids:
            link = message.reply_to.removesuffix(".0")
            message.reply_to = None if link not in ids and link.casefold() in _NO_LINK else link
    return messages


def _chat_name(columns: Columns, scene: list[str], runs: int) -> str:
    """Pairs without a conversation go under "", and never share a name with messages."""
    name = "/".join(scene)
    if columns.by_runs and name:
        name = f"{name} ({runs})"  # a later scene in the same place is another conversation
    if columns.pairs:
        return name and f"pairs {name}"
    return name or "chat"
