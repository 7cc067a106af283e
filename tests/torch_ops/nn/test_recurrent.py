"""Recurrent networks lower to scans, for any length and batch."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tensormeta as tm

NETWORKS = {
    "tanh": lambda: nn.RNN(3, 4, 2, bidirectional=True),
    "relu": lambda: nn.RNN(3, 4, nonlinearity="relu", bias=False, batch_first=True),
    "gru": lambda: nn.GRU(3, 4, 2, bidirectional=True, batch_first=True),
    "lstm": lambda: nn.LSTM(3, 4, 3, dropout=0.5).eval(),
    "projected": lambda: nn.LSTM(3, 4, 2, bidirectional=True, proj_size=2),
}


@pytest.fixture(params=NETWORKS)
def network(request):
    torch.manual_seed(0)
    return NETWORKS[request.param]()


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_it_lowers_to_prims_with_symbolic_sizes(network):
    trace = tm.trace(network, tm.TensorProxy((tm.Dim("a"), tm.Dim("b"), 3))).lower("prims")
    assert {node.op.layer for node in trace.nodes} == {"prims"} and not trace.guards
    for x in (torch.randn(5, 2, 3), torch.randn(1, 1, 3)):
        assert_close(trace.run(x), network(x))


def test_packed_sequences_lower_too(network):
    def fn(x, lengths):
        first = network.batch_first
        x = x.transpose(0, 1) if first else x
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, first, enforce_sorted=False)
        output, states = network(packed)
        return output.data, states

    x = torch.randn(5, 3, 3)
    with tm.data_dependent_shapes():
        trace = tm.trace(fn, x, torch.tensor([4, 2, 1])).lower("prims")
    lengths = torch.tensor([2, 5, 3])
    assert_close(trace.run(x, lengths), fn(x, lengths))


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_gradients(network):
    def fn(x):
        return torch.autograd.grad(network(x)[0].square().sum(), [x, *network.parameters()])

    trace = tm.trace(fn, tm.TensorProxy((tm.Dim("a"), tm.Dim("b"), 3), requires_grad=True))
    x = torch.randn(4, 2, 3, requires_grad=True)
    assert_close(trace.run(x), fn(x), rtol=1e-4, atol=1e-5)


def test_flops_count_every_step():
    trace = tm.trace(nn.GRU(3, 4), tm.TensorProxy((tm.Dim("length"), 1, 3)))
    assert str(trace.summary().total.flops) == f"{2 * 12 * (3 + 4)}*length"
