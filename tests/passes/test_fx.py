"""To FX graphs, and inference over them."""

import pytest
import torch
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy


def network():
    nn = torch.nn
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(36, 5), nn.LayerNorm(5)).eval()


@pytest.mark.parametrize("layer", ["torch", "clang", "prims"])
def test_to_fx_runs_at_other_sizes(layer):
    model = network()
    graph = tm.trace(model, T((tm.Dim("batch", example=2), 3, 8, 8))).lower(layer).to_fx()
    graph.graph.lint()
    graph.graph.eliminate_dead_code()
    graph.recompile()
    x = torch.randn(5, 3, 8, 8)
    assert_close(graph(x), model(x), rtol=1e-4, atol=1e-4)
    assert set(graph.parameters()) == set(model.parameters())
    with pytest.raises(tm.GuardError):
        graph(x.double())


@pytest.mark.parametrize("check_inputs", [True, False])
def test_to_fx_keeps_guards_writes_and_sizes_from_data(check_inputs):
    def fn(x, n):
        x[:n] = 1
        kept = x[x > 0]
        return {"sum": kept.sum() / (kept.shape[0] + 1) if x.shape[0] > 2 else x, "n": n // 2}

    with tm.data_dependent_shapes():
        trace = tm.trace(fn, T((tm.Dim("rows", example=4),)), tm.Dim("n"))
    graph = trace.to_fx(check_inputs=check_inputs)
    ours = torch.randn(6)
    theirs = ours.clone()
    assert_close((graph(ours, 2), ours), (fn(theirs, 2), theirs))
    with pytest.raises(tm.GuardError, match="rows"):
        graph(torch.ones(2), 1)


def test_to_fx_keeps_autocast_and_grad_mode():
    def fn(x):
        with torch.autocast("cpu"), torch.no_grad():
            return x @ x

    x = torch.randn(3, 3, requires_grad=True)
    got = tm.trace(fn, x).to_fx()(x)
    assert_close(got, fn(x))
    assert not got.requires_grad


@pytest.mark.parametrize("decompose", [False, True])
def test_propagate_agrees_with_export(decompose):
    batch = torch.export.Dim("batch", max=64)
    x = torch.randn(2, 3, 8, 8)
    program = torch.export.export(network(), (x,), dynamic_shapes=({0: batch},))
    program = program.run_decompositions() if decompose else program
    values = tm.propagate(program)
    nodes = [n for n in program.graph.nodes if isinstance(n.meta.get("val"), torch.Tensor)]
    assert {n.name: str(list(values[n.name].shape)) for n in nodes} == {
        n.name: str(list(n.meta["val"].shape)) for n in nodes
    }
    assert str(tm.propagate(program, T((tm.Dim("b"), 3, 8, 8)))["output"][0].shape) == "(b, 5)"


def test_propagate_over_a_symbolically_traced_graph():
    values = tm.propagate(torch.fx.symbolic_trace(network()), T((7, 3, 8, 8)))
    assert (values["_3"].shape, values["output"].shape) == ((7, 4, 3, 3), (7, 5))


def test_propagate_through_control_flow_and_data():
    class Model(torch.nn.Module):
        def forward(self, x, *, scale):
            with torch.no_grad():
                y = x * scale
            return torch.cond(y.sum() > 0, torch.sin, torch.cos, (y,)).nonzero()

    program = torch.export.export(Model(), (torch.ones(2, 3),), {"scale": torch.ones(3)})
    (out,) = tm.propagate(program, T((2, 3)), scale=T((3,)))["output"]
    assert (isinstance(out.shape[0], int), out.shape[1]) == (False, 2)
    with pytest.raises(TypeError, match="scale"):
        tm.propagate(program, T((2, 3)))
    with pytest.raises(RuntimeError, match="at the node"):
        tm.propagate(program, T((2, 3)), scale=T((4,)))


def test_each_node_keeps_its_own_value():
    graph = torch.fx.symbolic_trace(lambda x: x.sin().unsqueeze_(0))
    values = tm.propagate(graph, T((3,)))
    assert (values["sin"].shape, values["unsqueeze_"].shape) == ((3,), (1, 3))


def test_propagate_learns_from_exports_assertions():
    class Model(torch.nn.Module):
        def forward(self, x, count):
            n = count.item()
            torch._check(n >= 0)
            torch._check(n <= x.shape[0])
            return x[:n] * torch.tensor([1.0, 2.0]), torch.where(x > 0)

    program = torch.export.export(Model(), (torch.ones(5, 2), torch.tensor(3)))
    for form in (program, program.run_decompositions()):
        head, rows, _ = tm.propagate(form)["output"]
        assert (str(head.shape), rows.ndim) == ("(u0, 2)", 1)
