"""Tables of messages or pairs: CSV with any usual separator, workbooks and Parquet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice

from pagenerator.corpus.columns import Columns, read_rows
from pagenerator.corpus.files import MAX_LINE_CHARACTERS, File, check_size, open_zip
from pagenerator.corpus.messages import Transcript
from pagenerator.corpus.reading import Reading
from pagenerator.errors import InputError

Rows = Iterator[tuple[int, list[str]]]

_SEPARATORS = ",\t;|"
_TITLE_ROWS = 30  # the header is looked for in this many rows
_WORKBOOK_PARTS = ("xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml")


def recognise(file: File, reading: Reading) -> bool:
    if file.start.startswith(b"PAR1") or is_workbook(file):
        return True
    return separator(file, lambda row: not Columns(row, reading).problem) is not None


def read(file: File, reading: Reading) -> Transcript:
    if file.start.startswith(b"PAR1"):
        sheets, unit = [_parquet_rows(file)], "row"
    elif is_workbook(file):
        sheets, unit = list(_workbook_sheets(file)), "row"
    else:
        found = separator(file, lambda row: not Columns(row, reading).problem)
        sheets, unit = [csv_rows(file, found or _commonest_separator(file))], "line"
    transcript = Transcript()
    problems = []
    for rows in sheets:
        columns = _header(rows, reading)
        if columns.problem:
            problems.append(columns.problem)
            continue
        body = ((n, columns, cells) for n, cells in under(columns.header, rows, file))
        sheet = read_rows(body, file.label, unit)
        transcript.dropped += sheet.dropped
        for name, messages in sheet.chats.items():
            taken = name and name in transcript.chats
            transcript.chats[f"{name} {len(transcript.chats)}" if taken else name] += messages
    if len(problems) == len(sheets):
        raise InputError(f"{file.label}: {problems[0] if problems else 'no sheet. Save it again.'}")
    return transcript


def is_workbook(file: File) -> bool:
    """Whether the file is an Excel or OpenDocument workbook."""
    if not file.is_zip:
        return file.start.startswith(b"\xd0\xcf\x11\xe0") and file.path.suffix.lower() == ".xls"
    with open_zip(file) as members:
        return any(name.replace("\\", "/") in _WORKBOOK_PARTS for name in members.namelist())


def is_named_csv(file: File) -> bool:
    """Whether the file's name says that it is a delimited table."""
    return any(suffix.lower() in (".csv", ".tsv") for suffix in file.path.suffixes)


def is_delimited(file: File) -> bool:
    """Whether the file looks like a table, though perhaps with unknown columns."""
    if is_named_csv(file):
        return True
    lines = file.head.split("\n")[:3]
    return len(lines) > 1 and all(_commonest_separator(file) in line for line in lines if line)


def separator(file: File, is_header: Callable[[list[str]], bool]) -> str | None:
    """The separator under which one of the first rows is a header."""
    lines = list(islice(filter(str.strip, file.head.split("\n")), _TITLE_ROWS))
    for line in lines:
        for candidate in _SEPARATORS:
            with suppress(csv.Error):
                row = next(csv.reader([line], delimiter=candidate, skipinitialspace=True))
                if len(row) > 1 and is_header(row):
                    return candidate
    return None


def csv_rows(file: File, delimiter: str) -> Rows:
    """The rows of a delimited file, each with the number of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    quoted = delimiter != "\t" or _tabs_are_quoted(file.text())
    reader = csv.reader(
        (f"{line}\n" for _, line in file.lines()),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number = 1
    try:
        for row in reader:
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        _, line = next(islice(file.lines(), number - 1, None))
        problem = f'broken quoting ({error}). Quote the whole cell, and write " in it as "".'
        raise file.bad_line(number, line, problem) from None


def under(header: Iterable[str], rows: Rows, file: File) -> Rows:
    """The rows under a header, each one cell wider than it. Empty rows are skipped."""
    header = list(header)
    width = len(header)
    for number, row in rows:
        if not any(row) or row == header:
            continue
        if len(row) > width and any(map(str.strip, row[width:])):
            problem = f"{len(row)} cells under {width} columns. Quote text that holds a separator."
            raise file.bad_line(number, " | ".join(row), problem)
        yield number, row[:width] + [""] * (1 + max(0, width - len(row)))


def _header(rows: Rows, reading: Reading) -> Columns:
    """The first row that names the columns, or else the likeliest, with its problem."""
    likeliest: list[str] = []
    for _, row in islice(((n, row) for n, row in rows if any(row)), _TITLE_ROWS):
        if not (columns := Columns(row, reading)).problem:
            return columns
        likeliest = max(likeliest, row, key=lambda cells: min(2, sum(map(bool, cells))))
    return Columns(likeliest, reading)


def _commonest_separator(file: File) -> str:
    lines = file.head.split("\n")[:_TITLE_ROWS]
    return max(_SEPARATORS, key=lambda candidate: sum(candidate in line for line in lines))


def _tabs_are_quoted(text: str) -> bool:
    """Spreadsheets quote cells between tabs; programs that join cells with tabs do not."""
    openings = re.finditer(r'(?<![^\t\n])"(?:(?:[^"]++|"")*+"(?![^\t\n])|())', text)
    return all(opening[1] is None for opening in openings)


def _workbook_sheets(file: File) -> Iterator[Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    if file.is_zip:
        with open_zip(file) as members:
            check_size(file.label, sum(part.file_size for part in members.infolist()), file.size)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.data()))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False)
            yield enumerate((list(map(_cell, row)) for row in rows), 1)
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise InputError(
                f"{file.label}: a sheet spans more than the limit of 100,000,000 cells. "
                "Delete any stray cell far from the table, or save the sheet as CSV."
            ) from None
        raise InputError(f"{file.label}: not a workbook ({error}). Save it again.") from None


def _parquet_rows(file: File) -> Rows:
    import polars

    try:
        scan = polars.scan_parquet(file.data())
        scan = scan.drop(name for name, kind in scan.collect_schema().items() if kind.is_nested())
        # Parquet stores a repeated value once, so a tiny file can hold any amount of text.
        cells = scan.select(polars.len()).collect().item() * len(scan.collect_schema())
        check_size(file.label, cells, file.size)
        lengths = (
            polars.col(polars.String).str.len_bytes(),
            polars.col(polars.Binary).bin.size(),
            polars.col(polars.Categorical, polars.Enum).cat.len_bytes(),
        )
        sizes = scan.select(length.cast(polars.Int64).sum() for length in lengths).collect()
        check_size(file.label, cells + sum(map(sum, sizes.rows())), file.size)
        frame = scan.collect()
    except (polars.exceptions.PolarsError, polars.exceptions.PanicException, OSError) as error:
        raise InputError(f"{file.label}: not Parquet ({error}). Save it again.") from None
    yield 0, frame.columns
    yield from enumerate((list(map(_cell, row)) for row in frame.iter_rows()), 1)


def _cell(value: object) -> str:
    """A cell as the spreadsheet shows it."""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")  # the time can have a column of its own
    if isinstance(value, bytes):  # Impala and old versions of Spark store text so
        return value.decode(errors="replace")
    return "" if value is None else str(value)
