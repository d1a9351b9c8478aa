"""How guided models choose among the likeliest tokens, in place of taking the likeliest."""

import math

from torch import Tensor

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


def guide(logits: Tensor, strength: float) -> Tensor:
    """l_unk + s (l_u - l_unk) for each row's plausible tokens.

    `logits` is (rows, branches, count): the speaker's, then the unknown speaker's if s is not 1.
    """
    speaker = logits[:, 0]
    implausible = speaker <= speaker.amax(-1, keepdim=True) + math.log(PLAUSIBLE)
    return logits[:, -1].lerp(speaker, strength).masked_fill_(implausible, -math.inf)


def blandness(bias: Tensor, end_penalty: float) -> Tensor:
    """What each token loses, given the output bias, as the likeliest reply is short and dull."""
    penalties = COMMONNESS * bias
    penalties[END] += end_penalty
    return penalties
