import json

import pytest

from pagenerator.corpus import read_corpus
from pagenerator.speakers import Speaker, Speakers
from pagenerator.study.protocol import Plan
from pagenerator.study.sampling import create_study
from pagenerator.study.store import Study

TRAINING = {"Ana": 150, "Ben": 40, "Rare": 5}
TESTING = {"Ana": 20, "Ben": 10, "Rare": 5, "Unseen": 5}


def pairs(split, counts):
    return [
        {
            "query": f"{split} {who} {n}?",
            "reply": f"{split} {who} {n}.",
            "speaker": who,
            "split": split,
        }
        for who, count in counts.items()
        for n in range(count)
    ]


def write(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.fixture
def data(tmp_path):
    lines = pairs("train", TRAINING) + pairs("valid", {"Ana": 5}) + pairs("test", TESTING)
    return write(tmp_path / "data.jsonl", lines)


@pytest.fixture
def replies(tmp_path, data):
    test = read_corpus([data]).split("test")
    lines = [{"query": p.query, "reply": p.query.upper(), "speaker": p.speaker} for p in test]
    return write(tmp_path / "loud.jsonl", lines)


class Echo:
    def respond(self, prompts, decoding):
        return [f"{prompt.speaker} {decoding.style} {prompt.query}" for prompt in prompts]


def test_a_study_holds_test_queries_and_training_lines(tmp_path, data, replies):
    study = create_study(tmp_path / "s", data, [Echo()], [replies], Plan(queries=25), style=2)
    cases = study.cases()
    assert len({case.query for case in cases}) == 25
    for query, speaker, _, answers in cases:
        assert query.startswith(f"test {speaker} ")
        assert answers == {"Echo": f"{speaker} 2.0 {query}", "loud": query.upper()}
    sheets = [study.sheet(1, n + 1) for n in range(study.progress(1).total)]
    lines = {sheet.speaker.name: sheet.speaker.lines for sheet in sheets if sheet.speaker}
    assert {name: len(set(said)) for name, said in lines.items()} == {"Ana": 100, "Ben": 40}
    assert all(line.startswith(f"train {name} ") for name in lines for line in lines[name])
    assert study.path.stat().st_mode & 0o077 == 0


def test_the_seed_fixes_the_sample_but_not_the_links(tmp_path, data):
    first, again, other = (
        create_study(tmp_path / name, data, [Echo()], plan=Plan(queries=5, seed=seed))
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first.cases() == again.cases() != other.cases()
    assert first.labels() == again.labels()
    assert len({*first.tokens.values(), *again.tokens.values()}) == 22


def test_nothing_that_a_model_trained_on_or_cannot_voice_is_sampled(tmp_path, data):
    leaked = [line | {"split": "train"} for line in pairs("test", {"Ana": 15})]
    model = Echo()
    model.speakers = Speakers([Speaker("Ana", "Ana", 1)])
    earlier = write(
        tmp_path / "earlier.jsonl", pairs("train", TRAINING) + leaked + pairs("test", {"X": 5})
    )
    model.provenance = read_corpus([earlier]).provenance()
    cases = create_study(tmp_path / "s", data, [model]).cases()
    assert {case.query for case in cases} == {f"test Ana {n}?" for n in range(15, 20)}


def test_the_command_never_overwrites(cli, tmp_path, data, replies):
    out = tmp_path / "new" / "my study?.sqlite"
    command = ("study", "create", "--data", data, "--replies", replies, "--out", out)
    assert "Only 20 test pairs" in cli(*command, "--speakers", 1).err
    assert {case.speaker for case in Study(out).cases()} == {"Ana"}
    before = out.read_bytes()
    assert cli(*command).code == 2
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--raters", 5], "lower --persona-raters (11)"),
        (["--persona-raters", 4], "odd"),
        (["--queries", 0], "queries"),
        (["--min-lines", 999], "--min-lines"),
        (["--replies", "DATA"], "data.jsonl, line 1"),
    ],
)
def test_a_mistake_leaves_no_file(cli, tmp_path, data, replies, options, words):
    options = [data if option == "DATA" else option for option in options]
    out = tmp_path / "s"
    outcome = cli("study", "create", "--data", data, "--replies", replies, "--out", out, *options)
    assert outcome.code == 2
    assert words in outcome.err
    assert not out.exists()
