"""A ConvoKit corpus, in the current layout or the older one that says `user` and `root`."""

import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any

from pydantic import AliasChoices, Field

from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Message, Person, Transcript, parents_first, tidy
from pagenerator.corpus.records import Shape, document, first_object, records
from pagenerator.corpus.times import instant

FILES = re.compile(r"(?:utterances|speakers|users|conversations|corpus|index)\.jsonl?")

_UTTERANCES = ("utterances.jsonl", "utterances.json")
_DELETED = ("[deleted]", "[removed]")


class _Utterance(Shape):
    id: str
    speaker: str | None = Field(validation_alias=AliasChoices("speaker", "user"))
    conversation: str | None = Field(validation_alias=AliasChoices("conversation_id", "root"))
    parent: str | None = Field(default=None, validation_alias=AliasChoices("reply-to", "reply_to"))
    timestamp: Any = None
    text: str | None


def root(file: File) -> PurePosixPath | None:
    if file.path.name in _UTTERANCES and {"conversation_id", "root"} & first_object(file).keys():
        return file.path.parent
    return None


def read(files: list[File]) -> Transcript:
    named = {file.path.name: file for file in files}
    file = named.get(_UTTERANCES[0]) or named[_UTTERANCES[1]]
    conversations: defaultdict[str, list[Message]] = defaultdict(list)
    unit, numbered = records(file)
    for number, value in numbered:
        said = _Utterance.of(value, file, f"{unit} {number}")
        time = None if said.timestamp is None else instant(said.timestamp)
        message = Message(said.speaker or "", said.text or "", time, said.id, said.parent)
        conversations[said.conversation or "conversation"].append(message)
    transcript = Transcript()
    for name, messages in conversations.items():
        for message in parents_first(messages):
            if message.speaker in _DELETED or message.text.strip() in _DELETED:
                transcript.drop("deleted")
            else:
                transcript.add(name, message)
    speakers = named.get("speakers.json") or named.get("users.json")
    if speakers and isinstance(listed := document(speakers), dict):
        transcript.people = {speaker: _person(speaker, about) for speaker, about in listed.items()}
    return transcript


def _person(speaker: str, about: Any) -> Person:
    meta = about.get("meta", about) if isinstance(about, dict) else {}
    meta = meta if isinstance(meta, dict) else {}
    name = meta.get("character_name") or meta.get("name") or speaker
    return Person(
        tidy(str(name)) or speaker, str(meta.get("movie_name") or meta.get("movie_idx") or "")
    )
