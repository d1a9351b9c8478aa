"""Whole runs: what they learn, and what survives when they go wrong."""

import errno
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from planted import HABITS, TOPICS
from safetensors.torch import load_file

import pagenerator
from pagenerator import InputError
from pagenerator.model import folder
from pagenerator.model.variants import VARIANTS
from pagenerator.training import loop
from pagenerator.training.run import exclusive

SHORT = {"preset": "tiny", "steps": 80, "dropout": 0.1, "sampled_tokens": 64}


def weights(out):
    return (out / "model.safetensors").read_bytes()


def log(out):
    return [json.loads(line) for line in (out / "log.jsonl").read_text().splitlines()]


def command(habits, out, **settings):
    config = out.with_suffix(".toml")
    config.write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    return [sys.executable, "-m", "pagenerator", "train", habits, "--out", out, "--config", config]


def interrupt_after(step):
    return lambda progress: progress.step == step and signal.raise_signal(signal.SIGINT)


@pytest.fixture(scope="module")
def unbroken(habits, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    pagenerator.train(habits, out, **SHORT)
    return out


@pytest.fixture
def stopped(habits, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        pagenerator.train(habits, tmp_path / "out", watch=interrupt_after(30), **SHORT)
    return tmp_path / "out"


@pytest.mark.parametrize("name", ["guided", "pagenerator"])
def test_planted_habits_are_reproduced(habits, habits_model, tmp_path, name):
    if name == "guided":
        model = pagenerator.load(habits_model)
    else:
        model = pagenerator.train(habits, tmp_path, preset="tiny", model=name)
    right = [
        model.reply(f"so hm ok now what about {topic}?", speaker, 1) == habit.format(topic=topic)
        for speaker, habit in HABITS.items()
        for topic in TOPICS
    ]
    assert sum(right) >= len(right) - 1


def test_a_stop_during_calibration_loses_no_step(habits, unbroken, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt  # not by SIGINT, which a background job ignores

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("pagenerator.workflows.training.calibrate", interrupt)
        pagenerator.train(habits, tmp_path, **SHORT)
    steps = []
    pagenerator.train(habits, tmp_path, resume=True, watch=steps.append)
    assert (steps, weights(tmp_path)) == ([], weights(unbroken))


@pytest.mark.parametrize("name", VARIANTS)
def test_every_variant_trains_loads_and_logs_its_terms(habits, tmp_path, name):
    trained = pagenerator.train(
        habits, tmp_path, **SHORT | {"steps": 6, "log_every": 3}, model=name
    )
    variant, (first, second, validation) = VARIANTS[name], log(tmp_path)
    terms = {"nll": True, "kl": variant.latent, "bow": variant.latent}
    terms |= {"r1": variant.r1, "r2": variant.r2}
    assert {term: term in first for term in terms} == terms
    assert second["nll"] / (second["tokens"] - first["tokens"]) < first["nll"] / first["tokens"]
    assert "valid_loss" in validation
    assert pagenerator.load(tmp_path).reply("hi", "Ana", 1) == trained.reply("hi", "Ana", 1)


@pytest.mark.parametrize(("seed", "same"), [(0, True), (1, False)])
def test_the_seed_alone_decides_the_weights(habits, unbroken, tmp_path, seed, same):
    torch.manual_seed(99)
    pagenerator.train(habits, tmp_path, **SHORT, seed=seed)
    assert (weights(tmp_path) == weights(unbroken)) == same


def test_the_best_weights_are_kept_and_not_the_last(habits, tmp_path, monkeypatch):
    losses, seen = iter([3.0, 1.0, 2.0, 2.5]), []

    def validation_loss(trainer):
        seen.append(trainer._network.voices.detach().clone())
        return next(losses)

    monkeypatch.setattr(loop.Trainer, "_validation_loss", validation_loss)
    model = pagenerator.train(habits, tmp_path, **SHORT)
    assert not torch.equal(seen[1], seen[-1])
    assert torch.equal(load_file(tmp_path / "model.safetensors")["voices"], seen[1])
    assert torch.equal(model.network.voices, seen[1])


def test_ctrl_c_saves_and_resuming_ends_as_if_unbroken(habits, unbroken, stopped):
    assert pagenerator.load(stopped).reply("hi", "Ana")
    pagenerator.train(habits, stopped, resume=True)
    assert weights(stopped) == weights(unbroken)
    assert (stopped / "config.json").read_text() == (unbroken / "config.json").read_text()
    assert not (stopped / "checkpoint.safetensors").exists()


def test_a_killed_run_loads_and_resumes_as_if_unbroken(habits, unbroken, tmp_path):
    out = tmp_path / "out"
    with subprocess.Popen(command(habits, out, **SHORT)) as process:
        while process.poll() is None and not (out / "model.safetensors").exists():
            time.sleep(0.002)
        process.kill()
    assert not pagenerator.load(out).description.finished
    pagenerator.train(habits, out, resume=True, **SHORT)
    assert weights(out) == weights(unbroken)


@pytest.mark.parametrize("renames", [1, 4, 5, 8, 14, 15])
def test_dying_between_the_files_of_a_save_loses_nothing(habits, unbroken, tmp_path, renames):
    replace, done = Path.replace, []

    def dying_replace(source, target):
        if len(done) == renames:
            raise SystemExit
        done.append(replace(source, target))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", dying_replace)
        pagenerator.train(habits, tmp_path, **SHORT)
    if tmp_path / "model.safetensors" in done:
        assert pagenerator.load(tmp_path).reply("hi")
    pagenerator.train(habits, tmp_path, resume=True, **SHORT)
    assert weights(tmp_path) == weights(unbroken)


@pytest.mark.parametrize("how", ["resume", "overwrite"])
def test_a_full_disk_loses_nothing(habits, stopped, monkeypatch, how):
    before, write = {path: path.read_bytes() for path in stopped.iterdir()}, folder._write_durably

    def fill_up(path, content):
        write(path, content)
        if path.name.startswith("log"):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(folder, "_write_durably", fill_up)
    with pytest.raises(InputError, match="No space left"):
        pagenerator.train(habits, stopped, **SHORT, **{how: True})
    assert {path: path.read_bytes() for path in stopped.iterdir()} == before


def test_a_loss_that_is_not_finite_stops_the_run(habits, tmp_path):
    with pytest.raises(InputError, match=r"finite at step.*learning_rate"):
        pagenerator.train(habits, tmp_path / "out", **SHORT, learning_rate=1e9)
    assert not (tmp_path / "out").exists()


def test_resuming_refuses_other_data_or_settings(habits, stopped, tmp_path):
    before, changed = weights(stopped), tmp_path / "changed.jsonl"
    changed.write_text(habits.read_text().replace("chess", "chest", 1))
    with pytest.raises(InputError, match="data has changed"):
        pagenerator.train(changed, stopped, resume=True)
    with pytest.raises(InputError, match="steps = 80, not 90"):
        pagenerator.train(habits, stopped, resume=True, steps=90)
    assert weights(stopped) == before


def test_two_runs_cannot_share_a_folder(habits, tmp_path):
    with exclusive(tmp_path), pytest.raises(InputError, match="Another run"):
        pagenerator.train(habits, tmp_path, **SHORT)


def run_two_processes(arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    shared = os.environ | {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    if sys.platform == "linux":
        shared["GLOO_SOCKET_IFNAME"] = "lo"
    processes = [
        subprocess.Popen(arguments, env=shared | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]
    try:
        assert [process.wait(120) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()


@pytest.mark.parametrize("name", ["guided", "speaker"])
def test_two_processes_take_the_steps_of_one(habits, tmp_path, name):
    settings = SHORT | {"steps": 4, "model": name, "batch_size": 31, "device": "cpu"}
    run_two_processes(command(habits, tmp_path / "two", **settings))
    pagenerator.train(habits, tmp_path / "one", **settings)
    one, two = (load_file(tmp_path / out / "model.safetensors") for out in ("one", "two"))
    torch.testing.assert_close(two, one, atol=2e-4, rtol=0)  # a step moves a weight by about 1e-2
    for together, alone in zip(log(tmp_path / "two"), log(tmp_path / "one"), strict=True):
        assert together | {"seconds": 0} == pytest.approx(alone | {"seconds": 0}, abs=1e-3)


def test_two_processes_agree_on_when_the_time_is_up(habits, tmp_path):
    out = tmp_path / "out"
    run_two_processes(command(habits, out, preset="tiny", minutes=0.01, epochs=1e6, device="cpu"))
    assert pagenerator.load(out).description.finished
