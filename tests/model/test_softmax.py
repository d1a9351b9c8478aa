import pytest
import torch

from pagenerator.model import softmax
from pagenerator.model.softmax import OutputLayer, TokenSample


@pytest.mark.parametrize("bags", [False, True])
@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("chunk", [1, 2**25])
def test_the_fused_loss_equals_cross_entropy(monkeypatch, bags, sampled, chunk):
    monkeypatch.setattr(softmax, "_CHUNK", chunk)
    torch.manual_seed(0)
    leaves = [torch.randn(*shape, requires_grad=True) for shape in [(300, 6), (40, 6), (40,)]]
    features, weight, bias = leaves
    rows = torch.randint(300, (700,)).sort().values if bags else torch.arange(300)
    targets = 2 * torch.randint(20, (len(rows),))
    sample, shift = None, torch.zeros(40)
    if sampled:
        sample = TokenSample(torch.arange(0, 40, 2), torch.rand(20))
        shift = torch.full((40,), -torch.inf).index_put((sample.tokens,), sample.log_weights)

    fused = OutputLayer((weight,), bias).loss(features, targets, sample, rows if bags else None)
    logits = features @ weight.T + bias + shift
    plain = torch.nn.functional.cross_entropy(logits[rows], targets, reduction="sum")

    torch.testing.assert_close(fused, plain)
    gradients = (torch.autograd.grad(0.5 * loss, leaves) for loss in (fused, plain))
    for found, expected in zip(*gradients, strict=True):
        torch.testing.assert_close(found.to_dense(), expected, atol=1e-4, rtol=1e-4)
