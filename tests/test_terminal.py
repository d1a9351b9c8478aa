import json
import unicodedata

from hypothesis import example, given
from hypothesis import strategies as st

from pagenerator.terminal import json_line, printable


@given(st.text())
@example("\x1b]0;title\x07\x9b2J\r\u202e")
def test_text_cannot_control_a_terminal(text):
    for shown in (printable(text), json_line(text)):
        assert {c for c in shown if unicodedata.category(c) == "Cc" or c == "\u202e"} <= set("\n\t")
    assert json.loads(json_line(text)) == text


def test_speech_is_left_as_it_is():
    assert printable("👩‍👧 你好\n[b]") == "👩‍👧 你好\n[b]"
