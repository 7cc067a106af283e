"""Executors with one fault each, of kinds that backends have shipped with.

Each stands in for one op, takes that op's arguments, and is swept in one dtype. `eager` is the op
itself. A fault shows in values or their distribution, and in nothing else.
"""

import dataclasses
import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_map_only


@dataclasses.dataclass(frozen=True)
class Mutant:
    name: str
    op: str
    dtype: str
    compute: Callable

    def __call__(self, info, args, kwargs):
        """Eager's results, with its layouts and errors, filled with the mutant's values."""
        eager = info.torch_reference
        right = eager(*args, **kwargs)
        try:
            with torch.no_grad():
                own = self.compute(eager, *args, **kwargs)
                pairs = zip(
                    *((x if isinstance(x, tuple) else (x,)) for x in (right, own)), strict=True
                )
                filled = [torch.empty_like(a).copy_(b.reshape(a.shape)) for a, b in pairs]
        except (TypeError, RuntimeError, IndexError, AttributeError):
            return NotImplemented  # A call that it was not written for.
        return tuple(filled) if isinstance(right, tuple) else filled[0]


FAULTY = []


def fault(name, op, dtype, compute):
    FAULTY.append(Mutant(name, op, dtype, compute))


def each(tree, change):
    return tree_map_only(torch.Tensor, change, tree)


def on_inputs(change):
    return lambda eager, *args, **kwargs: eager(*each(args, change), **kwargs)


def on_results(change):
    return lambda eager, *args, **kwargs: each(eager(*args, **kwargs), change)


def on_flat_result(change):
    def compute(eager, *args, **kwargs):
        flat = eager(*args, **kwargs).flatten().clone()
        change(flat)
        return flat

    return compute


def through(wide, narrow):
    return on_inputs(lambda t: t.to(narrow).to(wide) if t.dtype == wide else t)


def chopped(t, bits):
    """Without the low bits of a float32."""
    return (t.contiguous().view(torch.int32) >> bits << bits).view(torch.float32)


def in_blocks(x, dim, size):
    """Without the elements after the last whole block, if there is one."""
    length = x.shape[dim]
    return x.narrow(dim, 0, length // size * size) if length > size else x


def running_sum(x, dim):
    """The partial sums, each rounded to the dtype."""
    total, totals = torch.zeros_like(x.select(dim, 0)), []
    for part in x.unbind(dim):
        totals.append(total := total + part)
    return torch.stack(totals, dim)


def without_nan(value):
    return on_inputs(lambda t: torch.where(t != t, value, t) if t.is_floating_point() else t)


# Narrow storage and narrow arithmetic.
fault("int64 in int32", "add", "int64", through(torch.int64, torch.int32))
fault("int64 in float64", "clone", "int64", through(torch.int64, torch.float64))
fault("int32 product in float32", "mul", "int32", lambda _, a, b: (a.float() * b).long().int())
fault(
    "integer division in float64", "floor_divide", "int64", lambda _, a, b: (a.double() / b).floor()
)
fault("int16 sum in int16", "sum", "int16", lambda eager, x, dim: eager(x, dim, dtype=torch.int16))
fault("uint8 compared as int8", "lt", "uint8", on_inputs(lambda t: t.to(torch.int8)))
fault("int8 saturates", "sub", "int8", lambda _, a, b: (a.int() - b).clamp(-128, 127))
fault("float64 in float32", "exp", "float64", through(torch.float64, torch.float32))
fault("complex128 in complex64", "mul", "complex128", through(torch.complex128, torch.complex64))
fault("bfloat16 in float16", "neg", "bfloat16", through(torch.bfloat16, torch.float16))
fault("float16 in bfloat16", "cat", "float16", through(torch.float16, torch.bfloat16))
fault("TF32 products", "mm", "float32", on_inputs(lambda t: chopped(t, 13)))
fault("TF32 convolution", "conv2d", "float32", on_inputs(lambda t: chopped(t, 13)))
fault("float32 constant", "rad2deg", "float64", lambda _, x: x * float(torch.tensor(180 / math.pi)))
fault("float32 twiddles", "fft.fft", "complex128", through(torch.complex128, torch.complex64))
fault("conversion truncates", "Tensor.bfloat16", "float32", on_inputs(lambda t: chopped(t, 16)))
fault("conversion saturates", "Tensor.half", "float32", lambda _, x: x.clamp(-65504, 65504))
fault(
    "conversion rounds halves up",
    "Tensor.bfloat16",
    "float32",
    lambda _, x: chopped((x.contiguous().view(torch.int32) + 0x8000).view(torch.float32), 16),
)
fault(
    "subnormals flushed",
    "Tensor.double",
    "float32",
    lambda _, x: torch.where(x.abs() < 2.0**-126, x * 0, x),
)
fault(
    "scalar rounded to bfloat16",
    "threshold",
    "bfloat16",
    lambda _, x, limit, value: torch.where(x <= limit, value, x),
)

# Accumulation.
fault("sum in bfloat16", "sum", "bfloat16", lambda _, x, dim: running_sum(x, dim).select(dim, -1))
fault("scan in float16", "cumsum", "float16", lambda _, x, dim: running_sum(x, dim))
fault("dot in bfloat16", "dot", "bfloat16", lambda _, a, b: running_sum(a * b, 0)[-1])
fault("mean sums in float16", "mean", "float16", lambda _, x, dim: x.sum(dim) / x.shape[dim])
fault(
    "variance in one pass",
    "var",
    "float32",
    lambda _, x, dim: ((x * x).sum(dim) - x.sum(dim) ** 2 / x.shape[dim]) / (x.shape[dim] - 1),
)
fault(
    "squares in float16",
    "rms_norm",
    "float16",
    lambda _, x, shape: (
        x * (x * x).mean(-1, True).add(2.0**-23).rsqrt() if len(shape) == 1 else None
    ),
)
fault(
    "norm squares in float16",
    "linalg.vector_norm",
    "float16",
    lambda _, x, dim: (x * x).sum(dim).sqrt(),
)

# Formulas that overflow or cancel.
fault("log1p by log", "log1p", "float32", lambda _, x: (1 + x).log())
fault("expm1 by exp", "expm1", "float32", lambda _, x: x.exp() - 1)
fault("tanh by exp", "tanh", "float32", lambda _, x: ((2 * x).exp() - 1) / ((2 * x).exp() + 1))
fault("sinh by exp", "sinh", "float64", lambda _, x: (x.exp() - (-x).exp()) / 2)
fault(
    "sigmoid by exp",
    "sigmoid",
    "float32",
    lambda _, x: torch.where(x.isinf(), x > 0, x.exp() / (1 + x.exp())),
)
fault("softplus by exp", "nn.functional.softplus", "float32", lambda _, x: x.exp().log1p())
fault(
    "asinh by log", "asinh", "float32", lambda _, x: x.sign() * (x.abs() + (x * x + 1).sqrt()).log()
)
fault("hypot by squares", "hypot", "float32", lambda _, a, b: (a * a + b * b).sqrt())
fault("logaddexp by exp", "logaddexp", "float32", lambda _, a, b: (a.exp() + b.exp()).log())
fault(
    "softmax without its maximum",
    "softmax",
    "float32",
    lambda _, x, dim: x.exp() / x.exp().sum(dim, True),
)
fault("log_softmax by log", "log_softmax", "float32", lambda _, x, dim: x.softmax(dim).log())
fault(
    "fmod by division",
    "fmod",
    "float32",
    lambda _, a, b: torch.where(b.isinf(), a.fmod(b), a - b * (a / b).trunc()),
)
fault(
    "sine reduces in float32",
    "sin",
    "float32",
    lambda _, x: (x - 2 * math.pi * (x / (2 * math.pi)).round()).sin(),
)
fault("gelu by tanh", "nn.functional.gelu", "float32", lambda _, x: F.gelu(x, approximate="tanh"))
fault(
    "epsilon outside the root",
    "layer_norm",
    "float32",
    lambda _, x, shape, w, b: (
        (x - x.mean(-1, True)) / (x.std(-1, correction=0, keepdim=True) + 1e-5) * w + b
    ),
)

# NaN, infinities and zeros.
fault("maximum drops NaN", "maximum", "float32", lambda _, a, b: torch.fmax(a, b))
fault("relu drops NaN", "relu", "float16", without_nan(0))
fault("clamp drops NaN", "clamp", "float32", without_nan(-math.inf))
fault("amax drops NaN", "prims.amax", "float32", without_nan(-math.inf))
fault("argmax skips NaN", "prims.argmax", "float32", without_nan(-math.inf))
fault("pooling drops NaN", "max_pool2d", "float32", without_nan(-math.inf))
fault(
    "NaN sorts first",
    "sort",
    "float32",
    lambda eager, x, *args, **kwargs: (
        (x.gather(-1, i := without_nan(-math.inf)(eager, x, **kwargs)[1]), i)
        if not args and "dim" not in kwargs
        else None
    ),
)
fault("ge by not lt", "ge", "float32", lambda _, a, b: ~(a < b))
fault("where by multiplying", "prims.where", "float32", lambda _, c, a, b: c * a + ~c * b)
fault(
    "products skip zeros",
    "prims.matmul",
    "float32",
    lambda _, a, b: torch.where(a[..., None] == 0, 0, a[..., None] * b[..., None, :, :]).sum(-2),
)
fault("neg by subtracting", "neg", "float32", lambda _, x: 0 - x)
fault("ceil loses its zero's sign", "ceil", "float32", on_results(lambda t: t + 0.0))
fault(
    "copysign by comparing",
    "copysign",
    "float32",
    lambda _, a, b: torch.where(b < 0, -a.abs(), a.abs()),
)
fault("atan2 ignores a zero's sign", "prims.atan2", "float32", on_inputs(lambda t: t + 0.0))

# Rounding and ties.
fault(
    "halves round away from zero",
    "round",
    "float32",
    lambda _, x: (x.abs().double() + 0.5).floor().copysign(x),
)
fault(
    "floor through int32",
    "floor",
    "float32",
    lambda _, x: torch.where(x.isfinite() & (x != 0), x.floor().clamp(-(2**31), 2**31), x),
)
fault("remainder has the dividend's sign", "remainder", "int32", lambda _, a, b: torch.fmod(a, b))
fault(
    "logical right shift", "bitwise_right_shift", "int8", lambda _, a, b: a.view(torch.uint8) >> b
)
fault(
    "argmax takes the last",
    "argmax",
    "float32",
    lambda _, x, dim: x.shape[dim] - 1 - x.flip(dim).argmax(dim),
)
fault(
    "stable sort is not",
    "prims.sort",
    "float32",
    lambda _, x, dim, down: (
        (s := x.flip(dim).sort(dim=dim, descending=down, stable=True))[0],
        x.shape[dim] - 1 - s[1],
    ),
)
fault(
    "topk repeats an index",
    "prims.topk",
    "float32",
    lambda eager, x, k, dim, *rest: (
        (v := eager(x, k, dim, *rest)[0]),
        (x.movedim(dim, -1)[..., None, :] == v.movedim(dim, -1)[..., None])
        .byte()
        .argmax(-1)
        .movedim(-1, dim),
    ),
)
fault(
    "searches from the other side",
    "bucketize",
    "float32",
    lambda eager, x, edges, right=False: eager(x, edges, right=not right),
)
fault(
    "singular vectors flipped alone",
    "linalg.svd",
    "float32",
    lambda eager, *args: (-(r := eager(*args))[0], r[1], r[2]),
)

# Blocks, tails and indices.
fault("stops after a block", "add", "float32", on_flat_result(lambda flat: flat[1024:].zero_()))
fault(
    "no tail after whole vectors",
    "exp",
    "float32",
    on_flat_result(lambda flat: flat[max(len(flat) // 256 * 256, 256) :].zero_()),
)
fault("a sum drops its tail", "sum", "float32", lambda _, x, dim: in_blocks(x, dim, 128).sum(dim))
fault(
    "a product drops its tail",
    "mm",
    "float32",
    lambda _, a, b: in_blocks(a, 1, 32) @ in_blocks(b, 0, 32),
)
fault(
    "a scan forgets its carry",
    "cumsum",
    "int64",
    lambda _, x, dim: torch.cat([part.cumsum(dim) for part in x.split(2048, dim)], dim),
)
fault(
    "softmax by blocks",
    "softmax",
    "bfloat16",
    lambda _, x, dim: torch.cat([part.softmax(dim) for part in x.split(1024, dim)], dim),
)
fault(
    "a sort does not merge",
    "msort",
    "float32",
    lambda _, x: torch.cat([part.msort() for part in x.split(512)]),
)
fault("an index in one byte", "argmin", "float32", on_results(lambda t: t % 256))
fault(
    "indices in float16",
    "index_select",
    "float32",
    lambda eager, x, dim, i: eager(x, dim, i.half().long().clamp(max=x.shape[dim] - 1)),
)
fault(
    "positions in bfloat16",
    "triu",
    "float32",
    lambda _, x, k=0: x.where(
        torch.arange(x.shape[-1]).bfloat16() - torch.arange(x.shape[-2])[:, None] >= k, 0
    ),
)
fault(
    "colliding updates are lost",
    "index_add",
    "float32",
    lambda _, x, dim, i, source: x.index_copy(dim, i, x.index_select(dim, i) + source),
)

# Random numbers.
fault("constant", "rand", "float32", on_results(lambda t: torch.full_like(t, 0.5)))
fault(
    "uniform for normal",
    "randn",
    "float32",
    on_results(lambda t: (torch.rand_like(t) - 0.5) * 12**0.5),
)
fault(
    "the same at each call",
    "rand",
    "float32",
    on_results(lambda t: torch.rand(t.shape, generator=torch.Generator().manual_seed(1))),
)
fault(
    "the same in each block",
    "rand_like",
    "float32",
    on_results(lambda t: t.flatten()[torch.arange(t.numel()) % 1024]),
)
fault(
    "the same in each pair",
    "randn_like",
    "float32",
    on_results(lambda t: t.flatten()[torch.arange(t.numel()) // 2]),
)
fault(
    "the upper bound is drawn",
    "randint",
    "int64",
    lambda eager, *args, **kwargs: eager(*args[:-2], args[-2] + 1, args[-1], **kwargs),
)
fault(
    "dropout does not rescale",
    "dropout",
    "float32",
    lambda eager, x, p, train: x * (eager(x, p, train) != 0),
)
fault(
    "one probability for all", "bernoulli", "float32", lambda eager, p: eager(p.mean().expand_as(p))
)
fault(
    "a rotation for a permutation",
    "randperm",
    "int64",
    on_results(lambda t: torch.arange(len(t)).roll(int(t[0]))),
)


# Executors that differ from eager and are right.
VALID = []


def valid(name, op, dtypes, compute):
    VALID.extend(Mutant(name, op, dtype, compute) for dtype in dtypes.split())


def wide(t):
    return t.float() if t.dtype in (torch.float16, torch.bfloat16) else t


def in_double(eager, *args, **kwargs):
    return on_inputs(lambda t: t.double() if t.is_floating_point() else t)(eager, *args, **kwargs)


def last_of_ties(_, x, k, dim=-1, largest=True, sorted=True):
    values, indices = x.flip(dim).sort(dim=dim, descending=largest, stable=True)
    values, indices = values.narrow(dim, 0, k), x.shape[dim] - 1 - indices.narrow(dim, 0, k)
    return (values, indices) if sorted else (values.flip(dim), indices.flip(dim))


def by_halves(_, a, b):
    cut = a.shape[1] // 2
    a, b = wide(a), wide(b)
    return a[:, cut:] @ b[cut:] + a[:, :cut] @ b[:cut]


def box_muller(t):
    radius = (-2 * (1 - torch.rand(t.shape, dtype=torch.float64)).log()).sqrt()
    return radius * (2 * math.pi * torch.rand(t.shape)).cos()


FLOATS = "float32 float64 bfloat16 float16"
valid(
    "sums one by one, backwards",
    "sum",
    FLOATS,
    lambda _, x, dim: running_sum(wide(x).flip(dim), dim).select(dim, -1),
)
valid("scans one by one", "cumsum", "float32 bfloat16", lambda _, x, dim: running_sum(wide(x), dim))
valid("splits the inner dimension", "mm", FLOATS, by_halves)
valid(
    "softmax by logsumexp",
    "softmax",
    FLOATS,
    lambda _, x, dim: ((s := wide(x) - wide(x).amax(dim, True)) - s.logsumexp(dim, True)).exp(),
)
valid(
    "multiplies by the reciprocal",
    "mean",
    FLOATS,
    lambda _, x, dim: wide(x).sum(dim) * (1 / torch.tensor(x.shape[dim], dtype=torch.float64)),
)
valid("sigmoid by exp", "sigmoid", FLOATS, lambda _, x: 1 / (1 + (-wide(x)).exp()))
for op in ("layer_norm", "conv1d", "var", "logsumexp", "nn.functional.mse_loss", "tanh"):
    valid("computes in float64", op, "float32 bfloat16", in_double)
valid("takes the last of ties", "topk", "float32 int8", last_of_ties)
valid(
    "sorts unstably",
    "sort",
    "float32 uint8",
    lambda eager, x, dim=-1, descending=False: last_of_ties(
        eager, x, x.shape[dim], dim, descending
    ),
)
valid(
    "other signs",
    "linalg.svd",
    "float32 complex64",
    lambda eager, *args: (-(r := eager(*args))[0], r[1], -r[2]),
)
valid("other signs", "linalg.eigh", "float64", lambda eager, *args: ((r := eager(*args))[0], -r[1]))
valid("other signs", "linalg.qr", "float32", on_results(torch.neg))
valid("another order", "linalg.eig", "float32", on_results(lambda t: t.flip(-1)))
valid("Box and Muller", "randn", "float32 bfloat16", on_results(box_muller))
valid("sorts random keys", "randperm", "int64", on_results(lambda t: torch.rand(t.shape).argsort()))
