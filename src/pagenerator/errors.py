"""The one error that users are meant to see."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A user's mistake. The message names the file, line or option, and the remedy."""


def describe_invalid(error: "ValidationError") -> str:
    """Pydantic's findings on one line, each after the name of its field."""
    findings = []
    for finding in error.errors():
        field = ".".join(str(part) for part in finding["loc"])
        message = finding["msg"].removeprefix("Value error, ")
        findings.append(f"{field}: {message}" if field else message)
    return "; ".join(findings)
