import pytest
import torch

from pagenerator.model.recurrence import lstm_states


@pytest.mark.parametrize("time", [1, 5])
@pytest.mark.parametrize(("condition_size", "starts"), [(0, False), (3, True), (0, True)])
def test_states_and_gradients_equal_those_of_torchs_lstm(time, condition_size, starts):
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(4 + condition_size, 6).double()
    words, condition, initial = (
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in [(7, 4), (3, condition_size), (3, 6)]
    )
    index, probe = torch.randint(7, (time, 3)), torch.randn(time, 3, 6)
    found = lstm_states(lstm, words, index, condition, initial if starts else None)
    inputs = torch.cat([words[index], condition.expand(time, -1, -1)], dim=-1)
    expected, _ = lstm(inputs, (initial[None] * starts, torch.zeros_like(initial)[None]))
    torch.testing.assert_close(found, expected)

    inputs = [words, *[condition] * bool(condition_size), *[initial] * starts, *lstm.parameters()]
    gradients = [torch.autograd.grad((each * probe).sum(), inputs) for each in (found, expected)]
    torch.testing.assert_close(*gradients)
