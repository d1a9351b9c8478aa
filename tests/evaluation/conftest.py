import pytest
from evaluation.fakes import write_corpus

from pagenerator.corpus import read_corpus


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("habits") / "habits.jsonl")


@pytest.fixture(scope="session")
def corpus(source):
    return read_corpus([source])
