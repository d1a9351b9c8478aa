"""Files of prompts and of replies, by which any system can be scored without Python."""

from collections.abc import Iterable
from pathlib import Path

from pagenerator.corpus import read_json_lines
from pagenerator.errors import InputError
from pagenerator.evaluation.examples import Examples
from pagenerator.responder import Prompt
from pagenerator.terminal import json_line

_Line = tuple[str, str]


def all_prompts(examples: Examples) -> list[Prompt]:
    """The lines of a prompts file: the pairs, their groups, then the groups' controls.

    Pairs by speakers without training replies are left out, since no model can answer as them.
    """
    own = _by_trained_speakers(map(examples.prompt, examples.sample), examples)
    groups = (*examples.groups, *(group[1:] for group in examples.repeats))
    return own + [prompt for group in groups for prompt in group]


def save_prompts(path: str | Path, prompts: list[Prompt]) -> None:
    """Write lines of {"query", "speaker"}. Only an earlier prompts file is overwritten."""
    path = Path(path)
    if path.is_file() and not _holds_only_prompts(path):
        raise InputError(f"{path} exists and is not a prompts file. Give --prompts a new name.")
    lines = (json_line({"query": p.query, "speaker": p.speaker}) + "\n" for p in prompts)
    path.write_text("".join(lines), encoding="utf-8")


def read_replies(path: str | Path, examples: Examples) -> dict[Prompt, str]:
    """The replies in a file that answers, in order, the split's pairs or `all_prompts`.

    The pairs may lack those by speakers without training replies, as `all_prompts` does.

    Raises:
        InputError: At the first line that is not the one expected.
    """
    numbers, lines, replies = [], [], []
    for number, record in read_json_lines(path):
        if type(record.get("speaker")) is int:  # As a spreadsheet or data frame writes an id.
            record["speaker"] = str(record["speaker"])
        for key in ("query", "reply", "speaker"):
            if not isinstance(record.get(key), str):
                raise InputError(
                    f'{path}, line {number}: "{key}" is missing or is not text. '
                    'Each line needs "query", "reply" and "speaker".'
                )
        numbers.append(number)
        lines.append(_line(record["query"], record["speaker"]))
        replies.append(record["reply"])

    whole_split = list(map(examples.prompt, range(len(examples.held_out))))
    layouts = [whole_split, _by_trained_speakers(whole_split, examples), all_prompts(examples)]
    agreeing = [_agreeing(lines, prompts) for prompts in layouts]
    for prompts, count in zip(layouts, agreeing, strict=True):
        if count == len(prompts) == len(lines):
            return dict(zip(prompts, replies, strict=True))

    at = max(agreeing)
    closest = [p for p, count in zip(layouts, agreeing, strict=True) if count == at]
    expected = min(closest, key=lambda prompts: abs(len(prompts) - len(lines)))
    if at == len(expected):
        problem = f"line {numbers[at]}: only {at:,} replies are expected"
    else:
        wanted = _described(_line(expected[at].query, expected[at].speaker))
        if at == len(lines):
            problem = (
                f"line {numbers[-1] + 1 if numbers else 1}: the file ends after {at:,} of "
                f"{len(expected):,} replies; next comes {wanted}"
            )
        else:
            problem = f"line {numbers[at]}: expected {wanted}, but found {_described(lines[at])}"
    raise InputError(
        f"{path}, {problem}. Answer, in order, the lines of `pagenerator convert --pairs --split "
        f"{examples.split}` or of `pagenerator evaluate --prompts`, with the same data and options."
    )


def _by_trained_speakers(prompts: Iterable[Prompt], examples: Examples) -> list[Prompt]:
    return [prompt for prompt in prompts if prompt.speaker in examples.corpus.speakers]


def _line(query: str, speaker: str | None) -> _Line:
    return " ".join(query.split()), str(speaker)


def _agreeing(lines: list[_Line], prompts: list[Prompt]) -> int:
    """How many lines match before the first that does not."""
    pairs = enumerate(zip(lines, prompts, strict=False))
    differing = (i for i, (line, prompt) in pairs if line != _line(prompt.query, prompt.speaker))
    return next(differing, min(len(lines), len(prompts)))


def _described(line: _Line) -> str:
    query, speaker = (text if len(text) <= 60 else text[:60] + "..." for text in line)
    return f"speaker {speaker!r} answering {query!r}"


def _holds_only_prompts(path: Path) -> bool:
    try:
        return all(record.keys() == {"query", "speaker"} for _, record in read_json_lines(path))
    except InputError:
        return False
