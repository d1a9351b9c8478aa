"""The Cornell Movie-Dialogs Corpus in its original layout."""

import html
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Message, Person, Transcript
from pagenerator.errors import InputError

FILES = re.compile(r"movie_\w+\.txt|raw_script_urls\.txt|README\.txt")

_SEPARATOR = " +++$+++"
_TAG = re.compile(r"</?(?:u|i|b|pre|html)>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:quot|lt|gt|amp);")
_LINE_ID = re.compile(r"\w+")


def root(file: File) -> PurePosixPath | None:
    return file.path.parent if file.path.name == "movie_lines.txt" else None


def read(files: list[File]) -> Transcript:
    named = {file.path.name: file for file in files}
    for needed in ("movie_lines.txt", "movie_conversations.txt"):
        if needed not in named:
            raise InputError(
                f"{files[0].label}: {needed} is missing. Give the corpus's whole folder or zip."
            )
    transcript = Transcript()
    films = {}
    if titles := named.get("movie_titles_metadata.txt"):
        films = {film: title.strip() for film, title, _ in _rows(titles, 3)}
    lines = {}
    for line_id, speaker, film, name, text in _rows(named["movie_lines.txt"], 5):
        lines[line_id] = speaker.strip(), text
        if speaker.strip() not in transcript.people:
            note = films.get(film.strip(), film.strip())
            transcript.people[speaker.strip()] = Person(name.strip() or speaker.strip(), note)
    for *_, listed in _rows(named["movie_conversations.txt"], 4):
        line_ids = _LINE_ID.findall(listed)
        if not all(line_id in lines for line_id in line_ids):
            transcript.drop("conversation with absent lines")
            continue
        for parent, line_id in zip([None, *line_ids], line_ids, strict=False):
            speaker, text = lines[line_id]
            transcript.add(line_ids[0], Message(speaker, _plain(text), None, line_id, parent))
    return transcript


def _plain(text: str) -> str:
    """A film line without the markup and the spacing of its screenplay."""
    if "<" in text:
        text = _TAG.sub("", text)
    if "&" in text:
        text = _ENTITY.sub(lambda match: html.unescape(match[0]), text)
    return " ".join(text.split())


def _rows(file: File, width: int) -> Iterator[list[str]]:
    file.require_content()
    for number, line in file.lines():
        fields = line.split(_SEPARATOR, width - 1)
        if len(fields) == width:
            yield fields
        elif line.strip():
            problem = f"expected {width} fields between '+++$+++'. Download the corpus again."
            raise file.bad_line(number, line, problem)
