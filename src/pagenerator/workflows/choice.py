"""Choosing between the LSTM and a pretrained base, when the user has not."""

import logging
from collections.abc import Collection, Sequence

from pagenerator.corpus import Pair
from pagenerator.metrics.words import words
from pagenerator.model.settings import LSTM_SETTINGS, PRESETS

logger = logging.getLogger(__name__)

LSTM_PAIRS = 30_000
"""The LSTM barely follows the query at 20,000 training pairs, and matches the base at 50,000."""

# Frequent in English, and in no other widely written language.
_ENGLISH = {
    "the",
    "you",
    "and",
    "that",
    "it",
    "what",
    "this",
    "with",
    "your",
    "just",
    "have",
    "n't",
}
_ENGLISH_SHARE = 0.05  # of words; English dialogue has 0.10 to 0.15
_SAMPLE = 2000


def choose_preset(pairs: Sequence[Pair], named: Collection[str]) -> str:
    """The preset for these training pairs and the settings that the user named. It says why."""
    if own := LSTM_SETTINGS.intersection(named):
        reason = f"{min(own)} is one of its settings"
    elif len(pairs) >= LSTM_PAIRS:
        reason = f"{len(pairs):,} pairs are enough for it"
    elif english_share(pairs) < _ENGLISH_SHARE:
        reason = "the default base knows only English; with --base you can name another"
    else:
        logger.info(
            "Using the pretrained base %s, as %s pairs are too few for an LSTM to learn English "
            "from. Its first use downloads 270 MB from Hugging Face; no chat is sent. "
            "For the LSTM, give --preset small.",
            *(PRESETS["base"]["base"], f"{len(pairs):,}"),
        )
        return "base"
    logger.info("Using the LSTM, as %s.", reason)
    return "small"


def english_share(pairs: Sequence[Pair]) -> float:
    """The share of the replies' words that mark a text as English."""
    sample = [word for pair in pairs[:: 1 + len(pairs) // _SAMPLE] for word in words(pair.reply)]
    return sum(word in _ENGLISH for word in sample) / max(1, len(sample))
