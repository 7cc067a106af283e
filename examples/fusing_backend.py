"""A torch.compile backend that fuses chains of elementwise prims into C loops.

It needs a C compiler. Whatever it does not fuse runs through torch.
"""

import ctypes
import functools
import subprocess
import tempfile

import torch

import tensormeta as tm

FORMULAS = {
    "add": "({} + {})",
    "sub": "({} - {})",
    "mul": "({} * {})",
    "div": "({} / {})",
    "neg": "(-{})",
    **{name: name + "f({})" for name in ("cos", "erf", "exp", "log", "sin", "sqrt", "tanh")},
}
KERNEL = """#include <math.h>
void kernel(long count, float* out, float** tensors, float* numbers) {{
  for (long i = 0; i < count; ++i) out[i] = {};
}}"""


@functools.cache
def build(formula):
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        command = ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library.name, "-lm"]
        subprocess.run(command, input=KERNEL.format(formula), text=True, check=True)
        return ctypes.CDLL(library.name).kernel


def launch(formula, tensors, numbers):
    tensors = [tensor.contiguous() for tensor in tensors]
    out = torch.empty_like(tensors[0])
    build(formula)(
        ctypes.c_long(out.numel()),
        ctypes.c_void_p(out.data_ptr()),
        (ctypes.c_void_p * len(tensors))(*(tensor.data_ptr() for tensor in tensors)),
        (ctypes.c_float * len(numbers))(*numbers),
    )
    return out


@tm.define_op("example.fused", leaf=True, run=launch)
def fused(formula: str, tensors: list[tm.TensorProxy], numbers: list[float]):
    return tensors[0]


def is_fusible(node):
    return (
        node is not None
        and node.op.layer == "prims"
        and node.op.name in FORMULAS
        and not node.result.requires_grad
        and all(t.dtype == tm.float32 and str(t.device) == "cpu" for t in node.operands)
        and not any(t.is_neg() for t in node.operands)
    )


def fuse(trace):
    # Without writes, a node may read its operands later than it did.
    trace = trace.lower("prims").functionalize()

    def rule(node, new):
        if not is_fusible(node):
            return None
        tensors, numbers = [], []

        def formula(node):
            return FORMULAS[node.op.name].format(*map(term, node.args))

        def term(operand):
            if not isinstance(operand, tm.TensorProxy):
                numbers.append(new(operand))
                return f"numbers[{len(numbers) - 1}]"
            producer = trace.producer(operand)
            is_private = len(trace.users(operand)) == 1
            if is_private and is_fusible(producer) and len(tensors) + len(numbers) < 32:
                return formula(producer)
            tensors.append(new(operand))
            return f"tensors[{len(tensors) - 1}][i]"

        return fused(formula(node), tensors, numbers)

    # The inner nodes of each chain are left without users.
    return trace.rewrite(rule).eliminate_dead_code()


def backend(graph, example_inputs):
    traces = []

    def run(*args):
        for trace in traces:
            try:
                return trace.run(*args)
            except tm.GuardError:
                continue
        traces.append(fuse(tm.trace(graph, *args)))
        return traces[-1].run(*args)

    return run


def executor(info, args, kwargs):
    """Runs one sample of tensormeta.opinfo.sweep."""
    return fuse(tm.trace(info.torch_reference, *args, **kwargs)).run(*args, **kwargs)


def gated(x, y):
    return torch.tanh(x * 0.5 + y) * torch.exp(-y)


if __name__ == "__main__":
    x, y = torch.randn(4, 8), torch.randn(8)
    print(fuse(tm.trace(gated, x, y)))
    torch.testing.assert_close(torch.compile(gated, backend=backend)(x, y), gated(x, y))

    report = tm.opinfo.sweep(executor, ops=["add", "div", "exp", "tanh"], dtypes=["float32"])
    print(report)
    assert not report.failures
