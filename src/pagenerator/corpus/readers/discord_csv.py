"""DiscordChatExporter's CSV. It has no message types, so notices are known by their wording."""

import re

from pagenerator.corpus.columns import plain_name
from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Message, Transcript, oldest_first
from pagenerator.corpus.readers import table
from pagenerator.corpus.readers.discord import plain
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.times import instants
from pagenerator.errors import InputError

_COLUMNS = ("authorid", "author", "date", "content")
_NOTICE = re.compile(
    r"Joined the server\.|Pinned a message\.|Started a thread\.|Left the group\."
    r"|Started a call(?: that lasted [\d,.]+ minutes?)?\.|Changed the channel (?:name|icon)\b.*"
    r"|Added .+ to the group\.|Removed .+ from the group\."
)


def recognise(file: File, reading: Reading) -> bool:
    return table.separator(file, _is_header) is not None


def read(file: File, reading: Reading) -> Transcript:
    rows = table.csv_rows(file, table.separator(file, _is_header) or ",")
    header = next((row for _, row in rows if _is_header(row)), None)
    if header is None:
        raise InputError(f"{file.label}: no AuthorID,Author,Date,Content header. Export it again.")
    places = [list(map(plain_name, header)).index(name) for name in _COLUMNS]
    found = [[row[place] for place in places] for _, row in table.under(header, rows, file)]
    times = instants(date.strip() for _, _, date, _ in found)
    transcript = Transcript()
    for (author_id, author, _, content), time in zip(found, times, strict=True):
        if _NOTICE.fullmatch(content.strip()):
            transcript.drop("notice")
            continue
        # A spreadsheet rounds long ids to 9E+17, and the account's name is unique too.
        account = author_id.strip() if author_id.strip().isdecimal() else author.strip()
        speaker = author and transcript.account("discord", account, author)
        transcript.add("channel", Message(speaker, plain(content, {}), time))
    for name, messages in transcript.chats.items():
        transcript.chats[name] = oldest_first(messages)
    return transcript


def _is_header(row: list[str]) -> bool:
    return set(map(plain_name, row)).issuperset(_COLUMNS)
