"""Whole steps leave parameters, .grad and optimizer state as eager does."""

import functools

import pytest
import torch
from torch import nn, optim
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import tensormeta as tm


class Trainer:
    def __init__(self, optimizer, middle=lambda block, h: block(h), zeroes=True):
        torch.manual_seed(0)
        block = nn.Sequential(nn.Linear(6, 6), nn.BatchNorm1d(6), nn.ReLU(inplace=True))
        unused = nn.Linear(2, 2)
        self.model = nn.ModuleList([nn.Linear(4, 6), block, nn.Linear(6, 2), unused]).double()
        self.optimizer = optimizer(self.model.parameters(), lr=0.01)
        self.middle, self.zeroes = middle, zeroes

    def step(self, x):
        if self.zeroes is not None:
            self.optimizer.zero_grad(set_to_none=self.zeroes)
        first, block, last, _ = self.model
        loss = last(self.middle(block, first(x))).square().mean()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self.model.parameters(), 0.1)
        self.optimizer.step()
        return loss.detach(), norm

    def state(self):
        grads = [p.grad for p in self.model.parameters()]
        return self.model.state_dict(), grads, self.optimizer.state_dict()["state"]


def has_traced_again(trace):
    return "_successors" in vars(trace)


def check_steps(make, layer="torch"):
    ours, theirs = make(), make()
    example = tm.TensorProxy((tm.Dim("batch", min=2), 4), "float64")
    trace = tm.trace(ours.step, example).lower(layer)
    assert_close(ours.state(), theirs.state(), rtol=0, atol=0)
    for count in range(4):
        x = torch.randn(3 + count, 4, dtype=torch.float64)
        if count == 2:
            trace = tm.trace(ours.step, example).lower(layer)
        assert_close((trace.run(x), ours.state()), (theirs.step(x), theirs.state()))
        # Only the second step finds state that its trace has not seen.
        assert has_traced_again(trace) == (count == 1)


ADAMW = functools.partial(optim.AdamW, eps=1e-4)
OPTIMIZERS = {
    "sgd": functools.partial(optim.SGD, momentum=0.9, nesterov=True, weight_decay=0.1),
    "adam": functools.partial(optim.Adam, eps=1e-4, amsgrad=True),
    "adamw": ADAMW,
    "adagrad": functools.partial(optim.Adagrad, eps=1e-4),
    "rmsprop": functools.partial(optim.RMSprop, eps=1e-4, centered=True, momentum=0.5),
    "adadelta": optim.Adadelta,
    "adamax": functools.partial(optim.Adamax, eps=1e-4),
    "nadam": functools.partial(optim.NAdam, eps=1e-4),
    "asgd": optim.ASGD,
}


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers(name, foreach):
    check_steps(lambda: Trainer(functools.partial(OPTIMIZERS[name], foreach=foreach)))


@pytest.mark.parametrize("name", ["sgd", "adam", "adamw", "adagrad"])
def test_fused_optimizers(name):
    check_steps(lambda: Trainer(functools.partial(OPTIMIZERS[name], fused=True)), "prims")


@pytest.mark.parametrize("zeroes", [False, None])
def test_grads_that_stay(zeroes):
    check_steps(lambda: Trainer(ADAMW, zeroes=zeroes), "prims")


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_updates_its_statistics_twice_as_in_eager(reentrant):
    check_steps(lambda: Trainer(ADAMW, functools.partial(checkpoint, use_reentrant=reentrant)))


def test_an_optimizer_that_branches_on_values():
    ours, theirs = Trainer(optim.Adafactor), Trainer(optim.Adafactor)
    trace = tm.trace(ours.step, x := torch.randn(3, 4, dtype=torch.float64))
    assert not ours.optimizer.state
    assert_close(trace.run(x), theirs.step(x))
    assert_close(ours.state()[2], theirs.state()[2])


def test_dropout_has_eagers_draws():
    def step(x):
        torch.manual_seed(1)
        return torch.autograd.grad(nn.functional.dropout(x, 0.3).square().sum(), x)

    x = torch.randn(5, 6, requires_grad=True)
    assert_close(tm.trace(step, x).run(x), step(x))
    on_cuda = tm.TensorProxy((5, 6), device="cuda", requires_grad=True)
    assert tm.trace(nn.Dropout(), on_cuda).differentiate().saved_bytes == 30


def test_an_optimizer_in_the_backward_pass():
    def update(p):
        with torch.no_grad():
            p -= p.grad
        p.grad = None

    def make():
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
        for p in model.parameters():
            p.register_post_accumulate_grad_hook(update)
        return model, lambda x: model(x).square().sum().backward()

    (ours, step), (theirs, eager_step), x = make(), make(), torch.randn(3, 2)
    tm.trace(step, x).run(x)
    eager_step(x)
    assert_close(ours.state_dict(), theirs.state_dict())
    assert all(p.grad is None for p in ours.parameters())


@pytest.mark.parametrize("example", [torch.ones(3), tm.TensorProxy((3,))])
def test_the_grad_of_an_argument(example):
    trace = tm.trace(lambda x: x.sin().sum().backward(), example.detach().requires_grad_())
    trace.run(x := torch.randn(3, requires_grad=True))
    assert_close(x.grad, x.cos())
    trace.run(x)
    assert_close(x.grad, 2 * x.cos())


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.weight.requires_grad_(False),
        lambda model: model.bias.requires_grad_(True),
        lambda model: model.weight.register_hook(torch.neg),
    ],
)
def test_what_decides_the_gradients_is_guarded(change):
    model = nn.Linear(2, 2)
    model.bias.requires_grad_(False)
    trace = tm.trace(lambda x: model(x).sum().backward(), x := torch.ones(2))
    change(model)
    with pytest.raises(tm.GuardError):
        trace.run(x)
