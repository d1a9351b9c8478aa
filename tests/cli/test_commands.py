import io
import json
import subprocess
import sys

import pytest
from planted import HABITS

import pagenerator
from pagenerator.cli.main import COMMANDS

QUERY = "so hm ok now what about tea?"
QUICK = "--preset", "tiny", "--steps", 2


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_help_for_every_command_needs_no_torch():
    script = (
        "import sys; from pagenerator.cli.main import COMMANDS, main\n"
        "for name in COMMANDS: main([name, '--help'])\n"
        "assert 'torch' not in sys.modules"
    )
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert shown.count(b"Usage: pagenerator") == len(COMMANDS)


def test_reply_prints_what_python_gives(cli, habits_model):
    expected = pagenerator.load(habits_model).reply("hm?", "Ana", seed=5, temperature=3)
    found = cli("reply", habits_model, "hm?", "--speaker", "ana", "--seed", 5, "--temperature", 3)
    assert found == (0, expected + "\n", "")


def test_reply_names_each_of_several_speakers(cli, habits_model):
    arguments = "reply", habits_model, QUERY, "--speaker", "Ben", "--speaker", "陈", "--seed", 1
    assert cli(*arguments).out == "Ben: ARRR tea AHOY\n陈: 我喜欢 tea 哈哈\n"
    first = {"query": QUERY, "reply": "ARRR tea AHOY", "speaker": "Ben"}
    assert lines(cli(*arguments, "--json").out)[0] == first


def test_reply_answers_a_file_in_order_and_draws_again_for_a_repeat(cli, habits_model, tmp_path):
    asked = [{"query": "a b c d", "speaker": "Ben"}, {"query": "e"}, {"query": "f", "seed": 3}]
    (tmp_path / "in.jsonl").write_text("\r\n\r\n".join(map(json.dumps, [*asked, asked[0]])))
    options = "--speaker", "Ana", "--seed", 7, "--temperature", 9
    found = lines(cli("reply", habits_model, "--input", tmp_path / "in.jsonl", *options).out)
    model = pagenerator.load(habits_model)
    prompts = [("a b c d", "Ben", 7), ("e", "Ana", 7), ("f", "Ana", 3), ("a b c d", "Ben", 8)]
    assert found == [
        {
            "query": query,
            "reply": model.reply(query, speaker, seed, temperature=9),
            "speaker": speaker,
        }
        for query, speaker, seed in prompts
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [('{"query": "a", "speaker": "Anna"}', "Did you mean Ana"), ("{}", '"query"'), ("{", "JSON")],
)
def test_a_bad_line_is_named_before_anything_is_printed(cli, habits_model, tmp_path, line, message):
    (tmp_path / "in.jsonl").write_text('{"query": "a"}\n' + line)
    code, out, err = cli("reply", habits_model, "--input", tmp_path / "in.jsonl")
    assert (code, out) == (2, "")
    assert "line 2" in err
    assert message in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hi", "--speaker", "Bem"], "Did you mean Ben"),
        ([], "--input"),
        ([" "], "empty"),
        (["hi", "--top-p", "2"], "top_p"),
        (["hi", "--style", "nan"], "style"),
        (["hi", "--min-tokens", "9", "--max-tokens", "3"], "min_tokens"),
        (["hi", "--device", "tpu"], "no device"),
        (["hi", "--colour"], "--colour"),
    ],
)
def test_a_mistake_in_reply_is_one_line(cli, habits_model, arguments, message):
    code, out, err = cli("reply", habits_model, *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_chat_answers_each_line_until_the_input_ends(cli, habits_model, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{QUERY}\n\n{QUERY.replace('tea', 'jazz')}\n"))
    found = cli("chat", habits_model, "--speaker", "Ben", "--seed", 1)
    assert found == (0, "Ben: ARRR tea AHOY\nBen: ARRR jazz AHOY\n", "")


def test_chat_outlives_a_byte_that_is_not_text(cli, habits_model, monkeypatch):
    typed = io.BytesIO(b"caf\xe9\n" + QUERY.encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(typed, "utf-8"))
    code, out, _ = cli("chat", habits_model, "--speaker", "Ben", "--seed", 1)
    assert (code, out.splitlines()[1:]) == (0, ["Ben: ARRR tea AHOY"])


@pytest.mark.parametrize(
    ("flags", "expected"), [([], rb"\u54c8\u54c8"), (["--json"], "哈哈".encode())]
)
def test_a_narrow_encoding_escapes_text_and_leaves_json_in_utf8(
    cli, habits_model, monkeypatch, flags, expected
):
    stdout = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr("sys.stdout", stdout)
    assert cli("reply", habits_model, QUERY, "--speaker", "陈", "--seed", 1, *flags).code == 0
    assert expected in stdout.buffer.getvalue()


def test_a_null_field_counts_as_absent(cli, habits_model, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"query": QUERY, "speaker": None, "seed": None}))
    options = "--input", tmp_path / "in.jsonl", "--speaker", "Ben", "--seed", 1
    assert lines(cli("reply", habits_model, *options).out)[0]["reply"] == "ARRR tea AHOY"


def test_speakers_counts_training_replies(cli, habits, habits_model):
    training = [pair["speaker"] for pair in lines(habits.read_text()) if pair["split"] == "train"]
    listed = json.loads(cli("speakers", habits_model, "--json").out)
    assert {s["name"]: s["replies"] for s in listed} == {n: training.count(n) for n in HABITS}
    assert f"{training.count('Ben')}  Ben\n" in cli("speakers", habits_model).out


def test_train_never_overwrites_unasked(cli, habits, tmp_path):
    out = tmp_path / "out"
    assert cli("train", habits, "--out", out, *QUICK)[:2] == (0, "")
    before = (out / "model.safetensors").read_bytes()
    again = "train", habits, "--out", out, *QUICK, "--seed", 1
    refused = cli(*again)
    assert (refused.code, (out / "model.safetensors").read_bytes()) == (2, before)
    assert "--overwrite" in refused.err

    (out / "notes.txt").write_text("mine")
    assert cli(*again, "--overwrite").code == 0
    assert (out / "model.safetensors").read_bytes() != before
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("flags", [[], ["--overwrite"], ["--resume"]])
def test_train_leaves_another_programs_folder_alone(cli, habits, tmp_path, flags):
    (tmp_path / "config.json").write_text("{}")
    code, _, err = cli("train", habits, "--out", tmp_path, *QUICK, *flags)
    assert (code, [path.read_text() for path in tmp_path.iterdir()]) == (2, ["{}"])
    assert "other files" in err


@pytest.mark.parametrize("content", [None, "", '{"query": "a", "reply": "b", "speaker": "c"}'])
def test_train_without_enough_data_leaves_no_folder(cli, tmp_path, content):
    if content is not None:
        (tmp_path / "chat.jsonl").write_text(content)
    code, _, err = cli("train", tmp_path / "chat.jsonl", "--out", tmp_path / "out", *QUICK)
    assert (code, (tmp_path / "out").exists()) == (2, False)
    assert "chat.jsonl" in err


def test_training_ends_with_a_verdict_on_the_speakers(cli, habits, tmp_path):
    source = tmp_path / "chat.jsonl"
    rare = {"query": "who?", "reply": "me", "speaker": "Dee", "split": "train"}
    source.write_text(habits.read_text() + json.dumps(rare))
    err = cli("train", source, "--out", tmp_path / "out", "--preset", "tiny", "--steps", 120).err
    (told_apart,) = (line for line in err.splitlines() if line.startswith("Can be told apart"))
    assert all(name in told_apart for name in HABITS)
    assert "Too few lines for a voice (under 30): Dee." in err
