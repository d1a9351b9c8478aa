"""Whatever a file holds, the result is messages or a clear error."""

import gzip
import io
import json
import os
import shutil
import tarfile
import tracemalloc
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import polars
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pagenerator.corpus import Reading, files, read_corpus, read_json_lines
from pagenerator.corpus.readers import FILE_FORMATS
from pagenerator.errors import InputError

SAMPLES = Path(__file__).parent / "samples"
EXPORTS = sorted(
    str(path.relative_to(SAMPLES))
    for path in SAMPLES.rglob("[!.]*")
    if path.is_file() and "expected" not in path.name and path.name != "manifest.json"
)
fuzzing = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("chat.csv"))
    return data.getvalue()


GOOD = '{"speaker": "A", "text": "hi"}\n'
BAD = {
    "is empty": "\ufeff \n",
    "line 2: not a known format": "\nplain \u200b prose",
    r"'plain \u200b prose'": "\nplain \u200b prose",
    "line 3: not valid JSON": GOOD + '\n{"speaker": \n',
    "line 2: not a JSON object": GOOD + "3\n",
    "line 2: no speaker column": GOOD + '{"text": "hi"}\n',
    "line 1: no reply column": '{"query": "hi", "speaker": "A"}\n',
    "line 1: 'text' holds a list": '{"speaker": "A", "text": []}\n',
    "line 1: the split is 'x'": '{"speaker": "A", "text": "a", "split": "x"}\n',
    "line 1: messages.0.role": '{"messages": [{"content": "hi"}]}\n',
    "limit of 200 levels": "[" * 100_000,
    "line 3: broken quoting": 'speaker,text\nA,hi\nB,"open\nA,lost\n',
    "line 2: 3 cells under 2 columns": "speaker,text\nA,well, no\n",
    "no text column among 'speaker', 'words'": "speaker,words\nA,hi\n",
    "no usable pairs": GOOD * 2,
    "cannot be read": zipped({"a.txt": GOOD})[:40],
    "holds no chat": zipped({"a.jpg": "x"}),
    "movie_conversations.txt is missing": zipped({"movie_lines.txt": "x"}),
    "not Parquet": b"PAR1 no",
    "not a workbook": zipped({"xl/workbook.xml": "x"}),
    "tar archive": tarred(),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_exits_2_and_names_the_cause(cli, write, message):
    code, _, error = cli("convert", write(BAD[message], "chat.dat"), "--pairs")
    assert code == 2
    assert message in error and "chat.dat" in error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--format", "irc"), "Choose from telegram"),
        (("--format", "slack"), "holds no slack export"),
        (("--format", "whatsapp"), "no WhatsApp date"),
        (("--encoding", "klingon"), "'klingon' is unknown"),
        (("--encoding", "ascii"), "line 3: not ascii text"),
        (("--text-column", "words"), "no column 'words'"),
        (("--alias", "Ana"), "OLD=NEW"),
        (("missing.txt",), "missing.txt does not exist"),
    ],
)
def test_a_bad_option_exits_2(cli, write, options, message):
    code, _, error = cli("inspect", write("speaker,text\nAna,hi\nBo,olá\n"), *options)
    assert code == 2
    assert message in error


def refusal(cli, source):
    code, _, error = cli("inspect", source)
    assert code == 2
    return error


def sparse(path, size):
    os.truncate(path, size)
    return path


@contextmanager
def memory_under(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
    finally:
        tracemalloc.stop()


def test_the_limit_on_a_line(cli, write):
    message = "line 2: over the limit of 10,000,000 characters"
    assert message in refusal(cli, write(GOOD + "x" * 10_000_001 + "\n"))
    assert len(list(read_json_lines(write(GOOD + "{}".ljust(10_000_000) + "\n")))) == 2


@pytest.mark.parametrize(
    "start", [GOOD * 20_001, "speaker\ttext\n" + "A\thi\n" * 20_000], ids=["jsonl", "tsv"]
)
def test_an_endless_line_is_not_read_to_its_end(cli, write, start):
    with memory_under(200):
        assert "line 20002: over the limit" in refusal(cli, sparse(write(start), 2**30))


@pytest.mark.parametrize("size", [2**31 + 1, 2**34])
def test_the_limit_on_a_file(cli, write, size):
    assert "limit of 2 GB" in refusal(cli, sparse(write(GOOD * 3000), size))


def test_the_limit_on_members_together_and_on_a_pipe(cli, write, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(GOOD.encode() * 40)))
    for source in (write(zipped(dict.fromkeys("ab", GOOD * 20))), "-"):
        assert "holds more than the limit" in refusal(cli, source)


MEGABYTE_PACKED = gzip.compress(GOOD.encode() * (2**20 // len(GOOD)))


@pytest.mark.parametrize(
    "packed",
    [
        lambda: MEGABYTE_PACKED * 33,
        lambda: MEGABYTE_PACKED * 1000,
        lambda: zipped({"chat.jsonl": GOOD * 1_100_000}),
        lambda: zipped(dict.fromkeys("abc", MEGABYTE_PACKED * 11)),
        lambda: zipped({"xl/workbook.xml": " " * (2**25 + 1)}),
    ],
    ids=["gzip", "far gzip", "zip", "gzips in a zip", "workbook"],
)
def test_the_limit_on_expansion(cli, write, packed):
    source = write(packed())
    with memory_under(30):
        assert "over 200 times its size" in refusal(cli, source)


@pytest.mark.parametrize("kind", [polars.String, polars.Binary, polars.Categorical])
def test_the_limit_on_expansion_of_parquet(cli, tmp_path, kind):
    table = polars.DataFrame({"speaker": "A", "text": ["x" * 1000] * 34_000})
    table.cast({"text": kind}).write_parquet(tmp_path / "table")
    assert "over 200 times its size" in refusal(cli, tmp_path / "table")


def test_the_limit_on_members(cli, write, monkeypatch):
    monkeypatch.setattr(files, "MAX_MEMBERS", 2)
    paths = [write(GOOD, f"folder/{name}") for name in "abc"]
    for source in (paths[0].parent, write(zipped(dict.fromkeys("abc", GOOD)))):
        assert "limit of 2 files" in refusal(cli, source)


def test_too_many_members_are_refused_without_listing_them(cli, write, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 2)  # written as ZIP64, as a large one is
    source = write(zipped(dict.fromkeys("abc", GOOD)))
    monkeypatch.setattr(files, "MAX_MEMBERS", 2)
    monkeypatch.delattr(zipfile, "ZipFile")
    assert "limit of 2 files" in refusal(cli, source)


def test_the_limit_on_nesting(cli, write):
    def nested(levels):
        return write(GOOD + '{"a":' * levels + "1" + "}" * levels)

    assert len(list(read_json_lines(nested(200)))) == 2
    assert "limit of 200 levels" in refusal(cli, nested(201))


@pytest.mark.parametrize("name", ["users.json", "general/2024-05-01.json"])
def test_an_empty_file_in_a_slack_export_is_an_error(cli, write, tmp_path, name):
    shutil.unpack_archive(SAMPLES / "slack_export.zip", tmp_path)
    write("", name)
    assert f"{Path(name).name} is empty" in refusal(cli, tmp_path)


def test_an_empty_file_in_cornell_is_an_error(cli, write):
    source = place(write, "cornell_raw/movie_lines.txt", "")
    assert "movie_lines.txt is empty" in refusal(cli, source)


def test_json_lines_from_standard_input(monkeypatch):
    data = '\ufeff{"a": "x\u2028y"}\r\n\r\n{"a": "cut \\ud83d"}'.encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert list(read_json_lines("-")) == [(1, {"a": "x\u2028y"}), (3, {"a": "cut "})]


@pytest.mark.parametrize("command", [["inspect"], ["inspect", "--json"], ["convert"]])
def test_text_cannot_control_the_terminal(cli, write, command):
    text = "\x1b[2J\x9b\u202ex[/bold]"
    source = write([{"speaker": name + text, "text": text} for name in "ABAB"], "a\x1b[1m")
    code, out, _ = cli(*command, source)
    assert code == 0 and "[/bold]" in out
    assert not set(out) & set("\x1b\x9b\u202e")


def read_or_refuse(path, **options):
    with suppress(InputError):
        for pair in read_corpus([path], Reading(**options)).pairs:
            assert pair.query.strip() and pair.reply.strip() and pair.speaker


def place(write, name, content):
    """Saves a changed sample, with the other files of its folder if it has one."""
    if "/" not in name:
        return write(content)
    for sibling in (SAMPLES / name).parent.iterdir():
        write(sibling.read_bytes(), f"folder/{sibling.name}")
    return write(content, f"folder/{Path(name).name}").parent


PIECES = [*'\n\r\0\t",:;[]{}()<>-/.\\ 09\u200e\u200f\ufeff：（', "null", "99999", " - ", "1e999"]


@pytest.mark.parametrize("name", EXPORTS)
@fuzzing
@given(rng=st.randoms(use_true_random=True))
def test_damaged_samples(write, name, rng):
    data = bytearray((SAMPLES / name).read_bytes())
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([rng.choice(PIECES).encode(), rng.randbytes(1), b""])
        data[at : at + rng.choice([0, len(piece), len(piece), 20])] = piece
    read_or_refuse(place(write, name, bytes(data)))


@pytest.mark.parametrize("name", [name for name in EXPORTS if name.endswith((".json", ".jsonl"))])
@fuzzing
@given(rng=st.randoms(use_true_random=True))
def test_json_values_of_the_wrong_type(write, name, rng):
    def spoil(value):
        if rng.random() < 0.02:
            return rng.choice([None, True, -1, 1e300, 10**40, "", "x", [], [[]], {}, {"a": 1}])
        if isinstance(value, dict):
            return {key: spoil(inner) for key, inner in value.items()}
        return [spoil(inner) for inner in value] if isinstance(value, list) else value

    text = (SAMPLES / name).read_text("utf-8")
    values = filter(None, text.split("\n")) if name.endswith("l") else [text]
    read_or_refuse(place(write, name, [spoil(json.loads(value)) for value in values]))


@pytest.mark.parametrize("name", FILE_FORMATS)
@fuzzing
@given(
    text=st.lists(st.sampled_from([*PIECES, "A", "speaker", "text", "1/2/24, 9:00"])).map("".join)
)
def test_any_text_under_any_format(write, name, text):
    read_or_refuse(write(text), format=name)


@pytest.mark.parametrize(
    "run", ["1", "1 ", "a.", "a@", "(", "(a) ", "<", '"', " ", ":", "*", "\u200e"]
)
@pytest.mark.parametrize(
    "frame",
    [
        "1/2/24, 9:00 - A: {0}\n{0}{0}{0}\n1/2/24, 9:00 - {0}",
        "[1/2/24, 9:00:00] A: x{0}\u200e omitted\n[1/2/24, 9:00:00] B: {0}x",
        "A: a\nB: b\nA: x{0}x\n\n{0}{0}{0}{0}{0}{0}{0}{0}x",
        "speaker\ttext\ttime\nA\tx{0}x\t{0}\n",
    ],
)
def test_very_long_lines(write, frame, run):
    """A pattern that is quadratic in a line's length would take minutes here."""
    read_or_refuse(write(frame.format(run * (90_000 // len(run)))))
