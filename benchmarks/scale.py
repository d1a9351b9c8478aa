"""Time the commands at a usual size and at ten times it, and with few and with many speakers."""

import argparse
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import corpora
from measure import PAGENERATOR, Run, job, pairs_per_second, progress, report, run, run_job
from workload import REPLY_TOKENS, WORK

SCRATCH = WORK / "scale"
MESSAGES, QUERIES = 100_000, 1_000
DOUBAN_PAIRS, DOUBAN_SPEAKERS = 1_022_592, 12_857  # ten times the usual size
SPEAKERS = (100, 100_000)

Cost = tuple[str, str, float, float]  # work, size, seconds and megabytes


def inspect(source: Path) -> Run:
    return run(PAGENERATOR, "inspect", source)


def first_step(source: Path) -> Run:
    return run_job("ours", "first_step", source=source, out=SCRATCH / "first-step")


def evaluate(source: Path) -> Run:
    replies = SCRATCH / "replies.jsonl"
    replies.write_text(run(PAGENERATOR, "convert", source, "--pairs", "--split", "test").out)
    return run(PAGENERATOR, "evaluate", "--data", source, "--replies", replies)


# The commands whose cost follows the size of a corpus.
COMMANDS = {"inspect": inspect, "first-step": first_step, "evaluate": evaluate}


def whatsapp(factor: float, commands: list[str]) -> Iterator[Cost]:
    """A group chat's export."""
    source, messages = SCRATCH / "chat.txt", round(MESSAGES * factor)
    corpora.whatsapp(source, messages)
    for name in commands:
        done = COMMANDS[name](source)
        yield f"WhatsApp: {name}", f"{messages:,} messages", done.seconds, done.megabytes


def douban(factor: float, commands: list[str]) -> Iterator[Cost]:
    """Pairs in the shape of the paper's larger corpus."""
    source, count = SCRATCH / "douban.jsonl", round(DOUBAN_PAIRS * factor / 10)
    corpora.pairs(source, count, speakers=round(DOUBAN_SPEAKERS * factor / 10))
    for name in commands:
        done = COMMANDS[name](source)
        yield f"Douban's shape: {name}", f"{count:,} pairs", done.seconds, done.megabytes


def replies(factor: float) -> Iterator[Cost]:
    """A file of queries, answered by the default network. Loading it is part of the time."""
    source, model, queries = SCRATCH / "few.jsonl", SCRATCH / "few", SCRATCH / "queries.jsonl"
    if not model.exists():
        corpora.pairs(source, 30_000, speakers=20)
        job("ours", "train", out=model, source=source, steps=2)
    count = round(QUERIES * factor)
    corpora.pairs(source, count, speakers=20)
    with source.open() as lines, queries.open("w") as file:
        for pair in map(json.loads, lines):
            print(json.dumps({"query": pair["query"], "speaker": pair["speaker"]}), file=file)
    length = "--min-tokens", REPLY_TOKENS, "--max-tokens", REPLY_TOKENS
    done = run(PAGENERATOR, "reply", model, "--input", queries, *length)
    yield "reply --input", f"{count:,} queries", done.seconds, done.megabytes


def speakers(count: int, pairs: int) -> Iterator[Cost]:
    """The default model, whose step and reply should not depend on the number of speakers."""
    source, model = SCRATCH / "speakers.jsonl", SCRATCH / "speakers"
    corpora.pairs(source, pairs, count)
    trained = job("ours", "train", out=model, source=source, steps=100, log_every=1)
    last, size = trained["log"][-1], f"{count:,} speakers"
    rate = pairs_per_second(trained["log"], corpora.MEAN_TOKENS)
    yield "A training step", size, last["pairs"] / last["step"] / rate, trained["megabytes"]
    replied = job("ours", "reply_as_each", model=model, query="ba be bi bo bu")
    yield "One reply", size, 1 / replied["rate"], replied["megabytes"]


def main() -> None:
    """Measure each part at both of its sizes, once."""
    parts = {"whatsapp": whatsapp, "douban": douban, "replies": replies, "speakers": speakers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--factor", type=float, default=1, help="multiplies every size")
    options = parser.parse_args()

    shutil.rmtree(SCRATCH, ignore_errors=True)
    SCRATCH.mkdir(parents=True)
    many = max(SPEAKERS[0], round(SPEAKERS[1] * options.factor))
    results: dict[str, list[dict]] = {}
    for part in options.parts:
        if part == "speakers":
            runs = [speakers(count, pairs=2 * many) for count in (SPEAKERS[0], many)]
        else:
            commands = [] if part == "replies" else [options.commands]
            runs = [parts[part](options.factor * times, *commands) for times in (1, 10)]
        for work, size, seconds, megabytes in (cost for costs in runs for cost in costs):
            progress(f"{work}, {size}: {seconds:.3g} s")
            cost = {"size": size, "seconds": seconds, "megabytes": megabytes}
            results.setdefault(work, []).append(cost)

    cell = "{size}: {seconds:.3g} s, {megabytes:,.0f} MB".format_map
    rows = [
        [work, cell(small), cell(large), f"{large['seconds'] / small['seconds']:.1f}x"]
        for work, (small, large) in results.items()
    ]
    report("scale", {"rows": results}, ["Work", "Small", "Large", "Growth in time"], rows)


if __name__ == "__main__":
    main()
