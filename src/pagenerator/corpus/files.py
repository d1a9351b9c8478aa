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
from itertools import accumulate, islice
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import IO

from pagenerator.corpus.messages import with_lf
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
_CHUNK_BYTES = 4 * (MAX_LINE_CHARACTERS + 1)  # too long for one line in any encoding
_ZIP64_END_BYTES = 98
_GZIP = b"\x1f\x8b"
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
            label, data = "standard input", _gathered(sys.stdin.buffer, "standard input")
        elif place.is_file():
            size = place.stat().st_size
            return cls(label, PurePosixPath(place.name), size, lambda: place.open("rb"), encoding)
        elif place.is_fifo():
            with place.open("rb") as pipe:
                data = _gathered(pipe, label)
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

    @cached_property
    def unpacked_size(self) -> int:
        """Its bytes once gunzipped. They are counted, not kept, so a refusal needs no memory."""
        size = self.size
        with _undamaged(self.label), self.opener() as packed:
            if packed.read(2) == _GZIP:
                packed.seek(0)
                stream = gzip.GzipFile(fileobj=packed)
                while stream.read(2**20):
                    check_size(self.label, stream.tell(), packed.tell())
                size = stream.tell()
        return size

    def data(self, has_lines: bool = False) -> bytes:
        """All the bytes, unpacked. If the file `has_lines`, an endless one stops the reading."""
        check_size(self.label, self.unpacked_size, self.size)
        with self._open() as stream:
            return _gathered(stream, self.label, has_lines)

    def text(self) -> str:
        """All the lines as one text."""
        return self.decode(self.data(has_lines=True))

    def decode(self, data: bytes) -> str:
        """The file's `data` as text, with LF for every line end."""
        encoding = self.encoding or _encoding_of(data)
        try:
            return _uniform(data.decode(encoding))
        except UnicodeError as error:
            before = data[: getattr(error, "start", 0)].decode(encoding, "replace")
            raise self._undecodable(before.count("\n") + 1, encoding) from None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number. U+2028 ends none, as it can stand in a message."""
        data = self.data(has_lines=True)
        encoding = self.encoding or _encoding_of(data)
        stream = io.TextIOWrapper(io.BytesIO(data), encoding)
        try:
            for number, line in enumerate(iter(partial(stream.readline, _LINE_READ), ""), 1):
                if len(line) == _LINE_READ and len(line.rstrip("\n")) > MAX_LINE_CHARACTERS:
                    raise _too_long(self.label, number)
                yield number, line.rstrip("\n").removeprefix("\ufeff")
        except UnicodeError:
            self.decode(data)  # says on which line
            raise self._undecodable(1, encoding) from None

    def require_content(self) -> None:
        """Raise InputError if the file is empty, as a failed export or download leaves it."""
        if not self.head.strip():
            raise InputError(f"{self.label} is empty. Export or download it again.")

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
            packed = stream.read(2) == _GZIP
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
def open_zip(archive: File) -> Iterator[zipfile.ZipFile]:
    """A zip file's directory."""
    with ExitStack() as stack:
        with _undamaged(archive.label):
            stream = stack.enter_context(archive.opener())
            _check_count(archive.label, _declared_members(stream, archive.size))
            members = stack.enter_context(zipfile.ZipFile(stream))
        _check_count(archive.label, len(members.infolist()))
        yield members


@contextmanager
def archive_files(archive: File) -> Iterator[list[File]]:
    """The members of a zip file. Nothing is unpacked to disk."""
    with open_zip(archive) as members:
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
        check_size(archive.label, sum(file.size for file in files), archive.size)
        for total in accumulate(file.unpacked_size for file in files):  # some can be gzipped
            check_size(archive.label, total, archive.size)
        yield files


def check_size(label: str, unpacked: int, packed: int) -> None:
    """Raise InputError if a file of `packed` bytes may not unpack to this many."""
    if unpacked > MAX_FILE_BYTES:
        raise InputError(
            f"{label} holds more than the limit of {MAX_FILE_BYTES // 2**30} GB. "
            "Split it into smaller files."
        )
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{label} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If it does hold chats, unpack it or save it as CSV."
        )


def _gathered(stream: IO[bytes] | gzip.GzipFile, label: str, has_lines: bool = False) -> bytes:
    data = io.BytesIO()
    try:
        while chunk := stream.read(_CHUNK_BYTES):
            if has_lines and len(chunk) == _CHUNK_BYTES and not (b"\n" in chunk or b"\r" in chunk):
                raise _too_long(label, data.getvalue().count(b"\n") + 1)
            data.write(chunk)
            check_size(label, data.tell(), data.tell())
    except MemoryError:
        raise InputError(f"{label} does not fit in memory. Split it into smaller files.") from None
    return data.getvalue()


def _declared_members(stream: IO[bytes], size: int) -> int:
    """The count in a zip file's ZIP64 end record, which it has if there are over 65,535.

    zipfile tells the count only after it has built an object for every member.
    """
    stream.seek(max(0, size - _ZIP64_END_BYTES))
    end = stream.read()
    return int.from_bytes(end[32:40], "little") if end.startswith(b"PK\x06\x06") else 0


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
    return with_lf(text).removeprefix("\ufeff")


def _too_long(label: str, number: int) -> InputError:
    return InputError(
        f"{label}, line {number}: over the limit of {MAX_LINE_CHARACTERS:,} characters a line. "
        "Split or remove it."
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
    except InputError:  # a ValueError too
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{label} cannot be read ({error}). Export it again, or unpack it first."
        ) from None
