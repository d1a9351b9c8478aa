"""Every sample export gives its expected messages, however it was saved again."""

import csv
import gzip
import io
import json
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from pagenerator.corpus import read_corpus

SAMPLES = Path(__file__).parent / "samples"
MANIFEST = json.loads((SAMPLES / "manifest.json").read_text("utf-8"))
ENCODINGS = {"table_excel_cp1252.csv": "cp1252", "script_zh_utf16.txt": "utf-16"}
TEXTS = [name for name in MANIFEST if name.endswith((".txt", ".csv", ".json", ".jsonl"))]


def parse(lines):
    return [json.loads(line) for line in lines.split("\n") if line]


def expected(name):
    lines = parse((SAMPLES / MANIFEST[name]["expected"]).read_text("utf-8"))
    return [(line["speaker"], line["text"]) for line in lines]


def text_of(name):
    return (SAMPLES / name).read_text(ENCODINGS.get(name, "utf-8-sig"))


@pytest.mark.parametrize("name", MANIFEST)
def test_convert_writes_the_expected_messages(cli, name):
    facts = MANIFEST[name]
    lines = parse(cli("convert", SAMPLES / name, "--keep-private").out)
    assert [(line["speaker"], line["text"]) for line in lines] == expected(name)

    places = {(line["conversation"], line.get("id")): n for n, line in enumerate(lines)}
    links = [
        [n, places[key]]
        for n, line in enumerate(lines)
        if "reply_to" in line and (key := (line["conversation"], line["reply_to"])) in places
    ]
    if "reply_links" in facts:
        assert links == facts["reply_links"]
    for reply, root in facts.get("thread_of", []):
        assert lines[reply]["thread"] == lines[root]["id"]
    if "conversation_sizes" in facts:
        sizes = Counter(line["conversation"] for line in lines)
        assert list(sizes.values()) == facts["conversation_sizes"]
    if "first_time" in facts:
        assert lines[0]["time"].startswith(facts["first_time"])
        assert lines[-1]["time"].startswith(facts["last_time"])


@pytest.mark.parametrize("name", MANIFEST)
def test_inspect_accounts_for_every_record(cli, name):
    summary = json.loads(cli("inspect", SAMPLES / name, "--json").out)
    facts = MANIFEST[name]
    assert summary["sources"][0]["format"] == facts["format"]
    assert summary["messages"] == facts["kept"]
    assert summary["records"] == facts["kept"] + sum(summary["dropped"].values())
    if facts["format"] != "script":  # there, a direction on a line of its own counts too
        assert summary["records"] == facts["records"]


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n")],
)
def test_saved_again_under_another_name(said, write, name, encoding, line_end):
    text = "\n" + text_of(name) + "\n\n"
    assert said(write(text.replace("\n", line_end).encode(encoding))) == expected(name)


@pytest.mark.parametrize("name", TEXTS)
def test_packed(said, write, tmp_path, name):
    data = (SAMPLES / name).read_bytes()
    assert said(write(gzip.compress(data))) == expected(name)
    with zipfile.ZipFile(tmp_path / "packed", "w") as archive:
        archive.writestr("export/chat", data)
        archive.writestr("export/notes.txt", "Nothing here.")
        archive.writestr("__MACOSX/export/._chat", data)
    assert said(tmp_path / "packed") == expected(name)


@pytest.mark.parametrize("name", ["convokit_movie_style", "cornell_raw"])
def test_folder_zipped(said, tmp_path, name):
    assert said(shutil.make_archive(tmp_path / "x", "zip", SAMPLES, name)) == expected(name)


@pytest.mark.parametrize("name", ["slack_export.zip", "whatsapp_android_media.zip"])
def test_archive_unpacked(said, tmp_path, name):
    shutil.unpack_archive(SAMPLES / name, tmp_path / "export")
    assert said(tmp_path) == said(tmp_path / "export") == expected(name)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("name", "own"), [("table_excel_cp1252.csv", ";"), ("discord_reversed.csv", ",")]
)
def test_table_with_title_and_empty_rows(said, write, name, own, separator):
    header, *rows = csv.reader(io.StringIO(text_of(name)), delimiter=own)
    blank = [""] * len(header)
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(
        [["Lines, draft 2"], [], [f" {cell.upper()}" for cell in header], blank, *rows, blank]
    )
    assert said(write(saved.getvalue().encode("utf-8-sig"))) == expected(name)


@pytest.mark.parametrize("name", MANIFEST)
@pytest.mark.parametrize("options", [(), ("--pairs",)])
def test_converted_output_gives_the_same_pairs_and_split(cli, write, name, options):
    converted = write(cli("convert", SAMPLES / name, *options).out)
    assert read_corpus([converted]).fingerprint == read_corpus([SAMPLES / name]).fingerprint


@pytest.mark.parametrize("name", MANIFEST)
def test_given_twice_adds_nothing(said, name):
    assert said(SAMPLES / name, SAMPLES / name) == expected(name)
