"""Where the command line prints: results on stdout, progress and messages on stderr."""

import logging
import sys
from collections.abc import Iterable

from rich.console import Console

from pagenerator.terminal import json_line, printable

# Users' text passes through both, so brackets and :codes: must not be read as markup.
results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(message: str) -> None:
    """Tell the user something on stderr."""
    messages.print(printable(message), soft_wrap=True)


def print_json_lines(values: Iterable[object]) -> None:
    """Print each value as a line of JSON, which is UTF-8 whatever the terminal's encoding."""
    sys.stdout.buffer.writelines(f"{json_line(value)}\n".encode() for value in values)
    sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    """Print one value, as `--json` does."""
    print_json_lines([value])


class MessageHandler(logging.Handler):
    """Shows the library's log records, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(prefix + record.getMessage())
