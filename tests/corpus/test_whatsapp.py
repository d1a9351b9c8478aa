import pytest

from pagenerator.corpus import read_dialogue
from pagenerator.corpus.times import iso


def messages(path):
    return [message for _, said in read_dialogue([path]).conversations for message in said]


@pytest.mark.parametrize(
    "header",
    [
        "13/07/2024, 20:01 - ",
        "7/13/24, 8:01\u00a0PM - ",
        "13/7/24 8:01\u2009p.\u202fm. - ",
        "2024-07-13, 8:01 p.m. - ",
        "13-07-2024 20:01 - ",
        "13.7.2024 klo 20.01 - ",
        "13/07/24 20.01 - ",
        "13.07.24 г., 20:01 ч. - ",
        "13.07.24, 8:01 abends - ",
        "13/07/2024, 8:01 in the evening - ",
        "2024-07-13 20 h 01 - ",
        "2024. 07. 13. 20:01 - ",
        "2024/7/13 下午8:01 - ",
        "2024/7/13 晚上8:01 - ",
        "2024/07/13 午後8:01 - ",
        "2024. 7. 13. 오후 8:01 - ",
        "2024년 7월 13일 오후 8:01 - ",
        "13.07.2024 ÖS 8:01 - ",
        "١٣\u200f/٧\u200f/٢٠٢٤، ٨:٠١ م - ",
        "20:01, 13/07/2024 - ",
        "[20:01, 13/07/2024] ",
        "[13/7/2567 BE, 20:01:00] ",
        "[R6/07/13 20:01:00] ",
        "[2024/7/13 下午8:01:00] ",
        "\u200f[١٣\u200f/٧\u200f/٢٠٢٤، ٨:٠١:٠٠ م] ",
        "13/07/24 8:01:00 PM: ",
    ],
)
@pytest.mark.parametrize("colon", [": ", ":"])
def test_headers_of_every_locale(write, header, colon):
    first, second = messages(write(f"{header}Ana{colon}at 9:30\nok\n{header}Bo{colon}yes\n"))
    assert (first.speaker, first.text, second.speaker) == ("Ana", "at 9:30\nok", "Bo")
    assert iso(first.time) == "2024-07-13T20:01:00"


@pytest.mark.parametrize(
    ("dates", "last"),
    [
        (["03/01/24", "03/02/24", "03/03/24", "03/04/24"], "2024-03-04"),
        (["01/03/24", "02/03/24", "04/03/24"], "2024-03-04"),
        (["01/03/24", "01/04/24", "13/04/24"], "2024-04-13"),
        (["24/03/01", "24/03/02", "24/03/04"], "2024-03-04"),
        (["12/11/23", "12/12/23", "01/02/24"], "2024-01-02"),
    ],
)
def test_the_order_of_a_date_is_decided_once_for_the_file(write, dates, last):
    chat = write("".join(f"{date}, 10:00 - Ana: hi\n" for date in dates))
    assert iso(messages(chat)[-1].time).startswith(last)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<Pominięto multimedia>", None),
        ("<媒體已略去>", None),
        ("\u200f<تم استبعاد الوسائط>", None),
        ("<Médias omis>\nregarde", "regarde"),
        ("\u200eIMG-1.jpg (Datei angehängt)\nschau", "schau"),
        ("book.pdf (archivo adjunto)\nbook", None),
        ("book.pdf (file attached)\nok", "ok"),
        ("sim <Mensagem editada>", "sim"),
        ("<Media omitted>\nlook <This message was edited>", "look"),
        ("Se eliminó este mensaje.", None),
        ("Вы удалили данное сообщение", None),
        ("ubicación: https://maps.google.com/?q=1.5,2.5", None),
        ("UMFRAGE:\nWann?\nOPTION: Heute (1 Stimme)", None),
        ("Missed voice call", None),
        *((text, text) for text in ("<sarcasm>", "a <b c>", "see example.com (the new one)")),
        *((text, text) for text in ("PLAN:\neat", "null and void")),
        *((f"a\n{line}",) * 2 for line in ("2024-07-14 10:00 - Bo: b", "[1/2/24, 9:00] Bo: b")),
        ("a\n14/07/2024 10:00 lunch - Bo: b",) * 2,
    ],
)
def test_what_android_adds_is_not_speech(said, write, body, text):
    chat = write(f"13/07/2024, 20:01 - Bo: hi\n13/07/2024, 20:02 - Ana: {body}\n")
    assert said(chat)[1:] == ([("Ana", text)] if text else [])


@pytest.mark.parametrize("name", ['Bob "Builder"', "Anna van 't Hof", "Al 5'10\"", "„Jo“ Falk"])
@pytest.mark.parametrize("title", ['"a: b"', "“a: b”", "„a: b“", "« a : b »"])
def test_quotes_in_a_name_and_in_a_notice(said, write, name, title):
    chat = write(f"13/07/2024, 20:01 - Bo chose {title}\n13/07/2024, 20:02 - {name}: hi\n")
    assert said(chat) == [(name, "hi")]


def test_ios_marks_depend_on_the_apps_language(said, write):
    stamp = "[13/07/2024, 20:01:00]"
    english = f"{stamp} G: \u200eEncrypted.\r\n{stamp} Ana: \u200fשלום\r\n"
    arabic = f"{stamp} G: \u200fمشفرة\r\n{stamp} Ana: مرحبا\r\n\u200f{stamp} Bo: \u200fصورة\r\n"
    assert said(write(english)) == [("Ana", "שלום")]
    assert said(write(arabic)) == [("Ana", "مرحبا")]


def test_ios_attachments_and_venues(said, write):
    stamp = "[13/07/2024, 20:01:00]"
    chat = write(
        f"\u200e{stamp} Ana: \u200e<attached: 1-PHOTO.jpg>\r\n"
        f"\u200e{stamp} Ana: two\nlines \u200e<adjunto: 2-PHOTO.jpg>\r\n"
        f"{stamp} Bo: Cafe (1 High St): https://foursquare.com/v/abc\r\n"
    )
    assert said(chat) == [("Ana", "two\nlines")]


@pytest.mark.parametrize(
    "call",
    [
        "Appel vocal manqué",
        "Videollamada perdida",
        "Chamada de voz perdida",
        "Пропущенный аудиозвонок",
        "Cevapsız sesli arama",
        "Gemiste spraakoproep",
        "\u200fمكالمة صوتية فائتة",
    ],
)
def test_a_missed_call_is_not_speech_but_talk_of_one_is(write, call):
    chat = write(f"13/07/2024, 20:01 - Ana: {call}\n13/07/2024, 20:02 - Bo: {call}? 2x\n")
    assert [message.speaker for message in messages(chat)] == ["Bo"]


def test_a_poll_with_spaces_at_its_line_ends_is_not_speech(write):
    poll = "POLL: \nWhen? \nOPTION: Monday (1 vote) \nOPTION: Friday (0 votes) "
    chat = write(f"13/07/2024, 20:01 - Ana: {poll}\n13/07/2024, 20:02 - Bo: yes \n")
    assert [message.text for message in messages(chat)] == ["yes"]
