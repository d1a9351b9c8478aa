"""Replacing private details with placeholders, since a model memorises what it reads.

Phone numbers are found by their shape. A chat does not say which country its numbers are from,
and a mistyped number is still private, so no numbering plan is consulted.
"""

import re

from pagenerator.corpus.messages import DIRECTION_MARKS

PLACEHOLDERS = ("<email>", "<phone>", "<number>", "<link>")

# Letters of the scripts that put spaces around words, so that a match stops where Chinese starts.
_WORD = "A-Za-z0-9_\u00c0-\u052f"
_EMAIL = re.compile(
    rf"(?<![{_WORD}])[{_WORD}][{_WORD}.+%'-]{{0,63}}[@＠][{_WORD}-]+(?:\.[{_WORD}-]+)+"
)

# Endings that are also words ("ok.so", "fine.it") make a link only when a path follows.
_ENDINGS = (
    "com|org|net|edu|gov|mil|info|biz|io|co|app|dev|xyz|ai|tv|fm|gg|ly|gl|cc|eu|uk|de|fr|nl|ru|cn"
    "|jp|kr|br|ca|au|nz|ch|pl|cz|dk|fi|gr|hu|pt|ro|tr|ua|mx|ar|cl|za|ng|ke|pk|ir|vn|ph|sg|hk|tw|рф"
    "|shop|store|site|online|tech|blog"
)
# Chinese and Japanese put no space after a link, and their letters can stand inside one too.
_WIDE = r"\u3000-\u9fff\uff00-\uffef"
_WIDE_LETTER = rf"(?:(?=\w)[{_WIDE}])"
_FILE_TYPES = "html htm shtml php asp aspx jsp pdf doc docx xlsx pptx txt zip jpg jpeg png gif mp4"
_AFTER_WHOLE_PATH = "|".join(
    [
        *(rf"(?<=\.{file_type})" for file_type in _FILE_TYPES.split()),
        r"(?<=%[89AB][0-9A-F])",  # a link that escapes some of its letters escapes them all
        r"(?<=[”’…)\]!])",
    ]
)
_LINK_GOES_ON = rf"[^\s<>\"/:]{{1,60}}?(?:&\w{{1,30}}=|\.(?i:{_FILE_TYPES.replace(' ', '|')}))"
_PROSE = rf"(?:(?i:{_AFTER_WHOLE_PATH})|(?<![/=_])(?=\W))(?!{_LINK_GOES_ON})"
# What is not plainly prose counts as path, up to the end of the clause.
_PATH = (
    rf"[/?#](?=\S)[^\s<>\"{_WIDE}]*+"
    rf"(?:(?!{_PROSE})(?:[^\s<>\"，。！？；]|(?={_LINK_GOES_ON}).)+)?"
)
_AUTHORITY = (
    rf"(?:[^\s<>\"/?#{_WIDE}]|(?<=[./]){_WIDE_LETTER}+|{_WIDE_LETTER}{{1,63}}(?=\w{{0,63}}\.\w))*"
)
_HOST = rf"(?<![{_WORD}-])(?:[{_WORD}-]{{1,63}}\.){{1,8}}"
_LINK = re.compile(
    rf"(?:[A-Za-z]{{2,12}}://|(?<![{_WORD}])(?i:www)\.(?=\w)){_AUTHORITY}(?:{_PATH}|/)?"
    rf"|(?:{_HOST}(?:{_ENDINGS}|COM|ORG|NET|(?:[a-z]{{2,12}}|Com|Org|Net)(?=/[\w@#~+?]))"
    rf"(?![{_WORD}'’-])"
    rf"|{_WIDE_LETTER}{{1,12}}\.(?:{_ENDINGS})(?=/\w)"
    rf"|(?<![\d.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?=[:/]\w))"
    rf"(?::\d{{2,5}})?(?:{_PATH})?"
)
_MAYBE_LINK = re.compile(r"\.(?:[A-Za-zр][A-Za-zф]|\d+[.:/])")

_DASH = "\\-\u2010-\u2015\u2212\uff0d"
_GAP = f" \u00a0\u2009\u202f\u3000./()（）{_DASH}{DIRECTION_MARKS}"
_CURRENCY = "$€£¥₹₽₩￥"
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d"
_CLOCK = r"(?:[01]?\d|2[0-4])[.:][0-5]\d"
_HARMLESS = "|".join(
    [
        rf"{_DAY}(?P<a>[./-]){_DAY}(?P=a)(?:{_YEAR}|\d\d(?!(?P=a)\d))(?: {_CLOCK})?",
        rf"{_YEAR}(?P<b>[./-]){_DAY}(?P=b){_DAY}(?: {_CLOCK})?",
        r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?",
        rf"{_CLOCK}(?:[ {_DASH}]{{1,3}}{_CLOCK}){{1,8}}",
        r"\d{1,3}(?:,\d{2,3}){0,4},\d{3}(?:\.\d\d?)?",
    ]
)
_NUMBER = re.compile(
    rf"(?<!\d)(?:(?:{_HARMLESS})(?!\.?\d)"
    rf"|(?P<digits>[(（]?(?:[+＋] ?\(?)?\d+(?:[{_GAP}]{{1,3}}\d+(?!\d|:\d\d)){{0,24}}))"
)
_MAYBE_NUMBER = re.compile(rf"\d(?:[{_GAP}]{{0,3}}\d){{5}}")
_BEFORE_PRICE = re.compile(rf"(?:(?<!\d)[{_CURRENCY}]|\b(?:USD|EUR|GBP|Rs|Rp)\.?) ?$")
_AFTER_PRICE = re.compile(
    rf"(?:,\d\d)? ?(?:[{_CURRENCY}%元块円원](?!\d)|(?i:usd|eur|euros?|dollars|pounds|kr|руб)\b)"
)
_QUANTITY = re.compile(
    "|".join(
        [
            rf"{_YEAR}(?:[{_GAP}]+{_YEAR})*(?:[{_GAP}]+\d\d?)?",  # years
            rf"(?:{_DAY}[{_GAP}]+){{1,2}}{_YEAR}",  # a date with spaces
            r"[1-9]\d{0,2}(?:[ .\u00a0\u202f]?000)+",  # round numbers
            r"[1-9]\d?(?:[ .\u00a0\u202f]\d{3})[ .\u00a0\u202f]000",
            r"[1-9]\d?(?:\.\d{3}){2}",  # thousands
            r"\d\.\d+|[1-9]\d{0,5}\.\d\d?",  # decimals
            rf"[1-9]\d?(?:[{_GAP}]+\d){{2,7}}(?: 10)?|(?:[1-9][05] )+1?\d[05]",  # counting
        ]
    )
)
_ROUND_RANGE = re.compile(rf"(\d{{1,4}}[05]0) ?[{_DASH}/] ?(\d{{1,4}}[05]0)")


def mask(text: str) -> str:
    """`text` with addresses, links, phone numbers and long numbers replaced by placeholders."""
    # Most messages hold none of these, and the cheap tests spare them the slow patterns.
    if "://" in text:  # first, since a link can hold what looks like an e-mail address
        text = _LINK.sub(_link_with_scheme, text)
    if "@" in text or "＠" in text:
        text = _EMAIL.sub("<email>", text)
    if _MAYBE_LINK.search(text):
        text = _LINK.sub(_link, text)
    if _MAYBE_NUMBER.search(text):
        text = _NUMBER.sub(_number, text)
    return text


def _link(match: re.Match[str]) -> str:
    address = match[0].rstrip(".,;:!?'’”)]*）】》」』、：")
    return "<link>" + match[0][len(address) :]


def _link_with_scheme(match: re.Match[str]) -> str:
    return _link(match) if "://" in match[0] else match[0]


def _number(match: re.Match[str]) -> str:
    if not (written := match["digits"]):
        return match[0]
    bracket = written[0] if written[0] in "(（" and not re.search("[)）]", written) else ""
    written = written.removeprefix(bracket)
    digits = sum(map(str.isdecimal, written))
    international = written.lstrip("(（")[0] in "+＋"
    if digits < (6 if written.isdecimal() else 7):
        return match[0]
    if not international and digits <= 12 and _is_quantity(written, match):
        return match[0]
    plain = written.isdecimal() and digits not in (10, 11) and not written.startswith("0")
    return bracket + ("<number>" if plain or not 7 <= digits <= 15 else "<phone>")


def _is_quantity(written: str, match: re.Match[str]) -> bool:
    if _QUANTITY.fullmatch(written):
        return True
    if ends := _ROUND_RANGE.fullmatch(written):
        return int(ends[1]) < int(ends[2])
    text, (start, end) = match.string, match.span()
    priced = _BEFORE_PRICE.search(text, max(0, start - 5), start) or _AFTER_PRICE.match(text, end)
    return bool(priced) and not written.startswith("0") and sum(map(str.isdecimal, written)) < 10
