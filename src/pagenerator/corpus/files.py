"""The files of a source, read in place and within limits, as bytes, text or lines."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import IO

from pagenerator.errors import InputError

MAX_FILE_BYTES = 2 * 2**30  # once unpacked; for an archive, all members but media
MAX_EXPANSION = 200  # chats pack about 5 to 30 times
MAX_MEMBERS = 200_000
MAX_LINE_CHARACTERS = 10_000_000

# Never opened when they lie in a folder or archive.
MEDIA = (
    *("jpg", "jpeg", "png", "gif", "webp", "heic", "tgs", "was", "mp4", "mov", "webm", "3gp"),
    *("opus", "ogg", "mp3", "m4a", "aac", "amr", "wav", "pdf", "vcf", "apk"),
)

_ALWAYS_UNPACKED_BYTES = 32 * 2**20
_HEAD_BYTES = 2**16
_LINE_READ = MAX_LINE_CHARACTERS + 1
# Unicode, and what Windows saves in each region. Rarer encodings would win on short files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "latin-1"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
)
# What zipfile and gzip raise at a damaged, encrypted or unsupported file.
_DAMAGE = (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, ValueError, OSError)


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
            size = place.stat().st_size
            return cls(label, PurePosixPath(place.name), size, lambda: place.open("rb"), encoding)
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

    @property
    def is_zip(self) -> bool:
        """Whether this is a zip file, as an archive or a workbook is."""
        return self.start.startswith((b"PK\x03\x04", b"PK\x05\x06"))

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
        except UnicodeError as error:
            before = data[: getattr(error, "start", 0)].decode(encoding, "replace")
            raise self._undecodable(before.count("\n") + 1, encoding) from None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number. U+2028 ends none, as it can stand in a message."""
        data = self.data()
        encoding = self.encoding or _encoding_of(data)
        stream = io.TextIOWrapper(io.BytesIO(data), encoding)
        try:
            for number, line in enumerate(iter(partial(stream.readline, _LINE_READ), ""), 1):
                if len(line) == _LINE_READ and len(line.rstrip("\n")) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{self.label}, line {number}: over the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters a line. Split or remove it."
                    )
                yield number, line.rstrip("\n").removeprefix("\ufeff")
        except UnicodeError:
            self.text()  # says on which line
            raise self._undecodable(1, encoding) from None

    def bad_line(self, number: int, line: str, problem: str) -> InputError:
        """An error that shows a line, with its invisible characters escaped."""
        shown = repr(line[:100]) + ("..." if len(line) > 100 else "")
        return InputError(f"{self.label}, line {number}: {problem} The line is {shown}")

    def _undecodable(self, number: int, encoding: str) -> InputError:
        return InputError(
            f"{self.label}, line {number}: not {encoding} text. "
            "Name the file's encoding with --encoding, or save it as UTF-8."
        )

    @contextmanager
    def _open(self) -> Iterator[IO[bytes] | gzip.GzipFile]:
        with _undamaged(self.label), self.opener() as stream:
            packed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            yield gzip.GzipFile(fileobj=stream) if packed else stream


def folder_files(folder: Path, encoding: str | None) -> list[File]:
    """The files in and under a folder."""
    paths = list(islice(folder.rglob("*"), MAX_MEMBERS + 1))
    _check_count(str(folder), len(paths))
    files = []
    for path in filter(Path.is_file, paths):
        file = File.at(path, encoding)
        file.path = PurePosixPath(path.relative_to(folder).as_posix())
        files.append(file)
    return _readable_in_order(files)


@contextmanager
def archive_files(archive: File) -> Iterator[list[File]]:
    """The members of a zip file. Nothing is unpacked to disk."""
    with ExitStack() as stack:
        with _undamaged(archive.label):
            members = stack.enter_context(zipfile.ZipFile(stack.enter_context(archive.opener())))
        _check_count(archive.label, len(members.infolist()))
        files = _readable_in_order(
            File(
                f"{archive.label}/{member.filename}",
                PurePosixPath(member.filename.replace("\\", "/")),
                member.file_size,
                partial(members.open, member),
                archive.encoding,
            )
            for member in members.infolist()
            if not member.filename.endswith("/")
        )
        # zipfile stops at a member's declared size, so the declarations can be trusted.
        if sum(file.size for file in files) > _unpacked_limit(archive.size):
            raise _too_large(archive.label)
        yield files


def _readable_in_order(files: Iterable[File]) -> list[File]:
    def readable(file: File) -> bool:
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in file.path.parts)
        return not hidden and file.path.suffix.lower()[1:] not in MEDIA

    return sorted(filter(readable, files), key=lambda file: file.path.parts)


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
            f"{label} cannot be read ({error}). Export it again, or unpack it first."
        ) from None
