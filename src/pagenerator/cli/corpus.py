"""`inspect` and `convert`: the look at the data before any training."""

from collections.abc import Mapping
from typing import Any

from rich.table import Column, Table

from pagenerator.cli.options import ReadingOptions, Sources
from pagenerator.cli.output import print_json, print_json_lines, results
from pagenerator.corpus.messages import Split
from pagenerator.errors import InputError
from pagenerator.memory import without_collection
from pagenerator.speakers import Speaker
from pagenerator.terminal import printable

_MOST_SOURCES = 20


def inspect(
    *sources: Sources,
    top: int = 20,
    json: bool = False,
    reading: ReadingOptions = None,
) -> None:
    """Show what would be learned from some chats.

    Parameters
    ----------
    sources
        Files, folders or archives, or chitchat for the built-in corpus.
    top
        How many speakers to list.
    json
        Print one JSON object, with every speaker.
    """
    from pagenerator.corpus.corpus import Corpus
    from pagenerator.corpus.dialogue import read_dialogue
    from pagenerator.corpus.summary import summarise

    with without_collection():
        dialogue = read_dialogue(sources, reading)
        corpus = Corpus(dialogue)
        summary = summarise(dialogue, corpus)
    if json:
        print_json(summary)
    else:
        _show(summary, max(0, top))
    corpus.require_pairs()


def convert(
    *sources: Sources,
    pairs: bool = False,
    split: Split | None = None,
    reading: ReadingOptions = None,
) -> None:
    """Write chats as JSON Lines, which every command reads back.

    Parameters
    ----------
    sources
        Files, folders or archives, or chitchat for the built-in corpus.
    pairs
        Write pairs of query and reply, with their split, in place of messages.
    split
        Write only the pairs of this split.
    """
    from pagenerator.corpus.corpus import read_corpus
    from pagenerator.corpus.dialogue import read_dialogue
    from pagenerator.corpus.readers.json_lines import record

    with without_collection():
        if pairs or split:
            corpus = read_corpus(sources, reading)
            lines = (
                {"query": p.query, "reply": p.reply, "speaker": p.speaker, "split": p.split}
                for p in (corpus.split(split) if split else corpus.pairs)
            )
        elif conversations := read_dialogue(sources, reading).conversations:
            lines = (record(name, said) for name, messages in conversations for said in messages)
        else:
            raise InputError(
                f"{', '.join(sources)}: no messages. `pagenerator inspect` shows what was dropped."
            )
        print_json_lines(lines)


def _show(summary: Mapping[str, Any], top: int) -> None:
    sources = summary["sources"]
    for source in sources[:_MOST_SOURCES]:
        line = "{label}: {format}, {records:,} records, {kept:,} kept".format_map(source)
        results.print(printable(line), soft_wrap=True)
    if len(sources) > _MOST_SOURCES:
        results.print(f"and {len(sources) - _MOST_SOURCES:,} more files")

    counts = Table.grid(Column(style="bold"), Column(), padding=(0, 2))
    counts.add_row(
        "Messages", "{messages:,} in {conversations:,} conversations".format_map(summary)
    )
    counts.add_row("Dropped", _listed(summary["dropped"]))
    counts.add_row("Masked", _listed(summary["masked"]))
    counts.add_row("Pairs", f"{summary['pairs']:,} ({_listed(summary['splits'])})")
    counts.add_row("Unpaired turns", _listed(summary["unpaired"]))
    results.print("", counts, "")

    speakers = Table(
        Column("Speaker", overflow="fold"),
        Column("Messages", justify="right"),
        Column("Replies", justify="right"),
        Column("Commonest lines", overflow="fold"),
        box=None,
        pad_edge=False,
    )
    for speaker in summary["speakers"][:top]:
        label = Speaker(speaker["id"], speaker["name"], speaker["replies"], speaker["note"]).label
        common = (f"{_short(line['text'], 40)} ×{line['count']:,}" for line in speaker["commonest"])
        numbers = f"{speaker['messages']:,}", f"{speaker['replies']:,}"
        speakers.add_row(_short(label, 50), *numbers, "  ".join(common))
    results.print(speakers)
    if (more := len(summary["speakers"]) - top) > 0:
        results.print(f"and {more:,} more; --top lists more of them")

    if summary["samples"]:
        results.print("\nSample pairs", style="bold")
    for pair in summary["samples"]:
        results.print(f"> {_short(pair['query'])}", style="dim", soft_wrap=True)
        results.print(f"  {_short(pair['speaker'], 50)}: {_short(pair['reply'])}", soft_wrap=True)
    results.print(f"\n{summary['verdict']}")


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "none"


def _short(text: str, width: int = 120) -> str:
    line = text.replace("\n", " / ")
    return printable(line if len(line) <= width else line[: width - 1] + "…")
