import json

import pytest
from evaluation.fakes import HABITS, Habitual, write_corpus, write_lines

from pagenerator.evaluation import evaluate
from pagenerator.evaluation.tables import as_latex, as_markdown, as_text


@pytest.fixture
def pairs(cli, source):
    out = cli("convert", source, "--pairs", "--split", "test").out
    return [json.loads(line) for line in out.splitlines()]


def test_the_converted_test_pairs_score_as_the_real_replies(cli, tmp_path, source, pairs):
    path = write_lines(tmp_path / "mine.jsonl", pairs)
    code, out, err = cli("evaluate", "--data", source, "--replies", path, "--json", "--limit", 50)
    systems = json.loads(out)["systems"]
    assert code == 0
    assert list(systems) == ["mine", "real replies", "commonest reply", "query echoed"]
    assert systems["mine"]["uppl"] == systems["real replies"]["uppl"]
    assert [systems["mine"]["bleu1"][key] for key in ("value", "low", "high")] == [1, 1, 1]
    assert "attribution" not in systems["mine"]
    assert "--prompts" in err
    assert "--vectors" in err


def test_answered_prompts_get_attribution(cli, tmp_path, source):
    path = tmp_path / "prompts.jsonl"
    assert cli("evaluate", "--data", source, "--prompts", path)[:2] == (0, "")
    assert cli("evaluate", "--data", source, "--prompts", path, "--limit", 30).code == 0
    prompts = [json.loads(line) for line in path.read_text().splitlines()]
    write_lines(path, [prompt | {"reply": HABITS[prompt["speaker"]]} for prompt in prompts])
    out = cli("evaluate", "--data", source, "--replies", path, "--limit", 30, "--json").out
    scores = json.loads(out)["systems"]["prompts"]
    assert scores["attribution"]["value"] == scores["udistinct1"]["value"] == 1
    assert scores["udistinct1_control"]["value"] == pytest.approx(1 / 5)

    answered = path.read_text()
    assert cli("evaluate", "--data", source, "--prompts", path).code == 2
    assert path.read_text() == answered


def test_a_file_that_cannot_be_written_is_named(cli, tmp_path, source):
    path = tmp_path / "absent" / "prompts.jsonl"
    found = cli("evaluate", "--data", source, "--prompts", path)
    assert found == (2, "", f"Error: {path}: No such file or directory.\n")


def test_prompts_ask_for_no_speaker_that_a_model_cannot_know(cli, tmp_path):
    stranger = {"query": "Who is it?", "reply": "Me", "speaker": "Zed", "split": "test"}
    source, path = write_corpus(tmp_path / "c.jsonl", test=20, more=[stranger]), tmp_path / "p"
    cli("evaluate", "--data", source, "--prompts", path)
    prompts = [json.loads(line) for line in path.read_text().splitlines()]
    write_lines(path, [prompt | {"reply": HABITS[prompt["speaker"]]} for prompt in prompts])
    out = cli("evaluate", "--data", source, "--replies", path, "--json").out
    score = json.loads(out)["systems"]["p"]["bleu1"]
    assert (score["examples"], score["examples_left_out"], score["speakers_left_out"]) == (20, 1, 1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda pairs: pairs[:6] + pairs[7:], "line 7: expected speaker"),
        (lambda pairs: pairs[::-1], "line 1: expected speaker"),
        (lambda pairs: pairs[:-1], "line 150: the file ends after 149 of 150"),
        (lambda pairs: [*pairs, pairs[-1]], "line 151"),
        (lambda pairs: [], "ends after 0 of 150"),
        (lambda pairs: [pairs[0], pairs[1] | {"speaker": "Zed"}], "line 2: expected"),
        (lambda pairs: [pairs[0], pairs[1] | {"reply": None}], 'line 2: "reply" is missing'),
    ],
)
def test_a_file_that_does_not_match_says_where(cli, tmp_path, source, pairs, spoil, message):
    path = write_lines(tmp_path / "bad.jsonl", spoil(pairs))
    code, out, err = cli("evaluate", "--data", source, "--replies", path)
    assert (code, out) == (2, "")
    assert "bad.jsonl" in err
    assert message in err


def test_tables_show_controls_and_chance(cli, source):
    out = cli("evaluate", "--data", source).out
    rows = [line.split() for line in out.splitlines()]
    assert ["chance", "0.200"] in rows
    assert ["query", "echoed", "0.200"] in rows
    assert "Attribution by speaker" in out
    assert any(row[:1] == ["control"] for row in rows)


def test_a_name_stays_text_in_every_format(corpus):
    report = evaluate({"\\input{x}_|<b>\x1b[2J\n%": Habitual()}, corpus, metrics="bleu1")
    assert "\x1b" not in as_text(report) + as_markdown(report) + as_latex(report)
    assert r"| \\input{x}\_\|\<b\>\\x1b\[2J % |" in as_markdown(report)
    assert r"\textbackslash{}input\{x\}\_$|$$<$b$>$\textbackslash{}x1b{[}2J \% &" in as_latex(
        report
    )
