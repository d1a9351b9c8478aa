"""Fitting new speakers' embeddings, with the rest of the network frozen."""

import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

from pagenerator.model.network import UNKNOWN, Network
from pagenerator.model.objective import objective
from pagenerator.model.settings import Settings
from pagenerator.training.batching import Batches
from pagenerator.training.examples import Examples
from pagenerator.training.loop import Progress
from pagenerator.training.team import Team

PASSES = 8
_STRIDE = 0.5  # Adam's first rate, as a share of the known voices' spread
_BASE_BATCH = 8  # a few lines differ much in length, and a base pays dearly for padding


def fit_voices(
    network: Network,
    settings: Settings,
    examples: Examples,
    watch: Callable[[Progress], None] | None = None,
) -> Tensor:
    """The likeliest (speakers, voice_size) embeddings of the speakers of `examples`.

    A few lines would be overfitted, so each has a Gaussian prior: that of the known voices.
    `network` is of no use afterwards.
    """
    known = network.voices.detach()
    centre = known[UNKNOWN] if network.variant.guided else known[1:].mean(0)
    variance = (known - centre).square().mean()
    start = torch.cat([known[None, UNKNOWN], centre.expand(int(examples.speakers.max()), -1)])
    network.requires_grad_(False).train()
    network.voices = voices = nn.Parameter(start.clone())

    size = _BASE_BATCH if settings.base else settings.batch_size
    settings = settings.model_copy(
        update={"dropout": 0.0, "speaker_dropout": 0.0, "batch_size": size}
    )
    batches = Batches(examples, settings, Team(network.device))
    optimiser = torch.optim.Adam([voices], betas=(0.5, 0.9))
    started = time.perf_counter()
    for done in range(PASSES):
        optimiser.param_groups[0]["lr"] = _STRIDE * float(variance) ** 0.5 * (1 - done / PASSES)
        voices.grad = gradient = (voices.detach() - start) / variance
        for batch in batches.in_turn(done):
            terms = objective(network, batch, settings, beta=1.0)
            (terms["nll"] + terms.get("kl", 0.0)).backward()
        gradient[UNKNOWN] = 0
        optimiser.step()
        if watch:
            share = (done + 1) / PASSES
            watch(Progress(share, done + 1, (time.perf_counter() - started) * (1 / share - 1)))
    return voices.detach()[1:]
