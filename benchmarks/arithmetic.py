"""The matrix arithmetic that each job needs at the paper's size, without padding.

A count is in operations, two for each multiply-add. Work that a side avoids, such as the rows
that a sampled softmax leaves out, is not counted for it.
"""

from workload import REPLY_TOKENS

WORD, SPEAKER, ENCODER, DECODER, LATENT, BOW = 300, 128, 256, 512, 128, 400


def _encoder_step(distinct: float) -> float:
    """`distinct` is the share of tokens whose embeddings are multiplied by the input weights."""
    return 2 * 4 * ENCODER * (distinct * WORD + ENCODER)


def _decoder_step(query_tokens: float, distinct: float) -> float:
    """The LSTM, then attention: its scores, average and output."""
    return 4 * DECODER * (distinct * WORD + DECODER) + DECODER * (2 * DECODER + 2 * query_tokens)


def _query(tokens: float, distinct: float) -> float:
    """The encoder, and attention's keys."""
    return tokens * (_encoder_step(distinct) + DECODER * DECODER)


def training(
    query_tokens: float, reply_tokens: float, outputs: int, distinct: float, latent: bool
) -> float:
    """For one pair. The backward pass is twice the forward one."""
    forward = _query(query_tokens, distinct)
    forward += reply_tokens * (_decoder_step(query_tokens, distinct) + DECODER * outputs)
    if latent:
        forward += reply_tokens * _encoder_step(distinct) + 4 * DECODER * (LATENT + SPEAKER)
        forward += 2 * LATENT * (2 * (DECODER + SPEAKER) + 2 * DECODER)  # two priors, a posterior
        forward += BOW * (DECODER + LATENT + SPEAKER + outputs)
    return 2 * 3 * forward


def replying(query_tokens: float, beams: int, outputs: int, distinct: float) -> tuple[float, float]:
    """For one reply: the network's part, and the output layer's."""
    steps = 1 + (REPLY_TOKENS - 1) * beams  # the beams are all the same at first
    kept = distinct < 1  # a side that notices repeats also keeps the decoder's products of tokens
    network = _query(query_tokens, distinct) + steps * _decoder_step(query_tokens, not kept)
    return 2 * network, 2 * steps * DECODER * outputs
