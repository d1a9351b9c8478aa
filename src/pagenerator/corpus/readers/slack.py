"""A Slack workspace's export: a list of users, and a folder of day files for each conversation."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath

from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Message, Transcript
from pagenerator.corpus.records import Shape, first_object, records
from pagenerator.corpus.times import instant

_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
_NAME_FILE = re.compile(r"(?:users|org_users|channels|groups)\.json")
FILES = re.compile(
    rf"{_DAY_FILE.pattern}|{_NAME_FILE.pattern}|(?:dms|mpims|integration_logs)\.json"
)
_SPEECH = (None, "thread_broadcast", "me_message", "file_share")
_UPLOAD = re.compile(r"<@[^<>]+> (?:uploaded|shared) (?:a|an) \w+: <[^<>]*>(?: and commented: )?")
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


class _Profile(Shape):
    display_name: str | None = None
    real_name: str | None = None
    name: str | None = None


class _Entry(_Profile):
    """A user or a channel."""

    id: str
    is_bot: bool = False
    profile: _Profile | None = None


class _Message(Shape):
    ts: str = ""
    subtype: str | None = None
    user: str | None = None
    user_profile: _Profile | None = None
    bot_id: str | None = None
    text: str | None = None
    thread_ts: str | None = None


def root(file: File) -> PurePosixPath | None:
    if _DAY_FILE.fullmatch(file.path.name) and "ts" in first_object(file):
        return file.path.parent.parent
    return None


def read(files: list[File]) -> Transcript:
    names: dict[str, str] = {}
    bots = {"USLACKBOT"}
    channels: defaultdict[str, list[_Message]] = defaultdict(list)
    for file in files:
        is_day = _DAY_FILE.fullmatch(file.path.name)
        if not is_day and not _NAME_FILE.fullmatch(file.path.name):
            continue
        unit, numbered = records(file)
        for number, value in numbered:
            if is_day:
                said = _Message.of(value, file, f"{unit} {number}")
                channels[file.path.parent.name].append(said)
                if said.user and said.user_profile:
                    names.setdefault(said.user, _name(said.user_profile))
            else:
                entry = _Entry.of(value, file, f"{unit} {number}")
                names[entry.id] = _name(entry.profile or entry) or _name(entry)
                bots |= {entry.id} if entry.is_bot else set()
    transcript = Transcript()
    for channel, messages in channels.items():
        latest: dict[str | None, str] = {}  # of each thread
        for said in sorted(messages, key=lambda said: instant(said.ts) or 0):
            if said.bot_id or said.user in bots or said.subtype == "bot_message":
                transcript.drop("bot")
            elif said.subtype not in _SPEECH:
                transcript.drop("notice")
            else:
                user, text = said.user or "", said.text or ""
                speaker = user and transcript.account("slack", user, names.get(user, ""))
                if said.subtype == "file_share":
                    text = _UPLOAD.sub("", text)
                # thread_ts names the root; the message answered is the thread's latest.
                thread = None if said.thread_ts == said.ts else said.thread_ts
                parent = thread and latest.get(thread, thread)
                time = instant(said.ts)
                message = Message(speaker, _plain(text, names), time, said.ts, parent, thread)
                if transcript.add(channel or "channel", message):
                    latest[thread] = said.ts
    return transcript


def _name(profile: _Profile) -> str:
    return profile.display_name or profile.real_name or profile.name or ""


def _plain(text: str, names: Mapping[str, str]) -> str:
    def resolve(markup: re.Match[str]) -> str:
        target, label = markup[1], markup[2]
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:])
        if target in ("!here", "!channel", "!everyone"):
            return f"@{target[1:]}"
        return label or ("@team" if target.startswith("!subteam") else target)

    text = _MARKUP.sub(resolve, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
