"""The `pagenerator` command. A command's module is imported only when that command runs."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from cyclopts import App, CycloptsError, Parameter

from pagenerator.cli.output import MessageHandler, say
from pagenerator.errors import InputError, describe_invalid

# name: (module in this package, its function or sub-app, summary)
COMMANDS = {
    "demo": ("demo", "demo", "Train on the built-in corpus and show some replies."),
    "inspect": ("corpus", "inspect", "Show what would be learned from some chats."),
    "convert": ("corpus", "convert", "Write chats as JSON Lines."),
    "train": ("train", "train", "Train a model."),
    "speakers": ("reply", "speakers", "List a model's speakers."),
    "reply": ("reply", "reply", "Reply in a speaker's voice."),
    "chat": ("reply", "chat", "Chat with a speaker."),
    "add-speaker": ("add_speaker", "add_speaker", "Add voices to a trained model."),
    "evaluate": ("evaluate", "evaluate", "Score models or files of replies."),
    "compare": ("compare", "compare", "Train several models alike and write the paper's tables."),
    "serve": ("serve", "serve", "Serve a model over HTTP, with a playground."),
    "study": ("study", "study", "Run the paper's human evaluation."),
}


def build_app() -> App:
    """The parser of every command."""
    app = App(
        name="pagenerator",
        help="Learn, from chat logs or scripts, one model that replies in each speaker's voice.",
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, (name, (module, function, summary)) in enumerate(COMMANDS.items()):
        app.command(f"pagenerator.cli.{module}:{function}", name=name, help=summary, sort_key=order)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. A user's mistake exits 2 with one message and no traceback."""
    # By default torch's threads spin so long that one busy core slows it many times over.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    logger = logging.getLogger("pagenerator")
    logger.handlers = [MessageHandler()]
    logger.setLevel(logging.INFO)
    # Chats hold characters that a terminal's encoding may lack, and that must not end a command.
    for stream, errors in ((sys.stdin, "replace"), (sys.stdout, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            with suppress(io.UnsupportedOperation):  # A caller has already read from stdin.
                stream.reconfigure(errors=errors)
    try:
        build_app()(arguments, exit_on_error=False, print_error=False)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, CycloptsError, OSError) as error:
        say(f"Error: {_describe(error)}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _describe(error: Exception) -> str:
    from pydantic import ValidationError

    if isinstance(error, CycloptsError) and isinstance(error.__cause__, ValidationError):
        return f"Invalid option: {describe_invalid(error.__cause__)}."
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error)
