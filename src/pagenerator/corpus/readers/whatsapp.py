"""WhatsApp's text export, from Android or iOS, in any language."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from pagenerator.corpus.files import MEDIA, File
from pagenerator.corpus.messages import DIRECTION_MARKS, Message, Transcript, tidy
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.times import BETWEEN, DATE, TIME, clock, days, time_words

_LEFT_TO_RIGHT, _RIGHT_TO_LEFT = "\u200e", "\u200f"
_LEAD = f"[{DIRECTION_MARKS}\ufeff]{{0,3}}"
_STAMPS = (
    f"(?P<date>{DATE}){BETWEEN}(?P<time>{TIME})",
    f"(?P<time>{TIME}){BETWEEN}(?P<date>{DATE})",
)
_HEADERS = [
    re.compile(_LEAD + frame.replace("STAMP", _LEAD + stamp + _LEAD))
    for stamp in _STAMPS
    for frame in (r"\[STAMP\]\s?", r"STAMP\s[-–]\s", r"STAMP:\s")  # iOS, Android, old iOS
]
_ANDROID = _HEADERS[1::3]
_PLAIN_CLOCK = ("", "am", "pm")
_OPEN_QUOTE = re.compile(r"""(?:\s["”‘]|[„«「]|^[^„]*“)[^"“”»」’]+$""")

_FILE_NAME = rf".{{1,255}}\.(?i:{'|'.join(MEDIA)}|txt|csv|json|zip|rar|epub|docx?|xlsx?|pptx?)"
_ATTACHED = re.compile(rf"({_FILE_NAME}) ?[(（][^()（）\d]{{2,40}}[)）]")
_DOCUMENT = re.compile(rf"{_FILE_NAME}(?: •.*)?|.* •")
_PLACEHOLDER = re.compile(rf"<{_LEAD}[^\W\d][^<>\n]{{2,60}}>")
_LOCATION = re.compile(
    r"(?:.{1,200}\n){0,2}.{1,200}: ?https?://(?:maps\.google\.com/\?q=[-\d]|foursquare\.com/v/)\S+"
)
_POLL = re.compile(r"[^\Wa-z]{2,20} ?[:：] *\n")
_OPTION = re.compile(r"[^\Wa-z]{2,20} ?[:：].{0,200}[(（]\D{0,20}\d+\D{0,20}[)）]")
_NOT_SPEECH = {
    **dict.fromkeys(
        (
            *("this message was deleted", "you deleted this message"),
            *("diese nachricht wurde gelöscht", "du hast diese nachricht gelöscht"),
            *("se eliminó este mensaje", "eliminaste este mensaje", "este mensaje fue eliminado"),
            *("ce message a été supprimé", "vous avez supprimé ce message"),
            *("mensagem apagada", "esta mensagem foi apagada", "essa mensagem foi apagada"),
            *("você apagou esta mensagem", "você apagou essa mensagem", "apagou esta mensagem"),
            *("questo messaggio è stato eliminato", "hai eliminato questo messaggio"),
            *("dit bericht is verwijderd", "je hebt dit bericht verwijderd"),
            *("u hebt dit bericht verwijderd", "pesan ini dihapus", "pesan ini telah dihapus"),
            *("anda menghapus pesan ini", "anda telah menghapus pesan ini"),
            *("данное сообщение удалено", "это сообщение удалено", "сообщение удалено"),
            *("вы удалили данное сообщение", "вы удалили это сообщение"),
            *("це повідомлення видалено", "ви видалили це повідомлення"),
            *("bu mesaj silindi", "bu mesajı sildiniz", "ta wiadomość została usunięta"),
            *("usunięto tę wiadomość", "tämä viesti on poistettu", "poistit tämän viestin"),
            *("detta meddelande har raderats", "du raderade detta meddelande"),
            *("تم حذف هذه الرسالة", "لقد حذفت هذه الرسالة", "أنت حذفت هذه الرسالة"),
            *("הודעה זו נמחקה", "מחקת את ההודעה הזו", "यह मैसेज डिलीट कर दिया गया है"),
            *(
                "这条消息已被删除",
                "此消息已删除",
                "消息已删除",
                "你删除了这条消息",
                "您已删除此消息",
            ),
            *("此訊息已刪除", "你已刪除此訊息", "您已刪除此訊息", "このメッセージは削除されました"),
            *("このメッセージを削除しました", "삭제된 메시지입니다", "이 메시지를 삭제했습니다"),
        ),
        "deleted",
    ),
    **dict.fromkeys(
        (
            *("missed voice call", "missed video call"),
            *("missed group voice call", "missed group video call"),
            *("verpasster sprachanruf", "verpasster videoanruf"),
            *("llamada de voz perdida", "videollamada perdida", "llamada perdida"),
            *("appel vocal manqué", "appel vidéo manqué"),
            *("chamada de voz perdida", "chamada de vídeo perdida", "videochamada perdida"),
            *("ligação de voz perdida", "ligação de vídeo perdida"),
            *("chiamata vocale persa", "videochiamata persa"),
            *("gemiste spraakoproep", "gemiste video-oproep", "gemist videogesprek"),
            *("panggilan suara tak terjawab", "panggilan video tak terjawab"),
            *("пропущенный аудиозвонок", "пропущенный видеозвонок"),
            *("cevapsız sesli arama", "cevapsız görüntülü arama"),
            *("مكالمة صوتية فائتة", "مكالمة فيديو فائتة", "मिस्ड वॉइस कॉल", "मिस्ड वीडियो कॉल"),
            *("未接语音通话", "未接视频通话", "未接語音通話", "未接視訊通話"),
            *("不在着信", "부재중 음성 통화", "부재중 영상 통화"),
        ),
        "call",
    ),
    "live location shared": "location",
    "waiting for this message": "notice",
}


def recognise(file: File, reading: Reading) -> bool:
    return _first_header(file) is not None


def read(file: File, reading: Reading) -> Transcript:
    first = _first_header(file)
    if first is None:
        line = file.head.lstrip("\n").partition("\n")[0]
        raise file.bad_line(1, line, "no WhatsApp date and time. Leave out --format.")
    entries = list(_entries(file, first))
    android = first.re in _ANDROID
    spaced = 2 * sum(": " in said for _, _, _, said in entries) >= sum(
        ":" in said or "：" in said for _, _, _, said in entries
    )
    colon = re.compile(r":(?: |$)" if spaced else "[:：] ?", re.MULTILINE)
    # People's own right-to-left text can start with that mark, so it counts only if the app's does.
    arabic = _RIGHT_TO_LEFT in first.string or any(lead == _RIGHT_TO_LEFT for lead, *_ in entries)
    mark = re.compile(f"[{_LEFT_TO_RIGHT}{_RIGHT_TO_LEFT if arabic else ''}]")

    transcript = Transcript()
    dates = []
    for lead, date, seconds, said in entries:
        end = colon.search(said, 0, 200)
        speaker = end and _speaker(said[: end.start()])
        if not end or not speaker:
            transcript.drop("notice")
            continue
        body = said[end.end() :]
        text, reason = _android_text(body) if android else _ios_text(body, lead, mark)
        if reason := reason or _why_not_speech(text):
            transcript.drop(reason)
            continue
        if "\u2068" in text:
            text = re.sub("\u2068(?:~\\s?)?|\u2069", "", text)
        if transcript.add("chat", Message(speaker, text, seconds)):
            dates.append(date)
    midnights = days(dates)
    for message, date in zip(transcript.chats.get("chat", ()), dates, strict=True):
        midnight = midnights[date]
        message.time = None if midnight is None else midnight + (message.time or 0)
    return transcript


def _first_header(file: File) -> re.Match[str] | None:
    lines = islice(filter(str.strip, file.head.split("\n")), 10)
    found = (header.match(line) for line in lines for header in _HEADERS)
    return next(filter(None, found), None)


def _entries(file: File, first: re.Match[str]) -> Iterator[tuple[str, str, int, str]]:
    """The first character, date, seconds and remaining text of each entry.

    Only a header written as the file's first one starts an entry. Anything else was typed.
    """
    header, style = first.re.match, _style(first["date"])
    plain_clock = time_words(first["time"]) in _PLAIN_CLOCK
    entry: tuple[str, str, int] | None = None
    lines: list[str] = []
    for _, line in file.lines():
        if (
            (found := header(line))
            and _style(found["date"]) == style
            and (not plain_clock or time_words(found["time"]) in _PLAIN_CLOCK)
        ):
            if entry:
                yield *entry, "\n".join(lines)
            entry, lines = (line[0], found["date"], clock(found["time"])), [line[found.end() :]]
        else:
            lines.append(line)
    if entry:
        yield *entry, "\n".join(lines)


@lru_cache(maxsize=2**14)
def _style(date: str) -> str:
    return re.sub(r"[\d\s]", "", date)


@lru_cache(maxsize=2**14)
def _speaker(written: str) -> str:
    """The name before a colon; nothing if the colon stands in a notice's quoted group title."""
    if "\n" in written or _OPEN_QUOTE.search(written):
        return ""
    name = tidy(re.sub(f"[{DIRECTION_MARKS}]", "", written))
    return tidy(name.removeprefix("~")).replace("\u00a0", " ") or name


def _android_text(body: str) -> tuple[str, str]:
    """A message's own words, or the reason why it has none."""
    whole = text = tidy(body)
    start = text.rfind("<") if text.endswith(">") else 0
    if start > 0 and not text[start - 1].isalnum() and _is_placeholder(text[start:]):
        # <This message was edited> starts as a sentence does; a typed <aside> seldom does.
        text = text if text[start + 1].islower() else tidy(text[:start])
    line, _, caption = text.partition("\n")
    line = tidy(line) if caption else line
    if line.endswith((")", "）")) and (attached := _ATTACHED.fullmatch(line)):
        is_title = tidy(caption) in (attached[1], attached[1].rpartition(".")[0])
        text = "" if is_title else tidy(caption)
    elif line.endswith(">") and _is_placeholder(line):
        text = tidy(caption)
    return text, "media" if whole and not text else ""


def _is_placeholder(text: str) -> bool:
    """Whether `text` is one of the app's phrases in angle brackets."""
    return bool(_PLACEHOLDER.fullmatch(text)) and (" " in text or not text.isascii())


def _ios_text(body: str, lead: str, mark: re.Pattern[str]) -> tuple[str, str]:
    """As `_android_text`. On iOS a direction mark stands before all that the app adds."""
    if not (found := mark.search(body)):
        return tidy(body), ""
    is_media = bool(mark.match(lead)) or body.rstrip().endswith(" omitted")
    if not body[: found.start()].strip():
        return "", "media" if is_media else "notice"
    if is_media:
        caption = tidy(body[: found.start()])
        return ("", "media") if _DOCUMENT.fullmatch(caption) else (caption, "")
    text, bracket, last = tidy(body).rpartition("<")
    edited = bracket and mark.match(text[-1:]) and last.endswith(">")
    return tidy(text if edited else body), ""


def _why_not_speech(text: str) -> str:
    if text == "null":
        return "no text"
    if len(text) < 50 and (reason := _NOT_SPEECH.get(text.rstrip(".。।").lower())):
        return reason
    if "://" in text and _LOCATION.fullmatch(text):
        return "location"
    is_poll = "\n" in text and _POLL.match(text) and _OPTION.fullmatch(text.rpartition("\n")[2])
    return "poll" if is_poll or text.startswith("POLL:\n") else ""
