import math

import torch

from pagenerator.training.optimiser import BETAS, LazyAdam


def test_dense_steps_equal_torchs_adamw_with_clipping():
    torch.manual_seed(0)
    ours = {"weight": torch.randn(4, 3), "bias": torch.randn(3), "fast": torch.randn(2, 3)}
    theirs = [value.clone() for value in ours.values()]
    groups = [
        {"params": theirs[:1], "weight_decay": 0.1},
        {"params": theirs[1:2], "weight_decay": 0},
        {"params": theirs[2:], "weight_decay": 0.1, "lr": 0.05},
    ]
    lazy, reference = LazyAdam(ours, 0.1, 2.0, {"fast": 5}), torch.optim.AdamW(groups, 0.01, BETAS)
    for number, size in enumerate([0.1, 5, 0.2, 1], start=1):
        for mine, other in zip(ours.values(), theirs, strict=True):
            mine.grad = size * torch.randn_like(mine)
            other.grad = mine.grad.clone()
        lazy.step(number, 0.01)
        torch.nn.utils.clip_grad_norm_(theirs, 2.0)
        reference.step()
    torch.testing.assert_close(list(ours.values()), theirs)


def test_sparse_steps_equal_torchs_sparse_adam_and_leave_other_rows_alone():
    torch.manual_seed(0)
    start = torch.randn(6, 3)
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    lazy, reference = LazyAdam({"t": ours}, 0, 1e9), torch.optim.SparseAdam([theirs], 0.01, BETAS)
    for number, rows in enumerate([[0, 2, 2], [2, 4], [0]], start=1):
        theirs.grad = None
        for table in (ours, theirs):
            torch.nn.functional.embedding(
                torch.tensor(rows), table, sparse=True
            ).square().sum().backward()
        lazy.step(number, 0.01)
        reference.step()
    torch.testing.assert_close(ours, theirs)
    assert torch.equal(ours[[1, 3, 5]], start[[1, 3, 5]])


def test_a_gradient_that_is_not_finite_changes_nothing():
    weight = torch.ones(2)
    weight.grad = torch.tensor([1.0, math.inf])
    assert not math.isfinite(LazyAdam({"weight": weight}, 0.1, 1).step(1, 0.1))
    assert weight.tolist() == [1, 1]
