import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

import pagenerator

FILES = [
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "speakers.json",
    "conversations.json",
]


@pytest.fixture
def copy(habits_model, tmp_path):
    return shutil.copytree(habits_model, tmp_path / "copy")


def edit(path, change):
    content = json.loads(path.read_text(encoding="utf-8"))
    change(content)
    path.write_text(json.dumps(content))


def test_a_folder_holds_only_its_files_and_no_local_path(habits_model):
    assert sorted(path.name for path in habits_model.iterdir()) == sorted([*FILES, "log.jsonl"])
    for path in habits_model.iterdir():
        assert habits_model.parent.name.encode() not in path.read_bytes()


def test_a_number_given_as_an_option_stays_out_of_the_folder(habits, tmp_path):
    source = tmp_path / "chat.jsonl"
    source.write_text(habits.read_text().replace('"Ben"', '"+44 7700 900123"'))
    model = pagenerator.train(
        source, tmp_path / "out", preset="tiny", steps=2, alias="+44 7700 900123=Ben"
    )
    assert "Ben" in model.speakers
    assert not any(b"900123" in path.read_bytes() for path in (tmp_path / "out").iterdir())


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["missing", "cut", "[]", "{}"])
def test_damage_is_named(cli, copy, name, damage):
    path = copy / name
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:100] if damage == "cut" else damage.encode())
    code, out, err = cli("reply", copy, "hello")
    assert (code, out) == (2, "")
    assert name in err


def test_a_newer_format_asks_for_an_upgrade(copy):
    edit(copy / "config.json", lambda config: config.update(pagenerator_format=2, settings=None))
    with pytest.raises(pagenerator.InputError, match=r"format 2.*Upgrade"):
        pagenerator.load(copy)


def test_sizes_that_the_weights_do_not_have_are_refused(copy):
    edit(copy / "config.json", lambda config: config["settings"].update(decoder_size=8192))
    with pytest.raises(pagenerator.InputError, match="damaged"):
        pagenerator.load(copy)


def test_weights_that_are_not_numbers_are_refused(copy):
    weights = {name: value.clone() for name, value in load_file(copy / "model.safetensors").items()}
    weights["voices"][1, 0] = torch.nan
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(pagenerator.InputError, match="not numbers"):
        pagenerator.load(copy)
