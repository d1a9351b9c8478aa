"""Files -> messages -> turns -> pairs -> split. Nothing here imports torch.

The readers load on first use, so a command that only lists `Reading`'s options starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pagenerator.corpus.reading import Reading

if TYPE_CHECKING:
    from pagenerator.corpus.corpus import Corpus, Provenance, read_corpus
    from pagenerator.corpus.dialogue import Dialogue, read_dialogue
    from pagenerator.corpus.records import read_json_lines
    from pagenerator.corpus.splitting import Pair

__all__ = [
    "Corpus",
    "Dialogue",
    "Pair",
    "Provenance",
    "Reading",
    "read_corpus",
    "read_dialogue",
    "read_json_lines",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(name)
    module = "records" if name == "read_json_lines" else "corpus"
    return getattr(import_module(f"{__name__}.{module}"), name)
