"""flex_attention is one node with two graphs, whose decomposition gives eager's values."""

import pytest
import torch
from torch.nn.attention.flex_attention import AuxRequest, create_block_mask, flex_attention
from torch.testing import assert_close

import tensormeta as tm
from tensormeta import TensorProxy as T

pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without")

torch.manual_seed(0)
SLOPES = torch.rand(4)
DOCUMENTS = torch.tensor([0, 0, 0, 1, 1, 2])
Q, K, V = torch.randn(2, 6, 4, 8).transpose(1, 2), torch.randn(2, 2, 6, 8), torch.randn(2, 2, 6, 4)


def alibi(score, b, h, i, j):
    return (score / 2).tanh() - SLOPES[h] * (i - j).abs()


def earlier_in_document(b, h, i, j):
    """The first row of each document is all masked."""
    return (i > j) & (DOCUMENTS[i] == DOCUMENTS[j])


def attend(q, k, v):
    mask = create_block_mask(earlier_in_document, None, None, 6, 6, device="cpu", BLOCK_SIZE=4)
    out, aux = flex_attention(q, k, v, alibi, mask, enable_gqa=True, return_aux=AuxRequest(True))
    return out, aux.lse


@pytest.fixture(scope="module")
def expected():
    with torch.compiler.set_stance("force_eager"):
        return attend(Q, K, V)


def test_every_form_gives_eagers_values(expected):
    trace = tm.trace(attend, Q, K, V)
    assert trace.outputs[0].stride() == expected[0].stride()
    simple = trace.functionalize().eliminate_common_subexpressions().eliminate_dead_code()
    for run in (trace.run, simple.lower("prims").run, trace.to_fx()):
        assert_close(run(Q, K, V), expected)


def test_a_backend_can_claim_it():
    def accepts(node):
        return node.is_leaf or node.op.name == "flex_attention"

    (node,) = [node for node in tm.trace(attend, Q, K, V).lower(accepts).nodes if node.graphs]
    arguments = dict(zip(node.op.params, node.args, strict=True))
    assert (len(arguments["blocks"]), arguments["block_size"]) == (4, (4, 4))
    assert [t.shape for t in arguments["captured"]] == [(4,), (6,)]
    assert {inner.op.layer for graph in node.graphs for inner in graph.nodes} == {"prims"}
    assert all(t.shape == () for graph in node.graphs for t in (*graph.params, *graph.outputs))


def test_sizes_stay_symbolic():
    def fn(q):
        return flex_attention(q, q, q, alibi)

    trace = tm.trace(fn, T((tm.Dim("batch"), 4, tm.Dim("length"), 8)))
    assert len(trace.nodes) == 1 and not trace.guards
    with torch.compiler.set_stance("force_eager"):
        assert_close(trace.run(Q), fn(Q))


def test_a_rule_may_change_score_mod():
    def rule(node, new):
        return tm.torch.zeros_like(*new(node.operands)) if node.op.name == "tanh" else None

    trace = tm.trace(lambda q: flex_attention(q, q, q, lambda s, b, h, i, j: s.tanh()), Q)
    assert_close(trace.rewrite(rule).run(Q), Q.mean(2, keepdim=True).expand_as(Q))


def test_autocast_casts_the_operands_alone():
    with torch.autocast("cpu"):
        node = tm.trace(lambda q: flex_attention(q, q, q, alibi), Q).nodes[-1]
    assert [t.dtype.name for t in node.outputs] == ["bfloat16", "float32", "float32"]


def test_an_exported_program(expected):
    mask = create_block_mask(earlier_in_document, None, None, 6, 6, device="cpu")

    class Model(torch.nn.Module):
        def forward(self, q, k, v):
            return flex_attention(q, k, v, alibi, mask, enable_gqa=True)

    program = torch.export.export(Model(), (Q, K, V))
    assert tm.propagate(program)["output"][0].shape == expected[0].shape
    assert_close(tm.trace(program.module(), Q, K, V).run(Q, K, V), expected[0])


@pytest.mark.parametrize(
    ("score_mod", "message"),
    [
        (lambda s, b, h, i, j: s + SLOPES, "score_mod must give one tensor with no dimensions"),
        (lambda s, b, h, i, j: 1.0, "score_mod must return a tensor"),
        (lambda s, b, h, i, j: s.add_(1), "writes to a tensor from outside"),
    ],
)
def test_a_bad_score_mod(score_mod, message):
    with pytest.raises(tm.MetaError, match=message):
        tm.trace(lambda q: flex_attention(q, q, q, score_mod), Q)
