"""Files -> messages -> turns -> pairs -> split. Nothing here imports torch."""

from pagenerator.corpus.corpus import Corpus, Provenance, read_corpus
from pagenerator.corpus.dialogue import Dialogue, read_dialogue
from pagenerator.corpus.reading import Reading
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
