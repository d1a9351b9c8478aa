"""Turns, people and overlapping exports."""

import json
from collections import Counter
from datetime import datetime, timedelta

import pytest

from pagenerator.corpus import Reading, read_corpus, read_dialogue
from pagenerator.errors import InputError

PHONE = "+44 7700 900123"


def whatsapp(lines, start=0, hours=0):
    """One message a minute, with a night after every tenth."""
    return "".join(
        f"{datetime(2024, 1, 13) + timedelta(n // 10, hours=hours, minutes=n):%d/%m/%Y, %H:%M}"
        f" - {line}\n"
        for n, line in enumerate(lines, start)
    )


def pairs(*sources, provenance=(), **options):
    corpus = read_corpus(sources, Reading(**options), provenance)
    return [(pair.query, pair.reply, pair.speaker) for pair in corpus.pairs]


def test_consecutive_messages_are_one_turn(write):
    chat = write(whatsapp(["A: a", "A: b", "B: c", "B: d", "A: e"]))
    assert pairs(chat) == [("a\nb", "c\nd", "B"), ("c\nd", "e", "A")]
    [(_, turns)] = read_dialogue([chat]).turns()
    assert (turns[0].text, turns[0].query) == ("a\nb", None)


def test_a_long_silence_ends_a_conversation(write):
    chat = write(whatsapp(["A: a", "B: b", "A: c", "B: d"], start=8))
    assert [query for query, *_ in pairs(chat)] == ["a", "c"]
    assert [query for query, *_ in pairs(chat, silence_hours=30)] == ["a", "b", "c"]


def test_excluding_makes_no_false_pair_or_turn(cli, write):
    chat = write(whatsapp(["A: a", "X: secret", "B: b", "A: c", "X: secret", "A: d", "B: e"]))
    converted = write(cli("convert", chat, "--exclude", "x").out, "converted")
    assert pairs(chat, exclude="X") == pairs(converted) == [("b", "c", "A"), ("d", "e", "B")]


def test_excluding_removes_queries_from_ready_pairs(write):
    rows = [("a", "secret", "X"), ("secret", "b", "B"), ("b", "c", "A")]
    source = write([dict(zip(("query", "reply", "speaker"), row, strict=True)) for row in rows])
    assert pairs(source, exclude="X") == [("b", "c", "A")]


def test_aliases_merge_before_turns_and_chain(write):
    chat = write(whatsapp(["B: q", "Mum: a", "Mother: b", "Ana: c"]))
    assert pairs(chat, alias=["Mum=Mother", "mother=ana"]) == [("q", "a\nb\nc", "Ana")]
    with pytest.raises(InputError, match="circle"):
        pairs(chat, alias=["Mum=Ana", "Ana=Mum"])


@pytest.mark.parametrize("option", [("--exclude", "Marlo Quil"), ("--alias", "Marlo Quil=M")])
def test_a_name_that_matches_nobody_gets_suggestions(cli, samples, option):
    code, _, error = cli("inspect", samples / "whatsapp_android_us_12h.txt", *option)
    assert code == 2
    assert option[0] in error and "Did you mean Marlo Quill?" in error


def test_a_number_as_a_name_gets_one_pseudonym_however_it_is_spaced(write):
    names = [PHONE, "+447700900123", "+44 7700 900124", "ana@example.org"]
    speakers = [pairs(write(whatsapp(["A: q", f"{name}: r"])))[0][2] for name in names]
    assert all(speaker.isalpha() for speaker in speakers)
    assert speakers[0] == speakers[1] and len(set(speakers)) == 3


def test_thousands_of_numbers_stay_apart(write):
    source = write([{"speaker": f"+1 202 555 {n:04}", "text": "hi"} for n in range(5000)])
    assert len(read_dialogue([source]).people) == 5000


@pytest.mark.parametrize(
    "options", [{"alias": "+447700900123=Cy"}, {"exclude": PHONE}, {"alias": f"B={PHONE}"}]
)
def test_stored_settings_apply_again_and_hold_no_number(write, tmp_path, options):
    chat = write(whatsapp([f"A: call {PHONE}", "B: b", f"{PHONE}: c", "A: d", "B: e"]))
    provenance = read_corpus([chat], Reading(**options)).provenance()
    assert "7700" not in provenance.model_dump_json()
    assert str(tmp_path) not in provenance.model_dump_json()
    assert pairs(chat, provenance=[provenance]) == pairs(chat, **options) != pairs(chat)
    newer = write(whatsapp(["A: x", "D: y"]))
    assert pairs(newer, provenance=[provenance]) == [("x", "y", "D")]


def test_stored_columns_and_encoding_apply_but_do_not_block_other_sources(cli, write):
    table = write("кто;что\nАня;да\nБоря;нет\n".encode("koi8-r"))
    options = {"speaker_column": "кто", "text_column": "что", "encoding": "koi8-r"}
    model = [read_corpus([table], Reading(format="table", **options)).provenance()]
    lines = [{"speaker": "Аня", "text": "да"}, {"speaker": "Боря", "text": "нет"}]
    converted = write(
        "\n".join(json.dumps(line, ensure_ascii=False) for line in lines), "converted"
    )
    for source in (table, converted, write("Аня: да\nБоря: нет", "script")):
        assert pairs(source, provenance=model) == [("да", "нет", "Боря")]


LINES = [f"{'AB'[n % 2]}: {'ok' if n % 7 < 2 else f'm{n}'}" for n in range(60)]


@pytest.mark.parametrize("span", [(0, 60), (15, 60), (32, 60), (34, 60), (35, 60)])
@pytest.mark.parametrize("later_first", [False, True])
def test_overlapping_exports_add_no_duplicates(said, write, span, later_first):
    start, end = span
    exports = [write(whatsapp(LINES[:35]), "a"), write(whatsapp(LINES[start:end], start), "b")]
    exports = exports[::-1] if later_first else exports
    whole = write(whatsapp(LINES), "whole")
    assert Counter(said(*exports)) == Counter(said(whole))
    if start < 34:
        assert read_corpus(exports).fingerprint == read_corpus([whole]).fingerprint


def test_overlap_in_another_time_zone_under_another_name(said, write):
    renamed = [line.replace("B:", "Bo:") for line in LINES]
    exports = write(whatsapp(LINES[:35]), "a"), write(whatsapp(renamed[15:], 15, hours=5), "b")
    assert [text for _, text in said(*exports)] == [line[3:] for line in LINES]


def test_overlap_with_converted_output(cli, said, write):
    converted = write(cli("convert", write(whatsapp(LINES[:35]))).out, "converted")
    whole = write(whatsapp(LINES), "whole")
    assert said(converted, whole) == said(whole, converted) == said(whole)


@pytest.mark.parametrize("start", [0, 20, 32])
def test_overlap_without_times(said, write, start):
    exports = write("\n".join(LINES[:35]), "a"), write("\n".join(LINES[start:]), "b")
    assert said(*exports) == said(*exports[::-1]) == [tuple(line.split(": ")) for line in LINES]


def test_a_greeting_sent_to_two_chats_joins_nothing(write):
    chats = [write(whatsapp(["A: Happy new year!", f"{name}: {name}!"]), name) for name in "BC"]
    assert pairs(*chats) == [("Happy new year!", "B!", "B"), ("Happy new year!", "C!", "C")]


def test_a_routine_on_another_day_is_a_true_repeat(said, write):
    routine = ["A: up?", "B: yes", "A: tea?", "B: yes"]
    days = write(whatsapp(routine), "a"), write(whatsapp(routine, hours=48), "b")
    assert len(said(*days)) == 8
