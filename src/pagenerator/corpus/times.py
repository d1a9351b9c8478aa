"""Dates and times as people's devices write them, turned into seconds since 1970."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import groupby, pairwise

_SPACE = "[\\s\u200e\u200f\u061c]{0,3}"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WORDS = r"[^\d\n\[\]:,،;|\-–]{0,22}?"
DATE = (
    rf"(?:R|令和)?\d{{1,4}}{_SPACE}[./\-年년]{_SPACE}\d{{1,2}}{_SPACE}[./\-月월]{_SPACE}\d{{1,4}}"
    r"(?!\d)(?:[.日일]|\s?BE|\s?[гр]\.)?"
)
TIME = rf"{_WORDS}\d{{1,2}}(?:[:.]|\sh\s)\d\d(?:[:.]\d\d)?(?!\d){_WORDS}"
BETWEEN = f"{_SPACE}[,،，]?{_SPACE}"

# Without their spaces and dots.
_BEFORE_NOON = {
    *(
        "am",
        "ص",
        "上午",
        "早上",
        "清晨",
        "凌晨",
        "午前",
        "오전",
        "öö",
        "sa",
        "pg",
        "πμ",
        "ap",
        "fm",
    ),
    *("vorm", "morgens", "inthemorning", "damanhã", "damadrugada", "delamañana", "सुबह"),
}
_AFTER_NOON = {
    *(
        "pm",
        "م",
        "下午",
        "傍晚",
        "午後",
        "오후",
        "ös",
        "ch",
        "ptg",
        "μμ",
        "ip",
        "em",
        "nachm",
        "abends",
    ),
    *("intheafternoon", "intheevening", "datarde", "delatarde", "दोपहर", "शाम", "中午", "noon"),
    "mittags",
}
_NIGHT = {"晚上", "午夜", "atnight", "midnight", "nachts", "danoite", "delanoche", "रात"}

_EPOCH = datetime(1970, 1, 1)
_LATEST = (datetime(9999, 1, 1) - _EPOCH).total_seconds()
_STAMP = re.compile(rf"({DATE})(?:{BETWEEN}({TIME}))?")
_MONTH_NAME = re.compile(
    rf"(?:(\d\d?)\w{{0,2}}[ -])?({'|'.join(_MONTHS)})[a-z]*\.?"
    r"(?: (\d\d?)[a-z]{0,2})?,?[ -](\d{2,4})",
    re.IGNORECASE | re.ASCII,
)


def days(dates: Sequence[str]) -> dict[str, float | None]:
    """The midnight of each of a file's dates, or None for an impossible one.

    Day, month and year stand in one order throughout a file. It is the order that makes most
    dates possible, and among those the one that moves forward in the smallest steps.
    """
    runs = [written for written, _ in groupby(dates)]
    orders = ["dmy", "mdy", "ymd"]
    if any(re.match(r"\d/|\d\d/\d/", written) for written in runs):
        orders = ["mdy", "dmy", "ymd"]  # the day comes first mostly where it is padded
    readings = [{written: _day(written, order) for written in set(runs)} for order in orders]

    def implausibility(reading: dict[str, float | None]) -> tuple[int, float]:
        known = [day for written in runs if (day := reading[written]) is not None]
        steps = (later - earlier for earlier, later in pairwise(known))
        return -len(known), sum(step if step >= 0 else -4 * step for step in steps)

    return min(readings, key=implausibility)


@lru_cache(maxsize=2**17)
def time_words(written: str) -> str:
    """The words around the figures of a `TIME`, such as "pm"."""
    return re.sub(r"[\d\s.:\u200e\u200f\u061c]", "", written).casefold()


@lru_cache(maxsize=2**17)
def clock(written: str) -> int:
    """The seconds since midnight of a `TIME`."""
    hours, minutes, *seconds = map(int, re.findall(r"\d+", written))
    marker = time_words(written)
    if marker in _BEFORE_NOON:
        hours %= 12
    elif marker in _AFTER_NOON or (marker in _NIGHT and hours % 12 >= 6):
        hours = hours % 12 + 12
    elif marker in _NIGHT:
        hours %= 12
    return hours * 3600 + minutes * 60 + sum(seconds)


def instant(written: object) -> float | None:
    """An ISO time, or Unix time in any unit; None for anything else."""
    text = str(written).strip()
    try:
        if "-" in text[1:]:
            moment = datetime.fromisoformat(text.removesuffix(" UTC"))
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        else:
            seconds = float(text)
            while 1e11 < seconds < 1e20:
                seconds /= 1000
    except (ValueError, OverflowError):
        return None
    return seconds if -3e10 < seconds < _LATEST else None


def instants(column: Iterable[str]) -> list[float | None]:
    """A column of times in any one spelling; None where a cell holds no date."""
    cells = list(column)
    times = [instant(cell) if cell else None for cell in cells]
    if all(20_000 < time < 80_000 for time in times if time is not None):
        # A spreadsheet's serial dates, which count days from the end of 1899.
        times = [time and float(round((time - 25_569) * 86_400)) for time in times]
    stamps = {
        place: stamp
        for place, cell in enumerate(cells)
        if times[place] is None and 0 < len(cell) < 60
        if (stamp := _STAMP.fullmatch(_MONTH_NAME.sub(_in_figures, cell).replace(" at ", " ")))
    }
    midnights = days([stamp[1] for stamp in stamps.values()])
    for place, stamp in stamps.items():
        if (midnight := midnights[stamp[1]]) is not None:
            times[place] = midnight + (clock(stamp[2]) if stamp[2] else 0)
    return times


def iso(seconds: float) -> str:
    """A time as `instant` reads it back."""
    return (_EPOCH + timedelta(seconds=seconds)).isoformat()


def _in_figures(named: re.Match[str]) -> str:
    year = named[4] if len(named[4]) == 4 else f"20{named[4][-2:]}"
    return f"{year}-{_MONTHS.index(named[2].lower()) + 1}-{named[1] or named[3]}"


def _day(written: str, order: str) -> float | None:
    parts = dict(zip(order, re.findall(r"\d+", written), strict=True))
    year = int(parts["y"])
    if written.startswith(("R", "令和")):  # Japan's Reiwa era
        if order != "ymd":
            return None
        year += 2018
    elif year < 100:
        year += 2000
    elif year > 2400:  # Thailand's Buddhist era
        year -= 543
    try:
        day = date(year, int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None
    return (day - _EPOCH.date()).days * 86400.0 if year < 3000 else None
