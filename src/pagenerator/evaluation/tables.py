"""A report's tables, and their form as text, Markdown and LaTeX."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len

from pagenerator.evaluation.catalogue import ATTRIBUTION, METRICS, OTHER_SEED, control_of
from pagenerator.evaluation.scores import Score, Scores
from pagenerator.evaluation.systems import FIXED_ROWS, REAL
from pagenerator.metrics.statistics import SIGNIFICANT
from pagenerator.terminal import printable

LEGEND = "± spans the 95% interval. At p ≤ 0.01: * beats every other system, † beats its control."
_MOST_SPEAKERS = 12
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "≤": r"$\le$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
}


class Cell(NamedTuple):
    """A number, with the reach of its interval and its marks."""

    value: str = ""
    margin: str = ""
    best: bool = False
    beats_control: bool = False

    @property
    def marks(self) -> str:
        """The signs of `LEGEND`."""
        return "*" * self.best + "†" * self.beats_control


class Row(NamedTuple):
    """One line of a table. `kind` is "system", "fixed" or "control"."""

    name: str
    kind: str
    cells: list[Cell]


class Table(NamedTuple):
    """What every format shows."""

    title: str
    headings: list[str]
    rows: list[Row]
    notes: list[str]


def all_tables(report: Scores) -> list[Table]:
    """The tables of metrics, and that of speakers."""
    by_speaker = _speaker_table(report)
    return [*_metric_tables(report), *([by_speaker] if by_speaker else [])]


def as_text(report: Scores) -> str:
    """For a terminal."""
    lines = []
    for table in all_tables(report):
        grid = [[table.title, *table.headings]]
        for row in table.rows:
            cells = (f"{cell.value} {cell.margin}{cell.marks}" for cell in row.cells)
            grid.append(["  " * (row.kind == "control") + row.name, *cells])
        grid = [[printable(re.sub(r"[\n\t]", " ", text)) for text in line] for line in grid]
        widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
        grid.insert(1, ["─" * width for width in widths])
        for line in grid:
            padded = (t + " " * (w - cell_len(t)) for t, w in zip(line, widths, strict=True))
            lines.append("  ".join(padded).rstrip())
        lines += [*table.notes, ""]
    return "\n".join([*lines, LEGEND, printable(report.signature)])


def as_markdown(report: Scores) -> str:
    """Tables in GitHub's Markdown, with the best in bold."""
    lines = []
    for table in all_tables(report):
        grid = [["", *map(_markdown, table.headings)], ["---", *["---:"] * len(table.headings)]]
        for row in table.rows:
            cells = [
                (f"**{c.value}**" if c.best else c.value) + f" {c.margin}{_markdown(c.marks)}"
                for c in row.cells
            ]
            name = _markdown(row.name)
            grid.append([f"&emsp;*{name}*" if row.kind == "control" else name, *cells])
        lines += [f"## {table.title}", "", *(f"| {' | '.join(line)} |" for line in grid), ""]
        lines += [" ".join(map(_markdown, table.notes)), ""]
    return "\n".join(
        [*lines, _markdown(LEGEND), "", "    " + " ".join(report.signature.split()), ""]
    )


def as_latex(report: Scores) -> str:
    """Tables for the booktabs package, with the best in bold."""
    lines = [r"% Needs \usepackage{booktabs}.", "% " + " ".join(report.signature.split())]
    for table in _metric_tables(report):
        lines += [r"\begin{table*}", r"\centering\small"]
        lines += [rf"\begin{{tabular}}{{l{'r' * len(table.headings)}}}", r"\toprule"]
        lines += [" & ".join(["", *map(_latex, table.headings)]) + r" \\", r"\midrule"]
        for row in table.rows:
            cells = [
                (rf"\textbf{{{c.value}}}" if c.best else c.value) + _latex(f" {c.margin}{c.marks}")
                for c in row.cells
            ]
            name = (r"\quad " if row.kind == "control" else "") + _latex(row.name)
            lines += [r"\midrule"] * (row.name == REAL) + [" & ".join([name, *cells]) + r" \\"]
        caption = _latex(" ".join([f"{table.title}.", *table.notes, LEGEND]))
        lines += [r"\bottomrule", r"\end{tabular}", rf"\caption{{{caption}}}", r"\end{table*}", ""]
    return "\n".join(lines)


def _metric_tables(report: Scores) -> Iterator[Table]:
    """The tables that have any score, with each system's controls on the row below it."""
    for title in dict.fromkeys(metric.table for metric in METRICS.values()):
        metrics = [
            name
            for name, metric in METRICS.items()
            if metric.table == title and any(name in report[system] for system in report.results)
        ]
        if metrics:
            headings = [METRICS[m].label + ("", " ↑", " ↓")[METRICS[m].better] for m in metrics]
            yield Table(title, headings, list(_rows(report, metrics)), _notes(report, metrics))


def _speaker_table(report: Scores) -> Table | None:
    """Attribution for the speakers with most training replies."""
    results = {name: r.speakers for name, r in report.results.items() if r.speakers}
    results = {name: found for name, found in results.items() if name not in FIXED_ROWS[1:]}
    if not results:
        return None
    rows = []
    for speaker, label in list(report.speakers.items())[:_MOST_SPEAKERS]:
        scores = [found.get(speaker) for found in results.values()]
        cells = [Cell(f"{s.value:.2f}", f"({s.mistaken:.2f})") if s else Cell() for s in scores]
        rows.append(Row(label, "system", cells))
    notes = ["In brackets: how often a rival's reply is given to this speaker too."]
    if len(report.speakers) > len(rows):
        notes.append(f"The JSON has all {len(report.speakers):,} eligible speakers.")
    return Table("Attribution by speaker", list(results), rows, notes)


def _rows(report: Scores, metrics: list[str]) -> Iterator[Row]:
    best = {metric: report.best(metric) for metric in metrics}
    for name in report.results:
        scores, cells = report[name], []
        if not scores.keys() & metrics:
            continue
        for metric in metrics:
            p = report.p_control(metric, name)
            lead = p is not None and scores[metric].value - scores[control_of(metric)].value
            beats = p is not None and p <= SIGNIFICANT and lead * METRICS[metric].better > 0
            cell = _cell(scores.get(metric), metric)
            cells.append(cell._replace(best=best[metric] == name, beats_control=beats))
        yield Row(name, "fixed" if name in FIXED_ROWS else "system", cells)
        controls = [_cell(scores.get(control_of(metric)), metric) for metric in metrics]
        if METRICS[metrics[0]].table != ATTRIBUTION and any(cell.value for cell in controls):
            yield Row("control", "control", controls)
    if METRICS[metrics[0]].table == ATTRIBUTION:
        yield Row("chance", "fixed", [_shared_cell(report, control_of(m), m) for m in metrics])
    if "urank" in metrics and (other := _shared_cell(report, OTHER_SEED, "urank")).value:
        yield Row("s2sa, another seed", "fixed", [other, *[Cell()] * (len(metrics) - 1)])


def _cell(score: Score | None, metric: str) -> Cell:
    if score is None:
        return Cell()
    digits = METRICS[metric].digits
    reach = max(score.high - score.value, score.value - score.low)
    return Cell(f"{score.value:.{digits}f}", f"±{reach:.{digits}f}" if reach > 1e-9 else "")


def _shared_cell(report: Scores, name: str, metric: str) -> Cell:
    return _cell(_first(report, name), metric)


def _first(report: Scores, name: str) -> Score | None:
    return next((report[system][name] for system in report.results if name in report[system]), None)


def _notes(report: Scores, metrics: list[str]) -> list[str]:
    """What the controls are, and how much each column leaves out."""
    notes: dict[str, list[str]] = {}
    for name in metrics:
        metric = METRICS[name]
        if metric.control and metric.table != ATTRIBUTION and _first(report, control_of(name)):
            notes.setdefault(f"control is {metric.control}", []).append(metric.label)
    for name in metrics:
        if score := _first(report, name):
            note = _counted(score.examples, "example")
            if score.examples_left_out or score.speakers_left_out:
                note += f"; left out {_counted(score.examples_left_out, 'example')}"
                note += f" and {_counted(score.speakers_left_out, 'speaker')}"
            notes.setdefault(note, []).append(METRICS[name].label)
    return [
        f"{', '.join(labels)}: {note}." if len(labels) < len(metrics) else f"{note.capitalize()}."
        for note, labels in notes.items()
    ]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$@#!]|:(?=\S))", r"\\\1", printable(" ".join(text.split())))


def _latex(text: str) -> str:
    return printable(re.sub(r"\s", " ", text)).translate(str.maketrans(_LATEX))
