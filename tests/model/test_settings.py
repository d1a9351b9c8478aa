from pathlib import Path

import pytest

from pagenerator import InputError, Settings


def test_keywords_beat_the_file_which_beats_the_preset(tmp_path):
    config = tmp_path / "run.toml"
    config.write_text(
        '\ufeffpreset = "paper"\r\nseed = 3\r\ngamma1 = 2.5\r\n[data]\r\nexclude = ["Bot"]\r\n',
        encoding="utf-8",
    )
    settings = Settings.create(config, seed=4, steps=None, data={"keep_private": True})
    assert (settings.seed, settings.gamma1, settings.decoder_size) == (4, 2.5, 512)
    assert (settings.data.exclude, settings.data.keep_private) == (("Bot",), True)


def test_the_paper_preset_has_the_papers_settings():
    paper = Settings.create(preset="paper")
    sizes = paper.word_size, paper.speaker_size, paper.encoder_size, paper.decoder_size
    assert (*sizes, paper.latent_size, paper.bow_size) == (300, 128, 256, 512, 128, 400)
    assert (paper.learning_rate, paper.batch_size, paper.anneal_steps) == (2e-4, 128, 100_000)


@pytest.mark.parametrize(
    ("options", "steps", "minutes"),
    [
        ({}, None, 15),
        ({"steps": 9}, 9, None),
        ({"steps": 9, "minutes": 2}, 9, 2),
        ({"preset": "tiny"}, 300, None),
        ({"preset": "tiny", "minutes": 2}, None, 2),
    ],
)
def test_a_given_budget_replaces_the_presets(options, steps, minutes):
    settings = Settings.create(**options)
    assert (settings.steps, settings.minutes) == (steps, minutes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("gama1 = 1", "Did you mean 'gamma1'"),
        ("alias = ['A=B']", r"in the \[data\] table"),
        ("gamma1 = -1", "gamma1: Input should be greater than 0"),
        ("learning_rate = nan", "learning_rate"),
        ("model = 'gpt'", "not one of s2sa"),
        ("preset = 'huge'", "not one of small"),
        ("gamma1: 1", "line 1"),
        ("[data]\ncolour = 1", "data.colour"),
    ],
)
def test_a_bad_file_says_what_is_wrong(tmp_path, content, message):
    (tmp_path / "run.toml").write_text(content)
    with pytest.raises(InputError, match=message):
        Settings.create(tmp_path / "run.toml")


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []
