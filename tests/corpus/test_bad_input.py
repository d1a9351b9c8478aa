"""Whatever a file holds, the result is messages or a clear error."""

import gzip
import io
import json
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path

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


def test_limits(write, monkeypatch):
    bomb = GOOD.encode() * 1_200_000
    for packed in (gzip.compress(bomb), zipped({"chat.jsonl": bomb})):
        with pytest.raises(InputError, match="over 200 times its size"):
            read_corpus([write(packed)])
    with pytest.raises(InputError, match="line 2: over the limit of 10,000,000 characters"):
        read_corpus([write(GOOD + "x" * 10_000_001 + "\n")])
    with write(GOOD * 3000).open("ab") as sparse:
        sparse.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2 GB"):
        read_corpus([sparse.name])
    monkeypatch.setattr(files, "MAX_MEMBERS", 2)
    with pytest.raises(InputError, match="limit of 2 files"):
        read_corpus([write(zipped(dict.fromkeys("abc", GOOD)))])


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
