"""JSON in a file, as one document or as records, with errors that name the place."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json

from pagenerator.corpus.files import File
from pagenerator.errors import InputError, describe_invalid

MAX_JSON_DEPTH = 200  # the parser's own limit

Record = dict[str, Any]

_SURROGATES = re.compile(
    r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)
_START = re.compile(r"\s*(?:\{\s*[\"}]|\[\s*[\[{\]])")
_INDENTED = re.compile(r"\s*(?:\[|\{(?:[^\n]*[,\[{])? *\n)")


class Shape(BaseModel):
    """The fields of an export's JSON object that a reader uses."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @classmethod
    def of(cls, value: object, file: File, place: str = "") -> Self:
        """`value` checked against this shape; `place` says where in `file` it stands."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            where = f"{file.label}, {place}" if place else file.label
            raise InputError(
                f"{where}: {describe_invalid(error)[:300]}. "
                "Export the file again, or name its format with --format."
            ) from None


def read_json_lines(path: str | Path) -> Iterator[tuple[int, Record]]:
    """The (line number, object) of each record in a JSON Lines file, or on stdin for "-".

    Raises:
        InputError: If the file is missing or too large, or at the first line that is no object.
    """
    return _json_lines(File.at(path))


def is_json(file: File) -> bool:
    """Whether the file starts as a JSON object or an array of them."""
    return bool(_START.match(file.head))


def first_object(file: File) -> Record:
    """As much of the file's first JSON object as its head holds; empty if there is none."""
    if not is_json(file):
        return {}
    try:
        value = from_json(_SURROGATES.sub(r"\1", file.head), allow_partial=True)
    except ValueError:
        return {}
    if isinstance(value, list) and value:
        value = value[0]
    return value if isinstance(value, dict) else {}


def document(file: File) -> Any:
    """The whole file as one JSON value."""
    data = file.data()
    if not file.encoding:
        with suppress(ValueError):  # clean UTF-8 needs no copy as text, at 4 bytes a character
            return from_json(data)
    text = file.decode(data)
    try:
        return parse_json(text)
    except ValueError as error:
        place = re.search(r"line (\d+)", str(error))
        number = max(1, int(place[1])) if place else 1
        line = text.split("\n", number)[:number][-1]
        raise _bad_json(file, number, line, error) from None


def records(file: File) -> tuple[str, Iterator[tuple[int, Record]]]:
    """What the file's objects are called ("line" or "record"), and each with its number."""
    file.require_content()
    if _INDENTED.match(file.head):
        return "record", _array(file)
    return "line", _json_lines(file)


def parse_json(text: str) -> Any:
    """One JSON value. Half of an emoji, as apps leave when they cut a text, is dropped."""
    try:
        return from_json(text)
    except ValueError:
        return from_json(_SURROGATES.sub(r"\1", text))


def _array(file: File) -> Iterator[tuple[int, Record]]:
    value = document(file)
    for number, record in enumerate(value if isinstance(value, list) else [value], 1):
        if not isinstance(record, dict):
            raise InputError(f"{file.label}, record {number}: not a JSON object. Write {{...}}.")
        yield number, record


def _json_lines(file: File) -> Iterator[tuple[int, Record]]:
    for number, line in file.lines():
        try:
            record = parse_json(line)
        except ValueError as error:
            if not line.strip():
                continue
            raise _bad_json(file, number, line, error) from None
        if not isinstance(record, dict):
            raise file.bad_line(number, line, "not a JSON object. Write one {...} a line.")
        yield number, record


def _bad_json(file: File, number: int, line: str, error: ValueError) -> InputError:
    cause = re.sub(r" at line \d+ ", " at ", str(error))
    if "recursion" in cause:
        cause = f"nested deeper than the limit of {MAX_JSON_DEPTH} levels"
    problem = f"not valid JSON ({cause}). Mend the line, or export the file again."
    return file.bad_line(number, line.strip("\n "), problem)
