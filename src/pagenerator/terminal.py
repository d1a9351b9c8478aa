"""Making users' text safe to show: it must stay text, and never control a terminal."""

import json
import re

_CONTROLS = "\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029\ud800-\udfff"
_UNSAFE_IN_TEXT = re.compile(f"[\x00-\x08\x0b-\x1f{_CONTROLS}]")
_UNSAFE_IN_JSON = re.compile(f"[{_CONTROLS}]")


def printable(text: str) -> str:
    """`text` with control and direction-override characters escaped; newlines and tabs stay."""
    return _UNSAFE_IN_TEXT.sub(lambda match: ascii(match[0])[1:-1], text)


def json_line(value: object) -> str:
    """`value` as one line of JSON that keeps emoji and Chinese readable, and is safe to print."""
    line = json.dumps(value, ensure_ascii=False)
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
