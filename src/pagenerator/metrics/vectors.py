"""Reads word vectors in GloVe's or word2vec's text format: plain, gzip or zip."""

import gzip
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from pagenerator.errors import InputError
from pagenerator.metrics.statistics import Floats

MAX_LINE_BYTES = 1 << 20
_REMEDY = "Give --vectors a GloVe or word2vec text file: on each line a word, then its numbers."


def read_vectors(
    path: str | Path, wanted: Collection[str], lines: int | None = None
) -> dict[str, Floats]:
    """The vectors of the `wanted` lower-case words, so that a large file costs little memory.

    A word that the file has only with capitals takes its first such vector.

    Args:
        path: The file. One of several in a zip is named as in `glove.6B.zip/glove.6B.50d.txt`.
        wanted: The words to keep.
        lines: Read only this many, to check a file quickly.
    """
    vectors: dict[str, Floats] = {}
    size = 0
    for number, line in enumerate(islice(_lines(Path(path)), lines), start=1):
        word, *rest = line.split(None, 1) or [b""]
        spelling = word.decode("utf-8-sig", errors="replace")
        key = spelling.lower()
        if not word or (size and key not in wanted):
            continue
        fields = rest[0].split() if rest else []
        if not size and len(fields) == 1 and spelling.isdigit() and fields[0].isdigit():
            continue  # word2vec's header
        size = size or len(fields)
        vector = _numbers(fields[-size:])
        if len(fields) > size and _numbers(fields[:1]) is None:
            continue  # A phrase, as GloVe's larger files have.
        if vector is None or len(fields) != size:
            expected = f"{size} numbers" if vectors else "numbers"
            raise InputError(f"{path}, line {number}: expected a word and {expected}. {_REMEDY}")
        if key in wanted and (key not in vectors or spelling == key):
            vectors[key] = vector
    if not size:
        raise InputError(f"{path} holds no vectors. {_REMEDY}")
    return vectors


def _numbers(fields: list[bytes]) -> Floats | None:
    try:
        numbers = np.array([float(field) for field in fields])
    except ValueError:
        return None
    return numbers if fields and np.isfinite(numbers).all() else None


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with ExitStack() as stack:
            stream = _open(path, stack)
            while line := stream.readline(MAX_LINE_BYTES):
                if len(line) == MAX_LINE_BYTES:
                    raise InputError(f"{path} has a line of over 1 MB. {_REMEDY}")
                yield line
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}. {_REMEDY}") from error


def _open(path: Path, stack: ExitStack) -> IO[bytes] | gzip.GzipFile:
    outer = next((parent for parent in path.parents if parent.is_file()), path)
    file = stack.enter_context(outer.open("rb"))
    if file.peek(2).startswith(b"\x1f\x8b"):
        return stack.enter_context(gzip.GzipFile(fileobj=file))
    if not file.peek(4).startswith(b"PK\x03\x04"):
        return file
    archive = stack.enter_context(zipfile.ZipFile(file))
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
    chosen = [name for name in names if outer == path or outer / name == path]
    if len(chosen) != 1:
        choices = ", ".join(str(outer / name) for name in names[:10]) or "(it is empty)"
        raise InputError(f"Give --vectors one of the files in {outer}: {choices}")
    return stack.enter_context(archive.open(chosen[0]))
