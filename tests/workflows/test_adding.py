import json
import shutil

import pytest
from planted import HABITS, TOPICS

import pagenerator
from pagenerator import InputError, Prompt
from pagenerator.model import folder

QUERY = "so hm ok now what about {}?"
PROMPTS = [Prompt(QUERY.format(topic), name, 3) for name in [*HABITS, None] for topic in TOPICS]


@pytest.fixture
def model(habits_model, tmp_path):
    return shutil.copytree(habits_model, tmp_path / "model")


def write_pairs(path, **habits):
    pairs = [
        {"query": QUERY.format(topic), "reply": HABITS[like].format(topic=topic), "speaker": name}
        for name, like in habits.items()
        for topic in TOPICS
    ]
    path.write_text("".join(json.dumps(pair) + "\n" for pair in pairs * 2))
    return path


def talks_like(model, name, like):
    replies = model.respond([Prompt(QUERY.format(topic), name) for topic in TOPICS])
    return sum(reply.startswith(HABITS[like][:3]) for reply in replies) >= len(TOPICS) - 1


def test_new_speakers_get_their_habits_and_the_others_keep_their_replies(model, tmp_path):
    before = pagenerator.load(model)
    source = write_pairs(tmp_path / "new.jsonl", Dee="Ben", Eve="陈", Ana="Ben")
    after = pagenerator.add_speaker(model, source)
    assert [speaker.id for speaker in after.speakers][3:] == ["Dee", "Eve"]
    assert talks_like(after, "Dee", "Ben")
    assert talks_like(after, "Eve", "陈")
    assert after.respond(PROMPTS) == before.respond(PROMPTS)
    assert (after.speaker_embeddings()[:3] == before.speaker_embeddings()).all()


@pytest.mark.parametrize("form", ["text", "messages"])
def test_bare_lines_are_enough(cli, model, tmp_path, form):
    lines = [HABITS["Ben"].format(topic=topic) for topic in TOPICS * 3]
    if form == "messages":
        lines = [json.dumps({"speaker": "Dee", "text": line}) for line in lines]
    (tmp_path / "lines").write_text("\r\n\r\n".join(lines), encoding="utf-8-sig")
    assert cli("add-speaker", model, tmp_path / "lines", "--speaker", "Dee")[:2] == (0, "")
    after = pagenerator.load(model)
    assert after.speakers.find("dee").replies == 24
    assert talks_like(after, "Dee", "Ben")


def test_what_was_fitted_is_never_tested_on(model, habits, tmp_path):
    source = tmp_path / "new.jsonl"
    pairs = [{"query": f"q {n}", "reply": f"r {n}", "speaker": "Dee"} for n in range(40)]
    source.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    assert {pair.split for pair in pagenerator.read_corpus([source]).pairs} > {"train"}
    provenance = pagenerator.add_speaker(model, source).provenance
    again = pagenerator.read_corpus([source], provenance=[provenance])
    assert {pair.split for pair in again.pairs} == {"train"}


def test_naming_an_excluded_speaker_adds_them_and_nothing_else_does(habits, tmp_path):
    pagenerator.train(habits, tmp_path, preset="tiny", steps=2, exclude="Ben")
    with pytest.raises(InputError, match="no speaker whom"):
        pagenerator.add_speaker(tmp_path, habits)
    after = pagenerator.add_speaker(tmp_path, habits, "ben")
    assert "Ben" in after.speakers
    assert after.provenance.reading.exclude == ()


def test_a_kill_between_the_weights_and_the_names_leaves_the_model_as_it_was(model, tmp_path):
    names, before = (model / folder.SPEAKERS).read_bytes(), pagenerator.load(model).respond(PROMPTS)
    pagenerator.add_speaker(model, write_pairs(tmp_path / "new.jsonl", Dee="Ben"))
    (model / folder.SPEAKERS).write_bytes(names)
    assert pagenerator.load(model).respond(PROMPTS) == before
    after = pagenerator.add_speaker(model, write_pairs(tmp_path / "new.jsonl", Eve="陈"))
    assert talks_like(after, "Eve", "陈")


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--speaker", "Ana"], "already has Ana"), (["--speaker", "Deee"], "Did you mean Dee")],
)
def test_a_wrong_name_changes_nothing(cli, model, tmp_path, flags, message):
    before = {path.name: path.read_bytes() for path in model.iterdir()}
    source = write_pairs(tmp_path / "new.jsonl", Dee="Ben", Ana="Ben")
    code, _, err = cli("add-speaker", model, source, *flags)
    assert (code, message in err) == (2, True)
    assert {path.name: path.read_bytes() for path in model.iterdir()} == before


def test_a_list_that_lacks_a_speaker_is_damage(model, tmp_path):
    pagenerator.add_speaker(model, write_pairs(tmp_path / "new.jsonl", Dee="Ben"))
    listed = json.loads((model / folder.SPEAKERS).read_bytes())
    (model / folder.SPEAKERS).write_text(json.dumps(listed[1:]))
    with pytest.raises(InputError, match="damaged"):
        pagenerator.load(model)


def test_a_namesake_needs_an_alias_which_leaves_the_known_speaker_alone(model, habits, tmp_path):
    source = write_pairs(tmp_path / "new.jsonl", ana="Ben")
    with pytest.raises(InputError, match="already has"):
        pagenerator.add_speaker(model, source, "ana")
    after = pagenerator.add_speaker(model, source, alias="ana=Ana B")
    assert talks_like(after, "Ana B", "Ben")
    assert "Ana" in pagenerator.read_corpus([habits], provenance=[after.provenance]).speakers


def test_a_phone_number_is_stored_as_a_pseudonym(model, tmp_path):
    (tmp_path / "lines.txt").write_text("ARRR tea AHOY")
    assert (
        len(pagenerator.add_speaker(model, tmp_path / "lines.txt", "+1 415 555 2671").speakers) == 4
    )
    assert (
        b"2671" not in (model / folder.SPEAKERS).read_bytes() + (model / folder.CONFIG).read_bytes()
    )


def test_a_model_without_speakers_is_refused(habits, tmp_path):
    pagenerator.train(habits, tmp_path / "plain", preset="tiny", steps=2, model="s2sa")
    with pytest.raises(InputError, match="no speakers"):
        pagenerator.add_speaker(tmp_path / "plain", write_pairs(tmp_path / "new.jsonl", Dee="Ben"))
