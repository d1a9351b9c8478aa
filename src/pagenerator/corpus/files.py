"""The files of a source, read in place and within limits, as bytes, text, lines or JSON."""

import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pydantic_core import from_json

from pagenerator.errors import InputError

MAX_FILE_BYTES = 2 * 2**30  # once unpacked
MAX_ARCHIVE_BYTES = 4 * 2**30  # all the members that are read; media are not
MAX_EXPANSION = 200  # chats pack about 5 to 30 times
MAX_MEMBERS = 200_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_JSON_DEPTH = 200  # the parser's own limit

_ALWAYS_UNPACKED_BYTES = 32 * 2**20
_HEAD_BYTES = 2**16
# Unicode, and what Windows saves in each region. Rarer encodings would win on short files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "latin-1"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
)
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)
_SURROGATES = re.compile(
    r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)


@dataclass
class File:
    """A file on disk or in an archive, gzipped or not.

    Attributes:
        label: What messages to the user call it.
        path: Its place in its folder or archive.
        size: Its bytes as stored.
    """

    label: str
    path: PurePosixPath
    size: int
    opener: Callable[[], IO[bytes]]
    encoding: str | None = None

    @classmethod
    def at(cls, path: str | Path, encoding: str | None = None) -> "File":
        """The file or pipe at `path`, or standard input for "-"."""
        label, place = str(path), Path(path)
        if label == "-":
            label, data = "standard input", sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        elif place.is_file():
            opener = partial(place.open, "rb")
            return cls(label, PurePosixPath(place.name), place.stat().st_size, opener, encoding)
        elif place.is_fifo():
            with place.open("rb") as pipe:
                data = pipe.read(MAX_FILE_BYTES + 1)
        else:
            problem = "is not a file" if place.exists() else "does not exist"
            raise InputError(f"{label} {problem}. Check the path.")
        return cls(label, PurePosixPath(place.name), len(data), partial(io.BytesIO, data), encoding)

    @cached_property
    def start(self) -> bytes:
        """The first bytes, from which the format is recognised."""
        with self._open() as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def head(self) -> str:
        """The start as text."""
        return _uniform(self.start.decode(self.encoding or _encoding_of(self.start), "replace"))

    def data(self) -> bytes:
        """All the bytes, unpacked."""
        limit = _unpacked_limit(self.size)
        data = io.BytesIO()
        with self._open() as stream:
            while self.size <= limit and data.tell() <= limit and (chunk := stream.read(2**24)):
                data.write(chunk)
        if max(self.size, data.tell()) > limit:
            raise _too_large(self.label)
        return data.getvalue()

    def text(self) -> str:
        """All the text, with LF for every line end."""
        data = self.data()
        encoding = self.encoding or _encoding_of(data)
        try:
            return _uniform(data.decode(encoding))
        except UnicodeDecodeError as error:
            before = data[: error.start].decode(encoding, "replace")
            raise InputError(
                f"{self.label}, line {before.count(chr(10)) + 1}: not {encoding} text. "
                "Name the file's encoding with --encoding, or save it as UTF-8."
            ) from None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number. Only LF ends a line: U+2028 can stand in a message."""
        text, start, number = self.text(), 0, 0
        while start < len(text):
            end = text.find("\n", start + 2**20)
            end = len(text) - text.endswith("\n") if end < 0 else end
            for line in text[start:end].split("\n"):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{self.label}, line {number}: over the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters a line. Split or remove it."
                    )
                yield number, line
            start = end + 1

    def json(self) -> Any:
        """The whole file as one JSON value."""
        text = self.text()
        try:
            return parse_json(text)
        except ValueError as error:
            place = re.search(r"line (\d+)", str(error))
            number = int(place[1]) if place else 1
            line = next(islice(io.StringIO(text), number - 1, None), "")
            raise self._bad_json(number, line, error) from None

    def json_lines(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each line's JSON object, with the line's number. Blank lines are skipped."""
        for number, line in self.lines():
            try:
                record = parse_json(line)
            except ValueError as error:
                if not line.strip():
                    continue
                raise self._bad_json(number, line, error) from None
            if not isinstance(record, dict):
                raise self.bad_line(number, line, "not a JSON object. Write one {...} a line.")
            yield number, record

    def bad_line(self, number: int, line: str, problem: str) -> InputError:
        """An error that shows a line, with its invisible characters escaped."""
        shown = repr(line[:100]) + ("..." if len(line) > 100 else "")
        return InputError(f"{self.label}, line {number}: {problem} The line is {shown}")

    def _bad_json(self, number: int, line: str, error: ValueError) -> InputError:
        cause = re.sub(r" at line \d+ ", " at ", str(error))
        if "recursion" in cause:
            cause = f"nested deeper than the limit of {MAX_JSON_DEPTH} levels"
        problem = f"not valid JSON ({cause}). Mend the line, or export the file again."
        return self.bad_line(number, line.strip("\n "), problem)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes] | gzip.GzipFile]:
        with _undamaged(self.label), self.opener() as stream:
            packed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            yield gzip.GzipFile(fileobj=stream) if packed else stream


def read_json_lines(path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """The (line number, object) of each record in a JSON Lines file, or on stdin for "-".

    Raises:
        InputError: If the file is missing or too large, or at the first line that is no object.
    """
    return File.at(path).json_lines()


def parse_json(text: str) -> Any:
    """One JSON value. Half of an emoji, as apps leave when they cut a text, is dropped."""
    try:
        return from_json(text)
    except ValueError:
        return from_json(_SURROGATES.sub(r"\1", text))


def folder_files(folder: Path, encoding: str | None) -> list[File]:
    """The files in and under a folder."""
    paths = list(islice(folder.rglob("*"), MAX_MEMBERS + 1))
    _check_count(str(folder), len(paths))
    files = []
    for path in filter(Path.is_file, paths):
        file = File.at(path, encoding)
        file.path = PurePosixPath(path.relative_to(folder).as_posix())
        files.append(file)
    return _visible_in_order(files)


@contextmanager
def archive_files(archive: File) -> Iterator[list[File]]:
    """The members of a zip file. Nothing is unpacked to disk."""
    opened: dict[str, int] = {}

    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        if member.file_size > _unpacked_limit(member.compress_size):
            raise _too_large(f"{archive.label}/{member.filename}")
        return members.open(member)

    with _undamaged(archive.label), archive.opener() as stream, zipfile.ZipFile(stream) as members:
        _check_count(archive.label, len(members.infolist()))
        yield _visible_in_order(
            [
                File(
                    f"{archive.label}/{member.filename}",
                    PurePosixPath(member.filename.replace("\\", "/")),
                    member.file_size,
                    partial(open_member, member),
                    archive.encoding,
                )
                for member in members.infolist()
                if not member.is_dir()
            ]
        )


def _visible_in_order(files: list[File]) -> list[File]:
    def hidden(part: str) -> bool:
        return part.startswith((".", "~$", "__MACOSX")) and part != ".."

    visible = (file for file in files if not any(map(hidden, file.path.parts)))
    return sorted(visible, key=lambda file: file.path.parts)


def _encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=max(1, len(data)))
    return found["encoding"] or "utf-8"


def _uniform(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff")


def _unpacked_limit(packed_size: int) -> int:
    return min(MAX_FILE_BYTES, max(_ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed_size))


def _too_large(label: str) -> InputError:
    return InputError(
        f"{label} is over the limit of {MAX_FILE_BYTES // 2**30} GB a file, or unpacks to over "
        f"{MAX_EXPANSION} times its size. Unpack it, and split it into smaller files."
    )


def _check_count(label: str, count: int) -> None:
    if count > MAX_MEMBERS:
        raise InputError(
            f"{label} holds more than the limit of {MAX_MEMBERS:,} files. "
            "Export without media, or give only the chats."
        )


@contextmanager
def _undamaged(label: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"{label} cannot be unpacked ({error}). Export it again, or unpack it yourself."
        ) from None
