import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from planted import write_habits

import pagenerator
from pagenerator.cli.main import main

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tiny models gain nothing from threads
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the places of the tests' bases out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        cache = tmp_path_factory.mktemp("cache")
        patch.setattr("pagenerator.model.base._pointer", lambda revision: cache / revision)
        yield


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        code = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code or 0
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def public_data():
    """The folder of public corpora and word vectors, which is not part of the project."""
    beside_checkout = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PAGENERATOR_DATA", beside_checkout))
    if not folder.is_dir():
        pytest.skip("set PAGENERATOR_DATA to a folder of the public corpora")
    return folder


@pytest.fixture(scope="session")
def habits(tmp_path_factory):
    """A file of pairs in which each speaker has a planted habit."""
    return write_habits(tmp_path_factory.mktemp("habits") / "habits.jsonl")


@pytest.fixture(scope="session")
def habits_model(habits):
    """The folder of a tiny default model trained on `habits`. Tests must not change it."""
    pagenerator.train(habits, habits.parent / "model", preset="tiny")
    return habits.parent / "model"
