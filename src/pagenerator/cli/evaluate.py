"""`pagenerator evaluate`."""

from pathlib import Path
from typing import Literal

from pagenerator.cli.options import DecodingOptions, ReadingOptions, given
from pagenerator.cli.output import print_json, say


def evaluate(
    *models: Path,
    data: list[str],
    replies: list[Path] | None = None,
    prompts: Path | None = None,
    reference: Path | None = None,
    other_seed: Path | None = None,
    vectors: Path | None = None,
    metrics: list[str] | None = None,
    split: Literal["test", "valid"] = "test",
    limit: int | None = None,
    seed: int = 0,
    json: bool = False,
    decoding: DecodingOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Score models or files of replies on held-out pairs, with intervals and controls.

    Parameters
    ----------
    models
        The folders of trained models.
    data
        The chats to take held-out pairs from. Can be repeated.
    replies
        A file of pair lines that answers the held-out pairs, or a prompts file. Can be repeated.
    prompts
        Write every (query, speaker) that the metrics want answered to this file.
    reference
        The folder of a trained s2sa, for uRank.
    other_seed
        The folder of an s2sa of another seed, for uRank's control.
    vectors
        A GloVe or word2vec text file, for Average, Extrema and Greedy.
    metrics
        Which metrics, separated by commas, or "default" or "all".
    split
        Use valid while tuning, and test for results.
    limit
        Score a random sample of this many pairs.
    seed
        Fixes the sample, the groups, the replies' randomness and the bootstrap.
    json
        Print JSON, with every interval, test and speaker.
    """
    from pagenerator import evaluation

    if prompts:
        count = evaluation.write_prompts(
            prompts, data, models, split=split, limit=limit, seed=seed, reading=reading
        )
        say(f'Wrote {count:,} prompts to {prompts}. Add a "reply" to each, then use --replies.')
        if not models and not replies:
            return
    report = evaluation.evaluate(
        models,
        data,
        replies=replies or (),
        reference=reference,
        other_seed=other_seed,
        vectors=vectors,
        metrics=metrics,
        split=split,
        limit=limit,
        seed=seed,
        reading=reading,
        **given(decoding),
    )
    if json:
        print_json(report.as_dict())
    else:
        print(report)
