"""A torch.compile backend that turns each graph into one C function, for all sizes at once.

Chains of elementwise ops fuse into the loops that use them, reductions included. Views cost
nothing, and temporaries share one arena. It needs a C compiler, and uses only the public API.
"""

import ctypes
import math
import subprocess
import tempfile

import torch
from torch.utils._pytree import tree_leaves, tree_map

import tensormeta as tm

TYPES = {
    "bool": "_Bool",
    "int32": "int32_t",
    "int64": "int64_t",
    "float32": "float",
    "float64": "double",
}
INFIX = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}

# The operators of symbolic numbers. Those of two operands also take more.
NUMBERS = {
    **{name: f"({{}} {symbol} {{}})" for name, symbol in INFIX.items()},
    **{name: f"{name}({{}}, {{}})" for name in ("floordiv", "mod", "min", "max", "pow")},
    **{name: f"(int64_t){name}({{}})" for name in ("floor", "ceil", "trunc")},
    "and": "({} && {})",
    "or": "({} || {})",
    "not": "(!{})",
    "select": "({} ? {} : {})",
    "float": "(double){}",
    "div": "((double){} / {})",
    "neg": "(-{})",
    "sqrt": "sqrt({})",
}
ELEMENTWISE = {
    **{name: f"({{}} {symbol} {{}})" for name, symbol in INFIX.items()},
    **{name: f"{name}({{}})" for name in ("cos", "erf", "exp", "log", "sin", "sqrt", "tanh")},
    "div": "({} / {})",
    "neg": "(-{})",
    "pow": "pow({}, {})",
    "reciprocal": "(1 / {})",
    "rsqrt": "(1 / sqrt({}))",
    "sigmoid": "(1 / (1 + exp(-{})))",
    "maximum": "GREATER({}, {})",
    "minimum": "LESSER({}, {})",
    "bitwise_and": "({} & {})",
    "bitwise_or": "({} | {})",
    "bitwise_not": "NOT({})",
    "where": "({} ? {} : {})",
    "copy": "{}",
    "convert_element_type": "{}",
}
REDUCTIONS = {"sum": "total + {}", "amax": "GREATER(total, {})", "amin": "LESSER(total, {})"}
VIEWS = {"broadcast_in_dim", "reshape", "slice", "squeeze", "transpose", "detach"}
# Each element of these is a formula in its position, and so can stand inside another loop.
FUSIBLE = {*ELEMENTWISE, "full", "iota", "constant", "cat", "take"}
SUPPORTED = {*FUSIBLE, *REDUCTIONS, *VIEWS, "matmul", "item", "check"}

PRELUDE = """#include <stdint.h>
#include <stdlib.h>
#include <tgmath.h>
#define GREATER(x, y) ({ __auto_type a = (x); __auto_type b = (y); a > b || a != a ? a : b; })
#define LESSER(x, y) ({ __auto_type a = (x); __auto_type b = (y); a < b || a != a ? a : b; })
#define NOT(x) _Generic((x), _Bool: !(x), default: ~(x))
static int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t max(int64_t a, int64_t b) { return a < b ? b : a; }
static int64_t floordiv(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }
static int64_t mod(int64_t a, int64_t b) { return a - b * floordiv(a, b); }
static int64_t inside(int64_t i, int64_t size, int* error) {
  return 0 <= i && i < size ? i : (*error = 1, 0);
}
"""
ERRORS = {
    1: IndexError("an index is out of range"),
    2: RuntimeError("an assertion fails"),
    3: MemoryError(),
}


def accepts(node):
    if node.op.layer != "prims" or node.op.name not in SUPPORTED:
        return False
    tensors = [t for t in (*node.operands, *node.outputs) if isinstance(t, tm.TensorProxy)]
    is_plain = all(t.dtype.name in TYPES and t.is_cpu and not t.is_neg() for t in tensors)
    return is_plain or f"tensors must be on the CPU, and of {', '.join(TYPES)}"


def c_number(number):
    """A constant or a symbolic number, by its tree."""
    if isinstance(number, float):
        return (
            number.hex()
            if math.isfinite(number)
            else f"({str(number).upper().replace('INF', 'INFINITY')})"
        )
    if isinstance(number, int):
        return "INT64_MIN" if number == -(2**63) else f"({number:d}LL)"
    if number.operator == "symbol":
        return f"n_{number}"
    template = NUMBERS[number.operator]
    operands = [c_number(operand) for operand in number.operands]
    while len(operands) > template.count("{}"):
        operands[:2] = [template.format(*operands[:2])]
    return template.format(*operands)


def c_type(value):
    return TYPES[value.dtype.name]


def loops(names, sizes, body):
    pairs = zip(names, sizes, strict=True)
    heads = "".join(f"for (int64_t {i} = 0; {i} < {c_number(n)}; ++{i}) " for i, n in pairs)
    return f"{heads}{{ {body} }}"


class Arena:
    """Slots for temporaries. One is used again when the last reader of its storage has run."""

    def __init__(self):
        self.sizes = []
        self.free = []

    def take(self, size):
        # Sizes are formulas, and only equal ones are sure to fit each other.
        slot = next((slot for slot in self.free if str(self.sizes[slot]) == str(size)), None)
        if slot is None:
            self.sizes.append(size)
            return len(self.sizes) - 1
        self.free.remove(slot)
        return slot

    def declarations(self):
        yield "int64_t end = 0;"
        for slot, size in enumerate(self.sizes):
            yield f"const int64_t slot{slot} = end; end += ({c_number(size)} + 63) / 64 * 64;"
        yield "char* const arena = malloc(end + 1); if (!arena) return 3;"


class Generator:
    """Writes `run(sizes, buffers)`. The buffers are the inputs, the weights, then the results."""

    def __init__(self, trace):
        self.trace = trace
        self.arena = Arena()
        self.statements = []
        # By value id: where the storage starts, or else the node that is fused into its user.
        self.starts = {}
        self.fused = {}
        outputs = [t for t in tree_leaves(trace.outputs) if isinstance(t, tm.TensorProxy)]
        self.given = [*trace.inputs, *trace.weights.values()]
        for position, tensor in enumerate(self.given):
            self.starts[tensor.value_id] = f"buffers[{position}]"
        outside = {tensor.storage_id for tensor in self.given}
        self.results = {t.storage_id: t for t in outputs if t.storage_id not in outside}
        self.plan({tensor.value_id for tensor in outputs})

    def plan(self, outputs):
        steps, last_use = [], {}
        for node in self.trace.nodes:
            if node.op.name in FUSIBLE and node.result.value_id not in outputs:
                users = self.trace.users(node.result)
                if len(users) == 1 and self.absorbs(users[0], node.result):
                    self.fused[node.result.value_id] = node
                    continue
            last_use.update(dict.fromkeys(self.storages_read(node), len(steps)))
            steps.append(node)
        slots = {}
        for position, node in enumerate(steps):
            if node.op.name in VIEWS:
                self.starts[node.result.value_id] = self.starts[node.args[0].value_id]
            elif isinstance(node.result, tm.TensorProxy):
                self.allocate(node.result, slots)
            self.statements.append(self.statement(node))
            done = [storage for storage in slots if last_use.get(storage, 0) <= position]
            self.arena.free += map(slots.pop, done)

    @staticmethod
    def absorbs(user, tensor):
        reads = sum(operand.value_id == tensor.value_id for operand in user.operands)
        return reads == 1 and (user.op.name in FUSIBLE or user.op.name in REDUCTIONS)

    def storages_read(self, node):
        for operand in node.operands:
            if operand.value_id in self.fused:
                yield from self.storages_read(self.fused[operand.value_id])
            else:
                yield operand.storage_id

    def allocate(self, tensor, slots):
        if tensor.storage_id in self.results:
            start = f"buffers[{len(self.given) + list(self.results).index(tensor.storage_id)}]"
        else:
            slots[tensor.storage_id] = self.arena.take(tensor.storage_bytes)
            start = f"(arena + slot{slots[tensor.storage_id]})"
        self.starts[tensor.value_id] = start

    def element(self, tensor, index):
        if tensor.value_id in self.fused:
            return f"(({c_type(tensor)}){self.formula(self.fused[tensor.value_id], index)})"
        steps = (f"{i} * {c_number(n)}" for i, n in zip(index, tensor.stride(), strict=True))
        address = " + ".join([c_number(tensor.storage_offset()), *steps])
        return f"(({c_type(tensor)}*){self.starts[tensor.value_id]})[{address}]"

    def formula(self, node, index):
        name, args = node.op.name, node.args
        if name == "iota":
            return index[0]
        if name == "full":
            return c_number(args[1])
        if name == "constant":
            steps = (f"{i} * {n}" for i, n in zip(index, node.result.stride(), strict=True))
            values = ", ".join(map(c_number, args[0]))
            return f"({c_type(node.result)}[]){{{values}}}[{' + '.join(['0', *steps])}]"
        if name == "cat":
            return self.choose(*args, index)
        if name == "take":
            a, dim, positions = args
            end = dim + positions.ndim
            position = self.element(positions, index[dim:end])
            taken = f"inside({position}, {c_number(a.shape[dim])}, &error)"
            return self.element(a, [*index[:dim], taken, *index[end:]])
        # A number takes the type of the tensors beside it.
        kind = c_type(node.result if name == "where" else node.operands[0])
        terms = [
            self.element(a, index) if isinstance(a, tm.TensorProxy) else f"(({kind}){c_number(a)})"
            for a in args[: ELEMENTWISE[name].count("{}")]
        ]
        return ELEMENTWISE[name].format(*terms)

    def choose(self, parts, dim, index):
        first, *rest = parts
        if not rest:
            return self.element(first, index)
        length = c_number(first.shape[dim])
        shifted = [*index[:dim], f"({index[dim]} - {length})", *index[dim + 1 :]]
        here, beyond = self.element(first, index), self.choose(rest, dim, shifted)
        return f"({index[dim]} < {length} ? {here} : {beyond})"

    def statement(self, node):
        name, result = node.op.name, node.result
        if name in VIEWS:
            return ""
        if name == "check":
            return f"if (!{c_number(node.args[0])}) {{ free(arena); return 2; }}"
        if name == "item":
            value = self.element(node.args[0], ["0"] * node.args[0].ndim)
            return f"const {c_type(result)} n_{result} = {value};"
        index = [f"i{dim}" for dim in range(result.ndim)]
        target = self.element(result, index)
        if name in FUSIBLE:
            return loops(index, result.shape, f"{target} = {self.formula(node, index)};")
        start, inner = self.product(node, index) if name == "matmul" else self.reduce(node, index)
        total = "double" if result.is_floating_point() else "int64_t"
        return loops(index, result.shape, f"{total} total = {start}; {inner} {target} = total;")

    def product(self, node, index):
        a, b = node.args
        *batch, row, column = index
        left, right = [*batch, row, "k"], [*batch, "k", column][-b.ndim :]
        term = f"{self.element(a, left)} * {self.element(b, right)}"
        return "0", loops(["k"], a.shape[-1:], f"total += {term};")

    def reduce(self, node, index):
        a, dims = node.args
        kept = iter(index)
        whole = [f"k{dim}" if dim in dims else next(kept) for dim in range(a.ndim)]
        ends = ("-INFINITY", "INFINITY") if a.is_floating_point() else ("INT64_MIN", "INT64_MAX")
        start = {"sum": "0", "amax": ends[0], "amin": ends[1]}[node.op.name]
        step = REDUCTIONS[node.op.name].format(self.element(a, whole))
        return start, loops([f"k{d}" for d in dims], [a.shape[d] for d in dims], f"total = {step};")

    def source(self):
        dims = [f"const int64_t n_{name} = sizes[{i}];" for i, name in enumerate(self.trace.dims)]
        body = ["int error = 0;", *dims, *self.arena.declarations(), *filter(None, self.statements)]
        lines = "".join(f"  {line}\n" for line in [*body, "free(arena);", "return error;"])
        return f"{PRELUDE}int run(const int64_t* sizes, char** buffers) {{\n{lines}}}\n"


def build(source):
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        command = ["cc", "-O1", "-fwrapv", "-fno-strict-aliasing", "-shared", "-fPIC", "-xc", "-"]
        subprocess.run([*command, "-o", library.name, "-lm"], input=source, text=True, check=True)
        return ctypes.CDLL(library.name).run


class Compiled:
    """A callable like `trace.run`."""

    def __init__(self, trace):
        self.trace = trace.lower(accepts).simplify()
        self.generator = Generator(self.trace)
        self.source = self.generator.source()
        self.run = build(self.source)
        self.weights = [
            torch.frombuffer(self.trace.read_weight(name), dtype=torch.uint8)
            for name in trace.weights
        ]

    def __call__(self, *args):
        pairs = list(zip(tree_leaves(self.trace.arguments[0]), tree_leaves(args), strict=True))
        sizes = dict(self.find_sizes(pairs))

        def value(number):
            return number.evaluate(**sizes) if isinstance(number, tm.NumberProxy) else number

        # For each storage, a real tensor on it and how many bytes after its start that lies.
        homes = [
            (real, value(traced.storage_offset()) * traced.itemsize)
            for traced, real in pairs
            if isinstance(traced, tm.TensorProxy)
        ]
        results = self.generator.results.values()
        made = [torch.empty(value(t.storage_bytes), dtype=torch.uint8) for t in results]
        homes += [(buffer, 0) for buffer in (*self.weights, *made)]
        error = self.run(
            (ctypes.c_int64 * len(sizes))(*(sizes[name] for name in self.trace.dims)),
            (ctypes.c_void_p * len(homes))(*(real.data_ptr() - skip for real, skip in homes)),
        )
        if error:
            raise ERRORS[error]

        def output(traced):
            if not isinstance(traced, tm.TensorProxy):
                return value(traced)
            real, skip = homes[int(self.generator.starts[traced.value_id][len("buffers[") : -1])]
            offset = (
                real.storage_offset() - skip // traced.itemsize + value(traced.storage_offset())
            )
            layout = [*map(value, traced.shape)], [*map(value, traced.stride())]
            return real.view(getattr(torch, traced.dtype.name)).as_strided(*layout, offset)

        return tree_map(output, self.trace.outputs)

    @staticmethod
    def find_sizes(pairs):
        for traced, real in pairs:
            numbers = [(traced, real)]
            if isinstance(traced, tm.TensorProxy):
                layouts = ([t.storage_offset(), *t.stride(), *t.shape] for t in (traced, real))
                numbers = zip(*layouts, strict=True)
            yield from ((n.name, actual) for n, actual in numbers if isinstance(n, tm.Dim))


def main():
    from small_llama import Llama

    programs = []
    backend = tm.backend(lambda trace: programs.append(Compiled(trace)) or programs[-1])
    torch.manual_seed(0)
    model = Llama().eval()
    compiled = torch.compile(model, backend=backend, dynamic=True, fullgraph=True)
    with torch.no_grad():
        for shape in ((2, 5), (3, 17), (4, 4), (7, 33)):
            tokens = torch.randint(model.vocabulary, shape)
            torch.testing.assert_close(compiled(tokens), model(tokens), rtol=1e-4, atol=1e-4)
            print(f"{shape[0]} x {shape[1]} tokens: as eager")
    (program,) = programs
    kernels = sum(line.startswith("for") for line in program.generator.statements)
    print(f"One compilation: {len(program.trace.nodes)} prims in {kernels} kernels")
    slots = program.generator.arena.sizes
    print(f"The arena has {len(slots)} slots and {sum(slots)} bytes")


if __name__ == "__main__":
    main()
