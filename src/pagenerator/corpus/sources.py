"""Finding what a source holds, and handing each part to its reader."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pagenerator.corpus.files import File, archive_files, folder_files
from pagenerator.corpus.messages import Transcript
from pagenerator.corpus.readers import EXPORT_FORMATS, FILE_FORMATS, chitchat
from pagenerator.corpus.reading import Reading
from pagenerator.errors import InputError

logger = logging.getLogger(__name__)

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")


class Part(NamedTuple):
    """One file, or one export of several files, as read."""

    label: str
    format: str
    transcript: Transcript


def read_source(source: str | Path, reading: Reading, typed: Reading) -> list[Part]:
    if str(source) == "chitchat":
        return [Part("chitchat", "chitchat", chitchat.read())]
    if Path(source).is_dir():
        return list(_read_files(str(source), folder_files(Path(source), reading.encoding), reading))
    file = File.at(source, reading.encoding)
    if file.start.startswith(_ZIP):
        with archive_files(file) as files:
            return list(_read_files(file.label, files, reading))
    return list(_read_files(file.label, [file], reading))


def _read_files(label: str, files: list[File], reading: Reading) -> Iterator[Part]:
    for name, export in EXPORT_FORMATS.items():
        if export.recognise(files):
            yield Part(label, name, export.read(files))
            return
    for file in files:
        for name, reader in FILE_FORMATS.items():
            if reader.recognise(file, reading):
                yield Part(file.label, name, reader.read(file, reading))
                break
        else:
            raise InputError(f"{file.label}: the format is not recognised.")
