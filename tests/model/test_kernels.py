import pytest
import torch

from pagenerator.model import kernels


@pytest.fixture(params=[True, False], ids=["here", "portable"], autouse=True)
def hardware(request, monkeypatch):
    if not request.param:
        monkeypatch.setattr(kernels, "_is_packable", lambda weight: False)
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("make", "error"), [(kernels.FrozenLinear, 1e-6), (kernels.half_linear, 1e-3)]
)
def test_a_packed_layer_equals_the_plain_one(make, error):
    layer, inputs = torch.nn.Linear(20, 30), torch.randn(3, 4, 20)
    found = make(layer.weight, layer.bias)(inputs)
    torch.testing.assert_close(found, layer(inputs), atol=error, rtol=0)


def test_a_rough_layer_is_close_whatever_else_is_in_the_batch():
    layer = torch.nn.Linear(64, 500)
    inputs = torch.randn(3, 64) * torch.tensor([[1.0], [1000.0], [0.0]])
    rough = kernels.rough_linear(layer.weight, layer.bias)
    errors = (rough(inputs) - layer(inputs)).norm(dim=1) / layer(inputs).norm(dim=1)
    assert errors.max() < 0.02
    torch.testing.assert_close(rough(inputs[:1]), rough(inputs)[:1])
