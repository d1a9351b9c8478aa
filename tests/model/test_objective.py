import math

import numpy as np
import pytest
import torch
from networks import plain_encode, plain_log_probability, random_network
from torch.distributions import Normal
from torch.distributions import kl_divergence as torch_kl

from pagenerator.model.gaussian import Gaussian, kl_divergence
from pagenerator.model.network import UNKNOWN
from pagenerator.model.noise import Noise
from pagenerator.model.objective import Batch, objective, speaker_gap, spread_gap
from pagenerator.model.sequences import Padded
from pagenerator.model.variants import VARIANTS

QUERIES = [[5, 9, 7, 0], [0], [8, 8, 1, 2, 3, 4, 0]]
REPLIES = [[4, 0], [6, 6, 7, 9, 0], [3, 2, 1]]
SPEAKERS = [2, 1, 2]


def batch():
    cpu = torch.device("cpu")
    noise = Noise.of_examples(0, 0, np.arange(3))
    queries, replies = Padded.of(QUERIES, cpu), Padded.of(REPLIES, cpu)
    return Batch(queries, replies, torch.tensor(SPEAKERS), torch.full((3,), 0.5), noise)


def unit(mean):
    return Gaussian(torch.tensor([[mean]], requires_grad=True), torch.zeros(1, 1))


def test_kl_and_density_agree_with_torch_distributions():
    torch.manual_seed(0)
    first, second = Gaussian(*torch.randn(2, 5, 7)), Gaussian(*torch.randn(2, 5, 7))
    normals = [Normal(each.mean, each.log_variance.exp().sqrt()) for each in (first, second)]
    torch.testing.assert_close(kl_divergence(first, second), torch_kl(*normals).sum(-1))
    z = torch.randn(5, 7)
    torch.testing.assert_close(first.log_density(z), normals[0].log_prob(z).sum(-1))


def test_r1_inside_its_margin_pulls_the_prior_in_and_pushes_the_unknown_one_away():
    # Between unit Gaussians KL is half the squared distance: 1/2 - 4/2.
    prior, unknown = unit(1.0), unit(2.0)
    r1 = speaker_gap(unit(0.0), prior, unknown, margin=2.0)
    r1.sum().backward()
    assert r1.item() == -1.5
    assert (prior.mean.grad.item(), unknown.mean.grad.item()) == (1.0, -2.0)


def test_r1_beyond_its_margin_is_flat():
    prior, unknown = unit(1.0), unit(2.0)
    r1 = speaker_gap(unit(0.0), prior, unknown, margin=1.0)
    r1.sum().backward()
    assert r1.item() == -1.0
    assert prior.mean.grad.item() == unknown.mean.grad.item() == 0


def test_r1_penalises_a_prior_that_is_farther_than_the_unknown_one():
    assert speaker_gap(unit(0.0), unit(2.0), unit(1.0), margin=1.0).item() == 1.5


@pytest.mark.parametrize(("margin", "value", "slope"), [(0.5, -0.25, 0.5), (0.125, -0.125, 0.0)])
def test_r2_on_both_sides_of_its_margin(margin, value, slope):
    spread = torch.tensor([[0.5, 1.0]], requires_grad=True)
    unknown = torch.tensor([[1.0, 1.0]], requires_grad=True)
    r2 = spread_gap(spread, unknown, margin)
    r2.sum().backward()
    assert r2.item() == value
    assert spread.grad.tolist() == [[slope, slope]]
    assert unknown.grad.tolist() == [[-slope, -slope]]


def plain_loss(network, settings, beta):
    """The specification's equations, one example at a time."""
    variant, total = network.variant, 0
    noise = batch().noise.normal("z", network.latent_size)

    def normal(head, *inputs):
        mean, log_variance = (head.weight @ torch.cat(inputs) + head.bias).chunk(2)
        return Normal(mean, (log_variance / 2).exp())

    for query, reply, speaker, epsilon in zip(QUERIES, REPLIES, SPEAKERS, noise, strict=True):
        voice, unknown, z = network.voices[speaker], network.voices[UNKNOWN], torch.zeros(0)
        if variant.latent:
            h_q, h_r = plain_encode(network, query)[0], plain_encode(network, reply)[0]
            posterior = normal(network.posterior_head, h_q, h_r)
            prior, unknown_prior = (
                normal(network.prior_head, h_q, *[e] * variant.speaker_in_prior)
                for e in (voice, unknown)
            )
            z = posterior.mean + posterior.stddev * epsilon
            kl = torch_kl(posterior, prior).sum()
            hidden = network.bow_hidden(torch.cat([h_q, z, *[voice] * variant.speaker_in_decoder]))
            bow = -(network.bow_weight @ hidden.tanh() + network.bow_bias).log_softmax(0)[reply]
            total += beta * kl + bow.sum() * (settings.guided_bow if variant.guided else 1)
            if variant.r1:
                total += max(-settings.gamma1, kl - torch_kl(posterior, unknown_prior).sum())
            if variant.r2:
                power = 2 if settings.r2_on == "variance" else 1
                gap = (prior.stddev**power - unknown_prior.stddev**power).mean()
                total += max(-settings.gamma2, gap)
        if variant.guided:
            total += settings.speaker_decay * 0.5 * (voice - unknown.detach()).square().sum()
        total -= plain_log_probability(network, query, reply, z, voice)
    return total


@pytest.mark.parametrize(
    ("model", "options"),
    [(model, {}) for model in VARIANTS]
    + [("pagenerator", {"r2_on": "variance", "tie_embeddings": False, "decoder_size": 48})],
)
def test_loss_and_gradients_equal_the_plain_equations(model, options):
    network, settings = random_network(model, speaker_dropout=0.0, **options)
    parameters = [parameter for parameter in network.parameters() if parameter.numel()]
    fast = objective(network, batch(), settings, beta=0.3)["loss"]
    plain = plain_loss(network, settings, beta=0.3)
    torch.testing.assert_close(fast, plain)
    gradients = (torch.autograd.grad(loss, parameters) for loss in (fast, plain))
    for found, expected in zip(*gradients, strict=True):
        torch.testing.assert_close(found.to_dense(), expected, atol=2e-4, rtol=1e-3)


def test_bf16_gives_nearly_the_loss_and_gradients_of_fp32(monkeypatch):
    has_kernels = torch.ops.mkldnn._is_mkldnn_bf16_supported()
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_kernels)
    network, settings = random_network("pagenerator")
    exact = objective(network, batch(), settings, beta=1.0)["loss"]
    with torch.autocast("cpu", torch.bfloat16):
        rough = objective(network, batch(), settings, beta=1.0)["loss"]
    assert math.isclose(rough.item(), exact.item(), rel_tol=0.01)
    gradients = (torch.autograd.grad(loss, list(network.parameters())) for loss in (rough, exact))
    for found, expected in zip(*gradients, strict=True):
        assert (found.to_dense() - expected.to_dense()).norm() < 0.1 * expected.to_dense().norm()


@pytest.mark.parametrize(("model", "drops"), [("guided-speaker", True), ("speaker", False)])
def test_only_guided_models_train_the_unknown_speaker_in_a_real_ones_place(model, drops):
    network, settings = random_network(model, speaker_dropout=0.999)
    objective(network, batch(), settings, beta=1.0)["nll"].backward()
    trained = network.voices.grad.to_dense().any(1).nonzero().flatten().tolist()
    assert trained == ([UNKNOWN] if drops else [1, 2])
