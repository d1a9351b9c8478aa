"""DiscordChatExporter's JSON."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Message, Transcript, oldest_first
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.records import Shape, document, first_object
from pagenerator.corpus.times import instant

_MARKUP = re.compile(r"<a?(:\w{1,64}:)\d+>|<(@[!&]?|#)(\d+)>")


class _User(Shape):
    id: str
    name: str = ""
    nickname: str | None = None
    is_bot: bool = Field(default=False, alias="isBot")


class _Reference(Shape):
    type: str | None = None
    message_id: str | None = Field(default=None, alias="messageId")


class _Message(Shape):
    id: str
    type: str = "Default"
    timestamp: str | None = None
    content: str | None = None
    author: _User
    mentions: tuple[_User, ...] = ()
    reference: _Reference | None = None
    forwarded: Any = Field(default=None, alias="forwardedMessage")


class _Export(Shape):
    channel: dict[str, Any]
    messages: list[Any]


def recognise(file: File, reading: Reading) -> bool:
    return {"guild", "channel"} <= first_object(file).keys()


def read(file: File, reading: Reading) -> Transcript:
    export = _Export.of(document(file), file)
    channel = str(export.channel.get("name") or "channel")
    transcript = Transcript()
    for number, value in enumerate(export.messages, 1):
        said = _Message.of(value, file, f"message {number}")
        author, reference = said.author, said.reference
        if author.is_bot:
            transcript.drop("bot")
        elif said.type not in ("Default", "Reply"):
            transcript.drop("notice")
        elif said.forwarded is not None or (reference and reference.type == "Forward"):
            transcript.drop("forward")
        else:
            speaker = transcript.account("discord", author.id, author.nickname or author.name)
            names = {user.id: user.nickname or user.name for user in said.mentions}
            text, time = plain(said.content or "", names), instant(said.timestamp)
            parent = reference.message_id if reference else None
            transcript.add(channel, Message(speaker, text, time, said.id, parent))
    for name, messages in transcript.chats.items():
        transcript.chats[name] = oldest_first(messages)
    return transcript


def plain(content: str, names: Mapping[str, str]) -> str:
    """Mentions and custom emoji as the exporter writes them when it processes markdown."""

    def resolve(markup: re.Match[str]) -> str:
        return markup[1] or markup[2][0] + names.get(markup[3], "unknown")

    return _MARKUP.sub(resolve, content) if "<" in content else content
