"""How guided models choose among the likeliest tokens, in place of taking the likeliest."""

import math

import numpy as np

from pagenerator.decoding.search import Scores
from pagenerator.model.tokenizer import END

GUIDED_TOKENS = 24
"""Guidance chooses among this many of the likeliest tokens, or more if the search wants more."""
PLAUSIBLE = 0.03
"""It may only choose tokens with at least this share of the likeliest one's probability."""
COMMONNESS = 0.15
"""The share of a token's output bias, which is near its log frequency, that is taken away."""
REPETITION = 1.0
"""What a token loses, in nats, once it stands in the reply."""
TEMPERATURE = 0.35
"""That of a guided model's own search."""


def guide(logits: Scores, strength: float) -> Scores:
    """l_unk + s (l_u - l_unk) for each row's plausible tokens.

    `logits` is (rows, branches, count): the speaker's, then the unknown speaker's if s is above 1.
    """
    speaker = logits[:, 0]
    plausible = speaker > speaker.max(-1, keepdims=True) + math.log(PLAUSIBLE)
    guided = strength * speaker - (strength - 1) * logits[:, 1] if strength > 1 else speaker
    return np.where(plausible, guided, -math.inf)


def blandness(bias: Scores, end_penalty: float) -> Scores:
    """What each token loses, given the output bias, as the likeliest reply is short and dull."""
    penalties = COMMONNESS * bias
    penalties[END] += end_penalty
    return penalties


def log_shares(scores: Scores) -> Scores:
    """Each row's scores as log-probabilities. A row of forbidden tokens stays so."""
    totals = np.logaddexp.reduce(scores, axis=-1, keepdims=True)
    return scores - np.nan_to_num(totals, neginf=0)
