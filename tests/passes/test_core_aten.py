"""tm.propagate must know every operator that run_decompositions() can leave in a graph."""

import pytest
import torch

import tensormeta as tm

T = tm.TensorProxy


def core_operators():
    for name in sorted({schema.name for schema in torch._C._jit_get_all_schemas()}):
        packet = getattr(torch.ops.aten, name.removeprefix("aten::"), None)
        if name.startswith("aten::") and packet is not None:
            overloads = (getattr(packet, overload) for overload in packet.overloads())
            yield from (op for op in overloads if torch.Tag.core in op.tags)


ARGUMENTS = {
    "Tensor": T((2, 2)),
    "List[Tensor]": [T((2, 2))],
    "List[Optional[Tensor]]": [T((2,), "int64")],
    "List[int]": [1],
    "List[float]": [1.0],
    "List[bool]": [True] * 3,
    "int": 1,
    "number": 1,
    "float": 1.0,
    "bool": False,
    "str": "none",
    "ScalarType": torch.float32,
    "Device": torch.device("cpu"),
    "Layout": torch.strided,
    "MemoryFormat": torch.contiguous_format,
}


@pytest.mark.parametrize("op", list(core_operators()), ids=str)
def test_every_core_operator_is_known(op):
    """The call has every parameter, of its type. It may be invalid, but it must reach an op."""
    graph = torch.fx.Graph()
    inputs, args, kwargs = [], [], {}

    def lift(value):
        if isinstance(value, list):
            return [lift(item) for item in value]
        if isinstance(value, T):
            inputs.append(value)
            return graph.placeholder(f"x{len(inputs)}")
        return value

    for param in op._schema.arguments:
        kind = str(param.real_type)
        kind = kind[len("Optional[") : -1] if kind.startswith("Optional[") else kind
        value = lift(ARGUMENTS.get(kind.replace("SymInt", "int")))
        if param.kwarg_only:
            kwargs[param.name] = value
        else:
            args.append(value)
    graph.output(graph.call_function(op, tuple(args), kwargs))
    try:
        tm.propagate(torch.fx.GraphModule(torch.nn.Module(), graph), *inputs)
    except tm.MetaError as error:
        assert not isinstance(error, tm.UnsupportedError), error
        assert "fits no signature" not in str(error), error
