"""What the commands that train show: a progress bar, and then how to try the model."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from pagenerator.cli.output import messages, say
from pagenerator.speakers import Speaker

if TYPE_CHECKING:
    from pagenerator.training.loop import Progress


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
