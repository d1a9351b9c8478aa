import json
from pathlib import Path

import pytest

from pagenerator.corpus import Reading, read_dialogue


@pytest.fixture(scope="session")
def samples():
    """Invented (model-written) exports, each with the messages that it holds."""
    return Path(__file__).parent / "samples"


@pytest.fixture
def write(tmp_path):
    """Saves text, bytes or a list of JSON records, and returns the path."""

    def save(content, name="source"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def said():
    """Reads sources, unmasked, as (speaker, text)."""

    def read(*sources, **options):
        dialogue = read_dialogue(sources, Reading(**{"keep_private": True} | options))
        return [(m.speaker, m.text) for _, messages in dialogue.conversations for m in messages]

    return read
