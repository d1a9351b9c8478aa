"""The table of formats. To add one, write its module and give it a row."""

import re
from pathlib import PurePosixPath
from typing import Protocol

from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Transcript
from pagenerator.corpus.readers import (
    convokit,
    cornell,
    discord,
    discord_csv,
    json_lines,
    roles,
    script,
    slack,
    table,
    telegram,
    whatsapp,
)
from pagenerator.corpus.reading import Reading


class FileReader(Protocol):
    """Reads a format that is one file."""

    def recognise(self, file: File, reading: Reading) -> bool:
        """Whether the file's start looks like this format."""

    def read(self, file: File, reading: Reading) -> Transcript:
        """The file's messages. Raises InputError at the first place that cannot be read."""


class FolderReader(Protocol):
    """Reads a format that is several files."""

    FILES: re.Pattern[str]
    """The names of an export's own files."""

    def root(self, file: File) -> PurePosixPath | None:
        """The export's folder, if this file gives an export away."""

    def read(self, files: list[File]) -> Transcript:
        """The messages in the export's own files under that folder."""


# The first to recognise a file reads it, so the loosest formats come last.
FILE_FORMATS: dict[str, FileReader] = {
    "telegram": telegram,
    "discord": discord,
    "openai": roles.OPENAI,
    "sharegpt": roles.SHAREGPT,
    "jsonl": json_lines,
    "whatsapp": whatsapp,
    "discord_csv": discord_csv,
    "table": table,
    "script": script,
}
FOLDER_FORMATS: dict[str, FolderReader] = {"convokit": convokit, "cornell": cornell, "slack": slack}
