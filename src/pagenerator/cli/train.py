"""`pagenerator train`."""

import logging
import os
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from pagenerator.cli.options import ReadingOptions, Sources
from pagenerator.cli.output import say
from pagenerator.cli.progress import progress_bar, say_saved
from pagenerator.model.variants import VARIANTS


def train(
    *sources: Sources,
    out: Path,
    model: Annotated[
        str | None, Parameter(help=f"One of {', '.join(VARIANTS)}. Default: guided.")
    ] = None,
    preset: Literal["tiny", "small", "paper"] | None = None,
    base: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    config: Path | None = None,
    device: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    reading: ReadingOptions = None,
) -> None:
    """Train a model on chats, and save it in a folder. Ctrl-C saves it and stops.

    Parameters
    ----------
    sources
        Files, folders or archives of chats, or chitchat for the built-in corpus.
    out
        The folder to write the model to.
    preset
        The size and schedule of an LSTM. Default: small, or a base where English data is scarce.
    base
        A pretrained causal language model to use in place of the LSTM: its Hugging Face name, such
        as HuggingFaceTB/SmolLM2-135M, or its folder.
    minutes
        Train for at most this long. Default: 15.
    steps
        Train for exactly this many steps. On a CPU, the same seed then gives the same weights.
    seed
        Fixes all randomness. Default: 0.
    config
        A TOML file with any other settings.
    device
        cpu, cuda or cuda:N. Default: a GPU when there is one.
    resume
        Go on with the run in the folder, under its own settings.
    overwrite
        Replace the model in the folder.
    """
    from pagenerator.workflows import training

    leads = os.environ.get("RANK", "0") == "0"
    if not leads:
        logging.getLogger("pagenerator").setLevel(logging.ERROR)
    try:
        with progress_bar(visible=leads) as watch:
            trained = training.train(
                sources,
                out,
                model=model,
                preset=preset,
                base=base,
                minutes=minutes,
                steps=steps,
                seed=seed,
                config=config,
                device=device,
                resume=resume,
                overwrite=overwrite,
                data=reading,
                watch=watch,
            )
    except KeyboardInterrupt:
        if leads:
            say("Stopped. To go on from what was saved, run the same command with --resume.")
        raise
    if leads:
        say_saved(out, next(iter(trained.speakers)))
