"""Where the command line prints: results on stdout, progress and messages on stderr."""

import logging

from rich.console import Console

from pagenerator.terminal import printable

# Users' text passes through both, so brackets and :codes: must not be read as markup.
results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(message: str) -> None:
    """Tell the user something on stderr."""
    messages.print(printable(message), soft_wrap=True)


class MessageHandler(logging.Handler):
    """Shows the library's log records, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(prefix + record.getMessage())
