"""`pagenerator train`."""

import logging
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from pagenerator.cli.options import ReadingOptions
from pagenerator.cli.output import messages, say
from pagenerator.model.variants import VARIANTS
from pagenerator.speakers import Speaker

if TYPE_CHECKING:
    from pagenerator.training.loop import Progress


def train(
    *sources: Annotated[str, Parameter(name="SOURCE", required=True)],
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


def say_saved(folder: Path, speaker: Speaker) -> None:
    """Say where the model is, and how to try it."""
    say(f"Saved in {folder}. Try:\n  pagenerator {chat_arguments(folder, speaker)}")


def chat_arguments(folder: Path, speaker: Speaker) -> str:
    """The arguments that start a chat with one of a model's speakers."""
    return shlex.join(["chat", str(folder), "--speaker", speaker.id])


@contextmanager
def progress_bar(visible: bool = True) -> Iterator[Callable[["Progress"], None]]:
    """A function that shows training's progress on a terminal."""
    from rich import progress

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        "{task.fields[detail]}",
    )
    hidden = not (visible and messages.is_terminal)
    with progress.Progress(
        *columns, console=messages, transient=True, disable=hidden, refresh_per_second=2
    ) as bar:
        task = bar.add_task("Reading", total=None, detail="")

        def watch(now: "Progress") -> None:
            detail = f"step {now.step:,}, {timedelta(seconds=round(now.seconds_left))} left"
            bar.update(task, description="Training", total=1, completed=now.share, detail=detail)

        yield watch
