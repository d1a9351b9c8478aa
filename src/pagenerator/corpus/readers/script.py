"""Scripts of `NAME: line`, in English or Chinese, without their stage directions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Message, Transcript, tidy
from pagenerator.corpus.reading import Reading

_CHINESE = re.compile("[\u3400-\u9fff]")
_BRACKET = re.compile(r"([(\[（【〔])|[)\]）】〕]")
# Not a time's colon, nor a link's.
_LABEL = re.compile(
    r"\*{0,2}(?=[^:：∶]{0,39}[^\W\d_])([\w@][^:：∶!?！？。;；\t\"“”]{0,39}?)\*{0,2}\s{0,20}"
    r"(?:[：∶]|:(?!//|(?<=\d:)\d\d))(?:\*\*(?=\s))?"
)
_TOGETHER = re.compile(r"[,，、&＆/]|\s(?:and|AND)\s|(?<=\w\w)和(?=\w\w)")
_SCENE = re.compile(
    r"[\[(]\s*(?i:scene|act|cut to|int\.|ext\.)(?![a-z])|【|\[[\u3400-\u9fff]"
    r"|(?i:scene|act|episode|chapter)(?: (?:\d+|[IVX]+|(?i:one|two|three|four|five))\b|\s*:)"
    r"|(?:INT|EXT)[. /]|(?:CUT|FADE|DISSOLVE) (?:TO|IN|OUT)\b|#+ |[-=*_]{3,}\s*$"
    r"|第[\d一二三四五六七八九十百零]+[回场場幕集章](?:\s|$|[:：])|场景\s*\d*[:：]"
)
_PAGE_STAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d")
_REGULAR = 3  # a label that recurs this often is a speaker, whatever it looks like
_FURNITURE = 10  # an unlabelled line that recurs this often belongs to the page


class _Line(NamedTuple):
    """A line without its directions."""

    name: str
    text: str
    whole: str
    kind: str  # "words", "blank", "scene" or "direction"


def recognise(file: File, reading: Reading) -> bool:
    lines = [line for line in _parse(file.head.split("\n")) if line.kind == "words"]
    names = Counter(line.name for line in lines if line.name and "," not in line.name)
    if names.total() < 2:
        return False
    share = names.total() / len(lines)
    return share > 0.6 or (share > 0.15 and len(names) > 1 and max(names.values()) > 1)


def read(file: File, reading: Reading) -> Transcript:
    lines = list(_parse(line for _, line in file.lines()))
    names = _speakers(Counter(line.name for line in lines if line.name))
    unlabelled = Counter(line.whole for line in lines if not line.name)
    transcript = Transcript()
    speeches: list[tuple[int, str, list[str]]] = []
    speaking: list[str] | None = None
    scene = 1
    for name, text, whole, kind in lines:
        if kind == "direction":
            transcript.drop("stage direction")
        elif kind != "words":
            scene += kind == "scene"
            speaking = None
        elif name in names:
            speeches.append((scene, names[name], speaking := [text]))
        elif speaking is None or unlabelled[whole] >= _FURNITURE or _is_narration(whole, names):
            transcript.drop("no speaker")
            speaking = None
        else:
            speaking.append(whole)
    for scene, speaker, parts in speeches:
        if any(parts):
            transcript.add(f"scene {scene}", Message(speaker, "\n".join(parts)))
        else:
            transcript.drop("stage direction")
    return transcript


def _parse(lines: Iterable[str]) -> Iterator[_Line]:
    depth = 0  # a direction can run over several lines
    for line in map(tidy, lines):
        if not line or _LABEL.match(line):
            depth = 0
        words, depth = _without_directions(line, depth)
        if not line:
            yield _Line("", "", "", "blank")
        elif _SCENE.match(line) and not (line[0] in "【[" and _LABEL.match(words)):
            yield _Line("", "", "", "scene")
        elif not words or (line[0], line[-1]) == ("<", ">"):
            yield _Line("", "", "", "direction")
        elif label := _LABEL.match(words):
            yield _Line(" ".join(label[1].split()), tidy(words[label.end() :]), words, "words")
        else:
            yield _Line("", words, words, "words")


def _without_directions(line: str, depth: int) -> tuple[str, int]:
    """The words outside brackets, and how many brackets are still open after them."""
    kept, start = [], 0
    for bracket in _BRACKET.finditer(line):
        if not bracket[1]:
            if depth == 1:
                start = bracket.end()
            depth = max(0, depth - 1)
        elif depth or not _is_frown(line, bracket.start()):
            if not depth:
                kept.append(line[start : bracket.start()])
            depth += 1
    if not depth:
        kept.append(line[start:])
    words = kept[:1]
    for part in kept[1:]:
        if not part.strip():
            continue
        if words[-1].endswith(" ") and part[0] in " ,.;:!?":
            words[-1] = words[-1].rstrip(" ")
        words.append(part)
    return tidy("".join(words)), depth


def _is_frown(line: str, place: int) -> bool:
    return line[max(0, place - 2) : place + 2] in (" :(", " :( ")


def _speakers(labels: Counter[str]) -> dict[str, str]:
    """The labels that name somebody, each with its speaker. Other colons stand in sentences."""
    in_capitals = sum(count for label, count in labels.items() if label.isupper())
    in_lower_case = sum(count for label, count in labels.items() if label.islower())
    spellings: dict[str, str] = {}
    speakers = {}
    for label, count in labels.most_common():
        parts = [part.strip() for part in _TOGETHER.split(label)]
        together = len(parts) > 1 and any(part in labels for part in parts)
        words = " ".join(parts).split()
        if chinese := bool(_CHINESE.search(label)):
            named = len(label) <= (10 if count >= _REGULAR else 5) and not re.search(
                "[-—，,]", label
            )
        elif in_capitals > 0.75 * labels.total():
            named = sum(map(str.isupper, label)) > sum(map(str.islower, label))
        elif in_lower_case > 0.5 * labels.total():
            named = len(words) <= 2
        else:
            ends = words[:1] + words[-1:]
            named = len(words) <= 5 and not any(word[0].islower() for word in ends)
        if (
            named
            or (together and chinese)
            or label.casefold() in spellings
            or (count >= _REGULAR and not chinese)
        ):
            speaker = spellings.setdefault(label.casefold(), label)
            speakers[label] = ("众人" if chinese else "ALL") if together else speaker
    return speakers


def _is_narration(line: str, names: dict[str, str]) -> bool:
    """Chinese scripts tell what somebody does without brackets, starting with the name."""
    if not _CHINESE.match(line):
        return False
    return any(line[:length] in names for length in range(1, 6)) or bool(_PAGE_STAMP.search(line))
