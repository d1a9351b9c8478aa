"""Finding what a source holds, and handing each part to its reader."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pagenerator.corpus.files import File, archive_files, folder_files
from pagenerator.corpus.messages import Message, Transcript
from pagenerator.corpus.readers import FILE_FORMATS, FOLDER_FORMATS, chitchat, table
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.records import is_json
from pagenerator.errors import InputError

logger = logging.getLogger(__name__)

_FORMATS = ", ".join([*FILE_FORMATS, *FOLDER_FORMATS])


class Part(NamedTuple):
    """One file, or one export of several files, as read."""

    label: str
    format: str
    transcript: Transcript


def read_source(
    source: str | Path, reading: Reading, typed: Reading, soloist: str | None = None
) -> list[Part]:
    """Everything in a file, folder or archive, or in the built-in corpus.

    What `reading` adds to `typed` comes from a model. Its format, encoding and columns describe
    the files that the model was trained on, and give way where they do not fit this source.
    """
    if reading.format not in (None, *FILE_FORMATS, *FOLDER_FORMATS):
        raise InputError(f"--format: {reading.format!r} is unknown. Choose from {_FORMATS}.")
    if str(source) == "chitchat":
        return [Part("chitchat", "chitchat", chitchat.read())]
    plain = reading.with_parsing_of(typed)
    if soloist and Path(source).is_file():
        file = File.at(source, typed.encoding)
        if file.head.strip() and _is_bare_text(file, plain):
            logger.info("%s is in no chat format, so each line counts as %s's.", source, soloist)
            transcript = Transcript()
            for _, line in file.lines():
                transcript.add("lines", Message(soloist, line))
            return [Part(file.label, "lines", transcript)]
    if plain == reading:
        return _read(source, reading)
    if Path(source).is_file() and is_json(File.at(source)):
        reading = reading.model_copy(update={"format": typed.format, "encoding": typed.encoding})
    try:
        return _read(source, reading)
    except InputError:
        return _read(source, plain)


def _read(source: str | Path, reading: Reading) -> list[Part]:
    if Path(source).is_dir():
        return _read_all(str(source), folder_files(Path(source), reading.encoding), reading, False)
    file = File.at(source, reading.encoding)
    file.require_content()
    if file.start[257:263] in (b"ustar\0", b"ustar "):
        raise InputError(f"{file.label} is a tar archive. Unpack it, or make it a zip file.")
    if _is_archive(file):
        with archive_files(file) as files:
            return _read_all(file.label, files, reading, True)
    if parts := list(_read_folders(file.label, [file], reading)):
        return parts
    name = reading.format if reading.format in FILE_FORMATS else _recognise(file, reading)
    if name is None and table.is_delimited(file):
        name = "table"  # its reader says which column is missing
    if name is None:
        lines = enumerate(file.head.split("\n"), 1)
        number, line = next((found for found in lines if found[1].strip()), (1, ""))
        problem = f"not a known format. Name one with --format: {_FORMATS}."
        raise file.bad_line(number, line, problem)
    return [Part(file.label, name, FILE_FORMATS[name].read(file, reading))]


def _read_all(label: str, files: list[File], reading: Reading, in_archive: bool) -> list[Part]:
    """The chats among the files of a folder or archive."""
    parts = list(_read_folders(label, files, reading))
    named = [(file, _recognise(file, reading)) for file in files]
    # What lies beside a WhatsApp chat was attached to it, if it is in the zip or in the chat.
    chats = [file for file, name in named if name == "whatsapp"]
    others = len(chats) < len(named) and not in_archive
    mentions = "".join(chat.text() for chat in chats) if others else ""
    skipped = []
    for file, name in named:
        if name != "whatsapp" and chats and (in_archive or file.path.name in mentions):
            skipped.append(file)
        elif name:
            parts.append(Part(file.label, name, FILE_FORMATS[name].read(file, reading)))
        elif not in_archive and _is_archive(file):
            parts += _read(file.label, reading)
        else:
            skipped.append(file)
    if not parts:
        for file in filter(table.is_delimited, skipped):
            table.read(file, reading)  # says which column is missing
        raise InputError(f"{label} holds no chat in a known format ({_FORMATS}). Check the path.")
    _name_skipped(label, skipped, "no chat")
    return parts


def _name_skipped(label: str, files: list[File], reason: str) -> None:
    if files:
        names = ", ".join(str(file.path) for file in files[:5])
        logger.info("%s: skipped %d of its files as %s: %s", label, len(files), reason, names)


def _read_folders(label: str, files: list[File], reading: Reading) -> Iterator[Part]:
    """The exports that consist of several files. Their files are taken out of `files`."""
    for name, reader in FOLDER_FORMATS.items():
        if reading.format not in (None, name):
            continue
        roots = {reader.root(file) for file in files}
        members: defaultdict[PurePosixPath | None, list[File]] = defaultdict(list)
        for file in files:
            members[next((up for up in file.path.parents if up in roots), None)].append(file)
        files[:] = members.pop(None, [])
        for root, owned in members.items():
            export = label if len(members) == 1 else f"{label}/{root}"
            own = [file for file in owned if reader.FILES.fullmatch(file.path.name)]
            others = [file for file in owned if not reader.FILES.fullmatch(file.path.name)]
            _name_skipped(export, others, f"no part of a {name} export")
            yield Part(export, name, reader.read(own))
        if reading.format and not members:
            raise InputError(f"{label} holds no {name} export. Leave out --format.")


def _recognise(file: File, reading: Reading) -> str | None:
    if reading.format in FOLDER_FORMATS or _is_archive(file) or not file.start.strip():
        return None
    if reading.format == "script":  # any text can be one, so there is nothing to recognise
        return reading.format
    formats = [reading.format] if reading.format else FILE_FORMATS
    return next((name for name in formats if FILE_FORMATS[name].recognise(file, reading)), None)


def _is_bare_text(file: File, reading: Reading) -> bool:
    """Whether a file is text that neither its name, its content nor an option gives a format."""
    named = reading.format or table.is_named_csv(file)
    return not (named or "\0" in file.head or _is_archive(file) or _recognise(file, reading))


def _is_archive(file: File) -> bool:
    return file.is_zip and not table.is_workbook(file)
