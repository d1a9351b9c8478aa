"""No test conversation was learned from, however the sources change."""

import json
import random
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pagenerator.corpus import Provenance, Reading, read_corpus
from pagenerator.errors import InputError

SPLITS = ("train", "valid", "test")
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def chat(count, length=None):
    """Two people's numbered messages, in conversations of `length` or in an endless one."""
    return [
        {"conversation": n // (length or count), "speaker": "AB"[n % 2], "text": f"m{n}"}
        for n in range(count)
    ]


def lines_in(corpus, *splits):
    pairs = [pair for split in splits for pair in corpus.split(split)]
    return {line for pair in pairs for line in f"{pair.query}\n{pair.reply}".split("\n")}


def assert_apart(corpus):
    train, valid, test = (lines_in(corpus, split) for split in SPLITS)
    assert not (train & valid or train & test or valid & test)


def stored(corpus):
    return [Provenance.model_validate_json(corpus.provenance().model_dump_json())]


@pytest.mark.parametrize(
    ("count", "length", "held_out"), [(2000, 5, 160), (3000, None, 300), (40_000, 5, 2500)]
)
def test_sizes(write, count, length, held_out):
    corpus = read_corpus([write(chat(count, length))])
    assert_apart(corpus)
    assert len(corpus.split("valid")) == pytest.approx(held_out, rel=0.2)
    assert len(corpus.split("test")) == pytest.approx(held_out, rel=0.2)
    assert len(corpus.pairs) >= 0.98 * (count - count // (length or count))


@reusing_files
@given(st.lists(st.integers(2, 60), min_size=1, max_size=6).filter(lambda s: sum(s) - len(s) >= 10))
def test_ten_pairs_fill_every_split(write, lengths):
    names = [name for name, length in enumerate(lengths) for _ in range(length)]
    lines = [m | {"conversation": name} for m, name in zip(chat(len(names)), names, strict=True)]
    assert_apart(read_corpus([write(lines)]))


def test_too_little_data_is_an_error_only_when_a_split_is_needed(write):
    corpus = read_corpus([write(chat(5))])
    assert len(corpus.pairs) == 4
    with pytest.raises(InputError, match="too little data"):
        corpus.split("valid")


def test_a_chat_that_repeats_itself_can_be_split(write):
    corpus = read_corpus([write([m | {"text": m["speaker"]} for m in chat(500)])])
    assert {pair.split for pair in corpus.pairs} == set(SPLITS)


@reusing_files
@given(st.randoms(use_true_random=True), st.integers(100, 400))
def test_no_message_crosses_the_split_in_a_group_with_links(write, rng, count):
    lines = [
        {"id": n, "speaker": rng.choice("ABCD"), "text": f"m{n}"}
        | ({"reply_to": rng.randrange(max(0, n - 40), n)} if n and rng.random() < 0.3 else {})
        for n in range(count)
    ]
    assert_apart(read_corpus([write(lines)]))


def test_the_split_depends_on_content_alone_and_is_stable(write):
    lines = chat(2000, 5)
    whole = read_corpus([write(lines)])
    renamed = [line | {"conversation": f"x{line['conversation']}"} for line in lines]
    halves = write(renamed[1000:], "a"), write(renamed[:1000], "b")
    assert read_corpus(halves).fingerprint == whole.fingerprint
    grown = read_corpus([write(chat(2100, 5))])
    assert len(lines_in(grown, "test") & lines_in(whole, "test")) > 0.85 * len(
        lines_in(whole, "test")
    )


@pytest.mark.parametrize("shuffled", [False, True])
def test_pairs_that_share_a_message_stay_together(write, shuffled):
    lines = [{"query": f"m{n}", "reply": f"m{n + 1}", "speaker": "A"} for n in range(600) if n % 6]
    long = "what did you all think of film number"
    lines += [{"query": f"{long} {n // 3}", "reply": f"r{n}", "speaker": "B"} for n in range(300)]
    lines += [{"query": f"q{n % 50}", "reply": f"a{n % 50}", "speaker": "C"} for n in range(150)]
    if shuffled:
        random.Random(0).shuffle(lines)
    corpus = read_corpus([write(lines)])
    assert len(corpus.pairs) == len(lines)
    assert_apart(corpus)


def test_copies_of_a_chain_of_pairs_stay_together(write):
    lines = [{"query": f"m{n}", "reply": f"m{n + 1}", "speaker": "A"} for n in range(600) if n % 6]
    lines *= 2
    random.Random(0).shuffle(lines)
    assert_apart(read_corpus([write(lines)]))


@pytest.mark.parametrize(
    "labels",
    [SPLITS, ("train", "test"), ("train",), ("test", None), ("Dev", None), ("train", None)],
)
def test_given_splits_are_honoured_and_missing_ones_are_filled(write, labels):
    lines = [
        {"query": f"q{n}", "reply": f"r{n}", "speaker": "A", "split": labels[n % len(labels)]}
        for n in range(60)
    ]
    corpus = read_corpus([write(lines)])
    assert_apart(corpus)
    for label, split in (("valid", "valid"), ("Dev", "valid"), ("test", "test")):
        if label in labels:
            asked = {line["reply"] for line in lines if line["split"] == label}
            assert {pair.reply for pair in corpus.split(split)} == asked


CHANGES = {
    "longer": lambda lines: lines,
    "starts later": lambda lines: lines[503:],
    "shorter": lambda lines: lines[:1203],
    "drops lines": lambda lines: [line for n, line in enumerate(lines[:2002]) if n % 37],
    "new names": lambda lines: [line | {"speaker": line["speaker"] * 2} for line in lines],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("length", [None, 7, 50])
def test_a_changed_export_never_tests_on_what_was_learned(write, change, length):
    lines = chat(3000, length)
    trained = read_corpus([write(lines[:2002])])
    again = read_corpus([write(CHANGES[change](lines))], provenance=stored(trained))
    assert not lines_in(again, "test") & lines_in(trained, "train", "valid")
    assert not lines_in(again, "valid") & lines_in(trained, "train")
    assert len(again.split("test")) > 50


def test_a_conversation_is_known_by_its_longest_line_when_every_pair_changed(write):
    def export(boilerplate):
        for n in range(100):
            said = [("A", f"a long and telling line, number {n}"), *boilerplate, ("B", f"r{n}")]
            yield from ({"conversation": n, "speaker": who, "text": text} for who, text in said)

    trained = read_corpus([write(list(export([("A", "sticker")])))])
    mended = read_corpus([write(list(export([])))], provenance=stored(trained))
    assert not lines_in(mended, "test") & lines_in(trained, "train", "valid")


@pytest.mark.parametrize("options", [(), ("--pairs",)])
def test_the_same_data_has_the_same_test_split_despite_stock_phrases(cli, write, options):
    lines = [line | {"text": "hi"} if n % 6 < 2 else line for n, line in enumerate(chat(900, 6))]
    source = write(lines)
    model = stored(read_corpus([source]))
    printed = cli("convert", source, "--pairs", "--split", "test").out.splitlines()
    for path in (source, write(cli("convert", source, *options).out, "converted")):
        test = read_corpus([path], provenance=model).split("test")
        assert Counter(p.reply for p in test) == Counter(json.loads(x)["reply"] for x in printed)


def test_several_models_and_data_that_was_all_learned(write):
    first, second = (read_corpus([write(chat(count, 5))]) for count in (1000, 1500))
    both = read_corpus([write(chat(2000, 5))]).respecting(stored(first) + stored(second))
    learned = lines_in(first, "train", "valid") | lines_in(second, "train", "valid")
    assert not lines_in(both, "test") & learned

    lines = [{"query": p.query, "reply": p.reply, "speaker": "A"} for p in first.split("train")]
    with pytest.raises(InputError, match="no test pairs are left"):
        read_corpus([write(lines)], provenance=stored(first)).split("test")


def test_masking_does_not_move_the_split(write):
    source = write(
        [m | {"text": f"{m['text']} a{n}@example.org"} for n, m in enumerate(chat(300, 3))]
    )
    masked, kept = read_corpus([source]), read_corpus([source], Reading(keep_private=True))
    assert masked.provenance().conversations == kept.provenance().conversations
