"""A study's labels as a file for other tools."""

import csv
from collections.abc import Iterator
from pathlib import Path

from pagenerator.errors import InputError
from pagenerator.study.store import Study
from pagenerator.terminal import json_line

_COLUMNS = ("system", "task", "rater", "label", "case", "speaker", "query", "reply", "time")


def export_labels(study: Study, path: Path, overwrite: bool = False) -> int:
    """Write one row for each label and each system that gave its reply; return how many.

    A `.jsonl` file holds the exact text. A `.csv` file is for spreadsheets.
    """
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".jsonl"):
        raise InputError(f"--export must end in .csv or .jsonl, not {path}.")
    if path.exists() and (not overwrite or path.samefile(study.path)):
        raise InputError(f"{path} already exists. Choose another --export, or give --overwrite.")
    rows = list(_rows(study))
    if suffix == ".jsonl":
        lines = (json_line(dict(zip(_COLUMNS, row, strict=True))) + "\n" for row in rows)
        path.write_text("".join(lines), encoding="utf-8")
    else:
        # Excel reads UTF-8 only after a byte-order mark.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerows([_COLUMNS, *(map(_as_text, row) for row in rows)])
    return len(rows)


def _rows(study: Study) -> Iterator[tuple[object, ...]]:
    cases = study.cases()
    for rater, task, number, reply, label, time in study.labels():
        case = cases[number]
        for system, text in case.replies.items():
            if text == reply and label is not None:
                yield system, task, rater, label, number, case.speaker, case.query, reply, time


def _as_text(cell: object) -> object:
    """`cell`, after an apostrophe if a spreadsheet would take it for a formula or a number."""
    if not isinstance(cell, str):
        return cell
    formula = cell.lstrip().startswith(tuple("=+-@＝＋－＠"))
    number = any(map(str.isdigit, cell)) and not any(c.isalpha() for c in cell if c not in "eE")
    return f"'{cell}" if formula or number else cell
