"""`pagenerator compare`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from pagenerator.cli.options import DecodingOptions, ReadingOptions, given
from pagenerator.cli.output import print_json, say
from pagenerator.errors import InputError


def compare(
    *sources: str,
    out: Path,
    models: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    seeds: int = 3,
    preset: str | None = None,
    config: Path | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    workers: int | None = None,
    vectors: Path | None = None,
    metrics: list[str] | None = None,
    split: Literal["test", "valid"] = "test",
    limit: int | None = None,
    json: bool = False,
    decoding: DecodingOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Train several models alike, and write the paper's tables and an HTML report.

    Run it again to continue, or with other --models or more --seeds to add to the folder.

    Parameters
    ----------
    sources
        The chats to train and test on.
    out
        The folder for the models, tables and report.
    models
        Which variants, or "all". Default: the paper's six, and guided.
    seeds
        How many times to train each.
    preset
        The network's size: tiny, small (the default) or paper.
    config
        A TOML file of training settings.
    steps
        Train every model for this many steps.
    minutes
        Train every model for as many steps as the slowest makes in this time.
    workers
        How many processes work at once. Default: one for each core.
    vectors
        A GloVe or word2vec text file, for Average, Extrema and Greedy.
    metrics
        Which metrics, separated by commas. Default: all. Without urank, no s2sa is added.
    split
        Use valid while tuning, and test for results.
    limit
        Score a random sample of this many pairs.
    json
        Print JSON in place of the tables.
    """
    from pagenerator.workflows.compare import results, run

    if not sources:
        raise InputError("Give a SOURCE, before --models: a file, a folder, or chitchat.")
    report = run.compare(
        sources,
        out,
        models=models or run.DEFAULT_MODELS,
        seeds=seeds,
        vectors=vectors,
        metrics=metrics or "all",
        split=split,
        limit=limit,
        decoding=given(decoding),
        workers=workers,
        config=config,
        preset=preset,
        steps=steps,
        minutes=minutes,
        data=reading,
    )
    if json:
        print_json(report.as_dict())
    else:
        print(report)
    say(f"Wrote {', '.join(results.FILES)} in {out}.")
