"""The probability of given replies: exact, unguided and in fp32."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from pagenerator.decoding.shortlist import FrozenOutput
from pagenerator.model.backbone import Encoded
from pagenerator.model.network import Network
from pagenerator.model.noise import Noise
from pagenerator.model.sequences import Padded

IMPORTANCE_SAMPLES = 20

_TOKENS = 4096  # in one pass of the network, padding included
_ROWS = 256  # logits of this many rows stay in the cache between passes


def log_probabilities(
    network: Network,
    output: FrozenOutput,
    queries: Encoded,
    voices: Tensor,
    owners: Tensor,
    z: Tensor,
    replies: Sequence[Sequence[int]],
) -> Tensor:
    """log p(r | z, q, u) for each reply, whose query and voice are at its row of `owners`."""
    totals = torch.zeros(len(replies), device=network.device)
    for rows, padded in _by_length(replies, network.device):
        own = owners[rows]
        features = network.features(queries.take(own), z[rows], voices[own], padded)
        scores = []
        for chunk, targets in zip(features.split(_ROWS), padded.flat.split(_ROWS), strict=True):
            logits = output.exact(chunk)
            scores.append(torch.log_softmax(logits, -1, out=logits).gather(1, targets[:, None]))
        totals.index_add_(0, rows[padded.places[0]], torch.cat(scores)[:, 0])
    return totals


def log_likelihoods(
    network: Network,
    output: FrozenOutput,
    queries: Encoded,
    voices: Tensor,
    noise: Noise,
    replies: Sequence[Sequence[int]],
    samples: int = IMPORTANCE_SAMPLES,
) -> Tensor:
    """log p(r | q, u) for each query's reply; z is summed out by sampling from the posterior."""
    owners = torch.arange(len(replies), device=network.device)
    if not network.variant.latent:
        return log_probabilities(network, output, queries, voices, owners, voices[:, :0], replies)

    summaries = torch.empty_like(queries.summary)
    for rows, padded in _by_length(replies, network.device):
        summaries[rows] = network.backbone.encode(padded).summary
    posterior = network.posterior(queries.summary, summaries)
    prior = network.prior(queries.summary, voices)
    draws = noise.normal("posterior", samples * network.latent_size)
    z = posterior.draw(draws.view(len(replies), samples, -1).transpose(0, 1))
    conditional = log_probabilities(
        network,
        output,
        queries,
        voices,
        owners.repeat(samples),
        z.flatten(0, 1),
        [*replies] * samples,
    )
    weights = conditional.view(samples, -1) + prior.log_density(z) - posterior.log_density(z)
    return weights.logsumexp(0) - math.log(samples)


def _by_length(
    texts: Sequence[Sequence[int]], device: torch.device
) -> Iterator[tuple[Tensor, Padded]]:
    """Batches of texts of like length, longest first, each with its places among `texts`."""
    order = np.argsort([-len(text) for text in texts], kind="stable")
    while len(order):
        rows, order = np.split(order, [max(1, _TOKENS // len(texts[order[0]]))])
        yield torch.from_numpy(rows).to(device), Padded.of([texts[row] for row in rows], device)
