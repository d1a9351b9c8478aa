"""The paper's training objective."""

from typing import NamedTuple

import torch
from torch import Tensor

from pagenerator.model.gaussian import Gaussian, kl_divergence
from pagenerator.model.network import UNKNOWN, Network
from pagenerator.model.noise import Dropout, Noise
from pagenerator.model.sequences import Padded
from pagenerator.model.settings import Settings
from pagenerator.model.softmax import TokenSample


class Batch(NamedTuple):
    """Training examples.

    Attributes:
        queries: Their queries.
        replies: Their replies.
        speakers: (batch,) rows of the speaker table.
        rarity: (batch,), one over the number of training replies of each speaker.
        noise: The source of each example's z and dropout.
        sample: The tokens of the sampled softmax, or None for the exact one.
    """

    queries: Padded
    replies: Padded
    speakers: Tensor
    rarity: Tensor
    noise: Noise
    sample: TokenSample | None = None


def speaker_gap(
    posterior: Gaussian, prior: Gaussian, unknown_prior: Gaussian, margin: float
) -> Tensor:
    """R1: reward the speaker's prior for lying nearer the posterior than the unknown speaker's.

    Distributions have shape (batch, latent); the result is (batch,), never below -margin.
    """
    gap = kl_divergence(posterior, prior) - kl_divergence(posterior, unknown_prior)
    return gap.clamp(min=-margin)


def spread_gap(spread: Tensor, unknown_spread: Tensor, margin: float) -> Tensor:
    """R2: reward the speaker's prior for being narrower than the unknown speaker's.

    Spreads have shape (batch, latent); the result is (batch,), never below -margin.
    """
    return (spread - unknown_spread).mean(-1).clamp(min=-margin)


def objective(network: Network, batch: Batch, settings: Settings, beta: float) -> dict[str, Tensor]:
    """The `loss` and its terms, with the priors' mean sigmas, each summed over the batch."""
    variant, replies, speakers = network.variant, batch.replies, batch.speakers
    dropout = Dropout(settings.dropout * network.training, batch.noise)
    if variant.guided and network.training:
        dropped = batch.noise.uniform("speaker", 1)[:, 0] < settings.speaker_dropout
        speakers = speakers.masked_fill(torch.from_numpy(dropped).to(speakers.device), UNKNOWN)
    voice, unknown = network.voice(speakers), network.voice(torch.full_like(speakers, UNKNOWN))
    queries = network.backbone.encode(batch.queries, dropout)

    terms, z = {}, voice[:, :0]
    if variant.latent:
        query, reply = queries.summary, network.backbone.encode(replies, dropout).summary
        posterior = network.posterior(query, reply)
        prior, unknown_prior = network.prior(query, voice), network.prior(query, unknown)
        z = posterior.draw(batch.noise.normal("z", network.latent_size))
        terms["kl"] = kl_divergence(posterior, prior).sum()
        terms["bow"] = network.bow_layer().loss(
            network.bow_features(query, z, voice), replies.flat, batch.sample, replies.places[0]
        )
        if variant.r1:
            terms["r1"] = speaker_gap(posterior, prior, unknown_prior, settings.gamma1).sum()
        if variant.r2:
            spreads = getattr(prior, settings.r2_on), getattr(unknown_prior, settings.r2_on)
            terms["r2"] = spread_gap(*spreads, settings.gamma2).sum()
    features = network.features(queries, z, voice, replies, dropout)
    terms["nll"] = network.output_layer().loss(features, replies.flat, batch.sample)

    weights = {"kl": beta}
    if variant.guided:
        # A Gaussian prior on each voice, shared out among the speaker's replies.
        terms["shrinkage"] = ((voice - unknown.detach()).square().sum(-1) * batch.rarity).sum()
        weights |= {"bow": settings.guided_bow, "shrinkage": settings.speaker_decay}
    loss = torch.stack([weights.get(name, 1.0) * term for name, term in terms.items()]).sum()

    if variant.latent:
        terms["prior_sigma"] = prior.deviation.mean(-1).sum()
        terms["unknown_sigma"] = unknown_prior.deviation.mean(-1).sum()
    return {"loss": loss} | terms
