"""What a release saved must open, and mean the same, in every later one.

The files in `format1/` are never regenerated. They hold no weights: those follow from a formula.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from zlib import crc32

import pytest
import torch
from bases import write_base
from safetensors.torch import save_file

import pagenerator
from pagenerator import Prompt
from pagenerator.model.base import find_base
from pagenerator.study.report import summarise
from pagenerator.study.store import Study

FORMAT1 = Path(__file__).parent / "format1"
PROMPTS = [Prompt("is line 3 the one?", speaker, seed=1) for speaker in ("Ana", "Ben", None)]
REPLIES = ["it is line 4"] * len(PROMPTS)
SPLITS = ["valid"] * 4 + ["test"] * 4 + ["train"] * 36


def stored_model(place, name, **settings):
    model = shutil.copytree(FORMAT1 / "model", place / name)
    stored = json.loads((FORMAT1 / "variants.json").read_text())[name]
    config = json.loads((model / "config.json").read_text())
    config["settings"] |= stored["settings"] | settings
    (model / "config.json").write_text(json.dumps(config))
    weights = {}
    for weight, shape in stored["shapes"].items():
        steps = torch.arange(torch.Size(shape).numel(), dtype=torch.float64)
        weights[weight] = (0.5 * (steps**1.5 + crc32(weight.encode())).sin()).float().view(shape)
    save_file(weights, model / "model.safetensors")
    return pagenerator.load(model), stored


def write_pairs(place):
    pairs = (
        {"query": f"is line {n} the one?", "reply": f"it is line {n + 1}", "speaker": speaker}
        for n, speaker in enumerate(["Ana", "Ben"] * (len(SPLITS) // 2))
    )
    (place / "pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    return place / "pairs.jsonl"


@pytest.mark.parametrize("name", ["guided", "pagenerator", "fact-bias"])
def test_a_model_gives_the_probabilities_that_it_gave(tmp_path, name):
    model, stored = stored_model(tmp_path, name)
    assert model.log_likelihood(PROMPTS, REPLIES) == pytest.approx(stored["nats"], abs=0.01)
    assert [(speaker.id, speaker.replies) for speaker in model.speakers] == [
        ("Ana", 18),
        ("Ben", 18),
    ]


def test_a_model_on_a_base_finds_a_place_for_each_weight(tmp_path):
    base = find_base(str(write_base(tmp_path / "mini")))
    model, _ = stored_model(tmp_path, "base", base=base.name, base_revision=base.revision)
    assert len(set(model.log_likelihood(PROMPTS, REPLIES))) == len(PROMPTS)


def test_a_model_still_knows_which_pairs_it_held_out(tmp_path):
    model, _ = stored_model(tmp_path, "guided")
    corpus = pagenerator.read_corpus([write_pairs(tmp_path)], provenance=[model.provenance])
    assert [pair.split for pair in corpus.pairs] == SPLITS


def test_a_half_rated_study_goes_on_and_is_reported(tmp_path):
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as db:
        db.executescript((FORMAT1 / "study.sql").read_text())
    study = Study(tmp_path / "study.sqlite")
    rater = study.rater("first-link")
    assert study.progress(rater) == (4, 8)
    while sheet := study.sheet(rater):
        assert sheet.speaker == ("Ana", ["a line"])
        study.record(rater, sheet.position, int(sheet.reply == "good"))
    shares = summarise(study).systems
    assert [shares[system]["relevance2"].value for system in "ab"] == [1, 0]
    assert [shares[system]["persona"].value for system in "ab"] == [1, 0]
