"""The matrix arithmetic that each job needs at the paper's size, without padding.

A count is in operations, two for each multiply-add. Work that a side avoids, such as the rows
that a sampled softmax leaves out, is not counted for it.
"""

from workload import REPLY_TOKENS, VOCABULARY

WORD, SPEAKER, ENCODER, DECODER, LATENT, BOW = 300, 128, 256, 512, 128, 400
_ENCODER_STEP = 2 * 4 * ENCODER * (WORD + ENCODER)


def _decoder_step(query_tokens: float) -> float:
    """The LSTM, then attention: its keys, scores, average and output."""
    return 4 * DECODER * (WORD + DECODER) + DECODER * (3 * DECODER + 2 * query_tokens)


def training(
    query_tokens: float, reply_tokens: float, outputs: int = VOCABULARY, latent: bool = False
) -> float:
    """For one pair. The backward pass is twice the forward one."""
    forward = query_tokens * _ENCODER_STEP
    forward += reply_tokens * (_decoder_step(query_tokens) + DECODER * outputs)
    if latent:
        forward += reply_tokens * (_ENCODER_STEP + 4 * DECODER * (LATENT + SPEAKER))
        forward += 2 * LATENT * (2 * (DECODER + SPEAKER) + 2 * DECODER)  # two priors, a posterior
        forward += BOW * (DECODER + LATENT + SPEAKER + outputs)
    return 2 * 3 * forward


def replying(query_tokens: float, beams: int) -> tuple[float, float]:
    """For one reply: the network's part, and the output layer's."""
    steps = 1 + (REPLY_TOKENS - 1) * beams  # the beams are all the same at first
    network = query_tokens * _ENCODER_STEP + steps * _decoder_step(query_tokens)
    return 2 * network, 2 * steps * DECODER * VOCABULARY
