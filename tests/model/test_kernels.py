import pytest
import torch

from pagenerator.model import kernels


@pytest.fixture(params=[True, False], ids=["here", "portable"], autouse=True)
def hardware(request, monkeypatch):
    monkeypatch.setattr(kernels, "_ONEDNN", kernels._ONEDNN and request.param)
    torch.manual_seed(0)


@pytest.mark.parametrize("tanh", [False, True])
def test_a_frozen_layer_equals_the_plain_one(tanh):
    layer, inputs = torch.nn.Linear(20, 30), torch.randn(3, 4, 20)
    expected = layer(inputs).tanh() if tanh else layer(inputs)
    found = kernels.FrozenLinear(layer.weight, layer.bias, tanh)(inputs)
    torch.testing.assert_close(found, expected)


def test_a_rough_layer_is_close_whatever_else_is_in_the_batch():
    layer = torch.nn.Linear(64, 500)
    inputs = torch.randn(3, 64) * torch.tensor([[1.0], [1000.0], [0.0]])
    rough = kernels.RoughLinear(layer.weight, layer.bias)
    errors = (rough(inputs) - layer(inputs)).norm(dim=1) / layer(inputs).norm(dim=1)
    assert errors.max() < 0.02
    torch.testing.assert_close(rough(inputs[:1]), rough(inputs)[:1])
