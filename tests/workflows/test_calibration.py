import json
import random
from statistics import fmean

import pytest

import pagenerator
from pagenerator import Prompt
from pagenerator.evaluation.attribution import Attribution, SpeakerAttribution
from pagenerator.metrics.statistics import mean
from pagenerator.speakers import Speaker
from pagenerator.workflows.calibration import LENGTH_SHARE, real_attribution, solve, verdict


@pytest.mark.parametrize(("target", "expected"), [(0.0, 0), (1.0, 0), (3.4, 1.2), (99.0, 3)])
def test_solve_finds_the_crossing_or_the_nearer_end(target, expected):
    assert solve(lambda x: 1 + 2 * x, target, most=3) == expected


def test_the_verdict_names_only_speakers_beyond_luck_and_favour():
    scores = {
        "Ana": SpeakerAttribution(value=0.8, mistaken=0.1, replies=50),
        "Ben": SpeakerAttribution(value=0.8, mistaken=0.8, replies=50),
        "Cy": SpeakerAttribution(value=0.3, mistaken=0.1, replies=12),
        "Dee": SpeakerAttribution(value=1.0, mistaken=0.0, replies=3),
    }
    found = Attribution(mean([0.5]), [0], scores)
    lines = verdict(found, 0.2, [Speaker(name, name, 99) for name in scores])
    assert lines == ["Can be told apart: Ana.", "Not clearly told apart: Ben, Cy."]


def test_among_many_speakers_the_verdict_is_on_those_who_say_most(tmp_path, caplog):
    names = [letter * 3 for letter in "abcdefghijklmnop"]
    pairs = [
        {"query": f"q{number}", "reply": f"{name} {name}!", "speaker": name}
        for place, name in enumerate(names)
        for number in range(100 if place < 12 else 50)
    ]
    source = tmp_path / "pairs.jsonl"
    source.write_text("\n".join(map(json.dumps, pairs)))
    with caplog.at_level("INFO", "pagenerator"):
        pagenerator.train(source, tmp_path / "model", preset="tiny", model="speaker", steps=100)
    assert caplog.messages[-2] == "Among the 12 speakers who say most:"
    assert {name for name in names if name in caplog.messages[-1]} == set(names[:12])
    assert caplog.messages[-1].startswith("Can be told apart")


def test_the_yardstick_judges_each_reply_outside_test_once(tmp_path):
    """Half of the replies give their speaker away and the rest are a toss-up: 3/4 in all."""
    source, lines = tmp_path / "pairs.jsonl", []
    for number in range(1200):
        speaker, split = "AB"[number % 2], ["train", "valid", "test"][number // 4 % 3]
        telling = {"A": "ahoy", "B": "bonjour"}[speaker] if split != "test" else "ahoy"
        reply = telling if number % 4 < 2 else "well"
        lines.append({"query": f"q{number}", "reply": reply, "speaker": speaker, "split": split})
    source.write_text("\n".join(map(json.dumps, lines)))
    real = real_attribution(pagenerator.read_corpus(source), 0.5)
    assert (real.value, real.replies) == (pytest.approx(0.75, abs=0.03), 800)


def test_calibrated_replies_are_as_long_and_as_recognisable_as_the_real_ones(tmp_path):
    """Each speaker slightly favours one word, and a reply ends after any word with chance 1/6."""
    rng, vocabulary = random.Random(0), [f"w{letter}" for letter in "abcdefghijkl"]
    source, pairs = tmp_path / "pairs.jsonl", []
    for number in range(6000):
        speaker = rng.randrange(3)
        weights = [1 + 1.5 * (place == speaker) for place in range(len(vocabulary))]
        reply = rng.choices(vocabulary, weights, k=1 + int(rng.expovariate(0.18)))
        split = ["valid", "test", "train", "train"][number % 4]
        pair = {"query": f"q{number}", "reply": " ".join(reply), "speaker": "ABC"[speaker]}
        pairs.append(pair | {"split": split})
    source.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    pagenerator.train(source, tmp_path / "model", preset="tiny", model="guided-speaker", steps=200)

    model = pagenerator.load(tmp_path / "model")
    replies = model.respond([Prompt("q7", "A", seed) for seed in range(500)])
    real = fmean(len(pair["reply"].split()) for pair in pairs)
    assert fmean(len(r.split()) for r in replies) == pytest.approx(LENGTH_SHARE * real, rel=0.2)
    report = pagenerator.evaluate(model, source, metrics="attribution", limit=300)
    assert report["model"]["attribution"].value > report["real replies"]["attribution"].value - 0.05
