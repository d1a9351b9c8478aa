"""Telegram Desktop's result.json, of one chat or of a whole account."""

from typing import Any

from pydantic import Field

from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Message, Transcript
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.records import Shape, document, first_object
from pagenerator.corpus.times import instant

_TALK = {"personal_chat", "bot_chat", "private_group", "private_supergroup", "public_supergroup"}
_NO_TALK = {
    "private_channel": "channel",
    "public_channel": "channel",
    "replies": "forward",
    "saved_messages": "saved message",
    "verification_codes": "login code",
}
_ACCOUNT_KEYS = {"personal_information", "contacts", "chats", "left_chats"}
_LOGIN_SENDER = "777000"  # Telegram's own account, which sends login codes as a personal chat


class _Entity(Shape):
    text: str = ""


class _Message(Shape):
    id: str | None = None
    type: str = "message"
    action: str | None = None
    date: str | None = None
    date_unixtime: str | None = None
    sender: str | None = Field(default=None, alias="from")
    from_id: str | None = None
    text: str | list[str | _Entity] | None = None
    reply_to_message_id: str | None = None
    reply_to_peer_id: str | None = None


class _Chat(Shape):
    name: str | None = None
    type: str = ""
    id: str = ""
    messages: list[Any]


class _Chats(Shape):
    chats: list[dict[str, Any]] = Field(default=[], alias="list")


class _Export(Shape):
    chats: _Chats = _Chats()
    left_chats: _Chats = _Chats()


def recognise(file: File, reading: Reading) -> bool:
    start = first_object(file)
    if any(isinstance(start.get(key), dict) for key in _ACCOUNT_KEYS):
        return True
    return "messages" in start and str(start.get("type")) in _TALK | _NO_TALK.keys()


def read(file: File, reading: Reading) -> Transcript:
    whole = document(file)
    export = _Export.of(whole, file)
    chats = [whole] if "messages" in whole else export.chats.chats + export.left_chats.chats
    transcript = Transcript()
    for number, value in enumerate(chats, 1):
        chat = _Chat.of({"messages": []} | value, file, f"chat {number}")
        if chat.type in _NO_TALK or chat.id == _LOGIN_SENDER:
            transcript.drop(_NO_TALK.get(chat.type, "login code"), len(chat.messages))
        else:
            _read_chat(chat, number, file, transcript)
    return transcript


def _read_chat(chat: _Chat, chat_number: int, file: File, transcript: Transcript) -> None:
    name = chat.name or "chat"
    name = f"{name} {chat_number}" if name in transcript.chats else name
    topics: dict[str | None, str | None] = {}  # of a forum's messages
    for number, value in enumerate(chat.messages, 1):
        said = _Message.of(value, file, f"chat {chat_number}, message {number}")
        parent = said.reply_to_message_id
        if said.reply_to_peer_id:
            parent = f"{said.reply_to_peer_id}/{parent}"
        topic = said.id if said.action == "topic_created" else topics.get(parent)
        if topic:
            topics[said.id] = topic
        account = (said.from_id or said.sender or "").removeprefix("user")
        if said.type != "message":
            transcript.drop("notice")
        elif "forwarded_from" in value:
            transcript.drop("forward")
        elif "via_bot" in value or (chat.type == "bot_chat" and account == chat.id):
            transcript.drop("bot")
        else:
            parts = [said.text] if isinstance(said.text, str) else said.text or []
            text = "".join(part if isinstance(part, str) else part.text for part in parts)
            shown = said.sender or said.from_id or ""
            speaker = account and transcript.account("telegram", account, shown)
            time = instant(said.date_unixtime or said.date)
            # In a forum, a message that answers nothing points at its topic.
            parent = None if parent == topic else parent
            transcript.add(name, Message(speaker, text, time, said.id, parent, topic))
