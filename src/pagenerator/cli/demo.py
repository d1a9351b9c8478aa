"""`pagenerator demo`."""

import shutil
import sys
from pathlib import Path

from rich import box
from rich.table import Table

from pagenerator.cli.output import results, say
from pagenerator.cli.progress import chat_arguments, progress_bar
from pagenerator.terminal import printable


def demo(*, minutes: float = 3.0, out: Path = Path("demo-model")) -> None:
    """Train on the built-in corpus of real chats, then show several speakers' replies.

    Parameters
    ----------
    minutes
        How long to train.
    out
        The folder to write the model to.
    """
    from pagenerator.workflows.demo import QUERIES, demo_replies, train_demo

    say("The built-in corpus is chitchat (BYU, MIT licence): real, unfiltered chats.")
    with progress_bar() as watch:
        model = train_demo(out, minutes, watch)
    replies = demo_replies(model)
    table = Table("Query", *replies, box=box.SQUARE, show_lines=True)
    table.columns[0].style = "bold"
    for row in zip(QUERIES, *replies.values(), strict=True):
        table.add_row(*map(printable, row))
    results.print(table)
    # `make demo` runs this from an environment that is not on the PATH.
    command = "pagenerator" if shutil.which("pagenerator") else f"{sys.executable} -m pagenerator"
    arguments = chat_arguments(out, next(iter(model.speakers)))
    results.print(f"Try next:\n  {command} {arguments}", soft_wrap=True)
