import json
import math
import shutil

import pytest
from bases import byte_level_tokens, write_base
from planted import HABITS, TOPICS, write_habits

import pagenerator
from pagenerator import Decoding, InputError, Prompt
from pagenerator.corpus import Pair
from pagenerator.model import folder
from pagenerator.model.base import find_base
from pagenerator.model.settings import PRESETS
from pagenerator.speakers import Speaker
from pagenerator.training.run import base_guidance
from pagenerator.workflows.choice import LSTM_PAIRS, choose_preset

PROMPTS = [Prompt(f"so ok what about {topic}?", name, 1) for name in HABITS for topic in TOPICS[:3]]


@pytest.fixture(scope="module")
def trained(habits, tmp_path_factory):
    place = tmp_path_factory.mktemp("trained")
    texts = [habit.format(topic=topic) for habit in HABITS.values() for topic in TOPICS]
    base = write_base(place / "bases" / "mini", bpe=byte_level_tokens(texts))
    options = {"steps": 120, "learning_rate": 2e-2, "base_layers": 2, "precision": "fp32"}
    return pagenerator.train(habits, place / "model", base=str(base), **options), place


def test_a_base_learns_the_habits_and_loads_again(trained):
    model, place = trained
    replies = model.respond(PROMPTS)
    assert all(r.startswith(HABITS[p.speaker][:2]) for p, r in zip(PROMPTS, replies, strict=True))
    assert pagenerator.load(place / "model").respond(PROMPTS) == replies


def test_calibration_leaves_the_guidance_of_a_base_alone(trained):
    assert trained[0].description.guidance == base_guidance(trained[0].speakers) > 0


@pytest.mark.parametrize(
    ("replies", "guidance"),
    [([100, 100], 1.5), ([500, 500], 1.0), ([2000, *[10] * 50], 0.7), ([900, *[20] * 50], 1.5)],
)
def test_a_base_is_guided_less_the_more_its_main_speakers_say(replies, guidance):
    assert base_guidance(Speaker(str(n), "", count) for n, count in enumerate(replies)) == guidance


@pytest.mark.parametrize("search", ["greedy", "sample", "beam"])
def test_a_reply_does_not_depend_on_its_batch(trained, search):
    model, decoding = trained[0], Decoding(search=search, style=1.5, max_tokens=10)
    prompts = [*PROMPTS[::2], Prompt("a much longer query than the others are", "Ben")]
    assert model.respond(prompts, decoding) == [model.respond([p], decoding)[0] for p in prompts]


def test_the_folder_holds_neither_the_base_nor_its_path(trained):
    _, place = trained
    saved = folder.read_tensors(place / "model" / folder.WEIGHTS).tensors
    assert (
        {name for name in saved if ".body." in name} == {n for n in saved if "lora_" in n} != set()
    )
    for path in (place / "model").iterdir():
        assert place.name.encode() not in path.read_bytes()
    assert json.loads((place / "model" / folder.CONFIG).read_text())["settings"]["base"] == "mini"


def test_elsewhere_the_base_stands_next_to_the_model(trained, tmp_path, monkeypatch):
    model, place = trained
    monkeypatch.setattr("pagenerator.model.base._pointer", lambda revision: tmp_path / revision)
    shutil.copytree(place / "model", tmp_path / "model")
    with pytest.raises(InputError, match=r"'mini'.*next to"):
        pagenerator.load(tmp_path / "model")
    shutil.copytree(place / "bases" / "mini", tmp_path / "mini")
    assert pagenerator.load(tmp_path / "model").respond(PROMPTS) == model.respond(PROMPTS)
    (tmp_path / "mini" / "tokenizer.json").write_text("{}")
    assert len(folder.read_speakers(tmp_path / "model")) == 3
    with pytest.raises(InputError, match="changed"):
        pagenerator.load(tmp_path / "model")


def test_a_speaker_is_added_and_scored(trained, habits, tmp_path):
    model, place = trained
    shutil.copytree(place / "model", tmp_path / "model")
    (tmp_path / "lines.txt").write_text("\n".join(HABITS["Ben"].format(topic=t) for t in TOPICS))
    after = pagenerator.add_speaker(tmp_path / "model", tmp_path / "lines.txt", "Dee")
    assert after.reply("so what about tea?", "Dee", 1).startswith("ARRR")
    assert after.respond(PROMPTS) == model.respond(PROMPTS)
    scores = pagenerator.evaluate(after, habits, metrics="perplexity", limit=10)["model"]
    assert scores["perplexity"].value < scores["perplexity_control"].value


def test_a_failed_download_says_what_else_to_do(cli, habits, tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    code, _, err = cli("train", habits, "--out", tmp_path / "out", "--base", "some/model")
    assert code == 2
    assert all(part in err for part in ("no network", "folder", "--preset small"))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "small", "base": "a/b"},
        {"preset": "tiny", "lora_rank": 4},
        {"base": "a/b", "word_size": 9},
    ],
)
def test_the_two_backbones_settings_exclude_each_other(options):
    with pytest.raises(InputError, match="not both"):
        pagenerator.Settings.create(**options)


@pytest.mark.parametrize("model", ["guided", "fact-bias"])
def test_a_base_trains_in_bf16(trained, habits, tmp_path, model):
    options = {"base": str(trained[1] / "bases" / "mini"), "steps": 1, "model": model}
    losses = []
    for precision in ("bf16", "fp32"):
        pagenerator.train(habits, tmp_path / precision, precision=precision, **options)
        losses.append(
            json.loads((tmp_path / precision / folder.LOG).read_text().split("\n")[0])["nll"]
        )
    assert losses[0] == pytest.approx(losses[1], rel=0.02)


def test_a_folder_never_stands_in_for_a_commit_of_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_base(tmp_path / "mini")
    monkeypatch.setattr("pagenerator.model.base._downloaded", lambda *_: tmp_path / "abc123")
    assert find_base("mini", "abc123").folder == tmp_path / "abc123"


def test_a_reply_beyond_the_bases_positions_is_scored_by_its_start(trained):
    [[long, longer]] = trained[0].score(PROMPTS[:1], [["tea " * 2100, "tea " * 2200]])
    assert long == pytest.approx(longer)


@pytest.mark.parametrize(
    ("reply", "count", "named", "preset"),
    [
        ("I think that you should go.", 2000, ["minutes"], "base"),
        ("I think that you should go.", LSTM_PAIRS, [], "small"),
        ("I think that you should go.", 2000, ["decoder_size"], "small"),
        ("Ich glaube, dass du gehen solltest.", 2000, [], "small"),
        ("我觉得你应该去。", 2000, [], "small"),
    ],
)
def test_the_data_decides_between_the_lstm_and_a_base(reply, count, named, preset):
    assert choose_preset([Pair("?", reply, "Ana", "", "train")] * count, named) == preset


def test_a_short_run_on_the_real_base(tmp_path):
    try:
        base = find_base(PRESETS["base"]["base"])
    except InputError:
        pytest.skip("Hugging Face cannot be reached")
    source = write_habits(tmp_path / "habits.jsonl", count=30)
    pagenerator.train(source, tmp_path / "model", base=base.name, steps=2, model="guided-speaker")
    model = pagenerator.load(tmp_path / "model")
    assert model.settings.base_revision == base.revision
    fluent, shuffled = model.log_likelihood(
        [Prompt("How are you?", "Ana")] * 2, ["I am fine, thank you.", "fine I you, am. thank"]
    )
    assert fluent > shuffled + math.log(1e6)
    assert model.reply("How are you?", "Ana", 1, max_tokens=4).strip()
