"""Seeded random modules with state, in many dtypes and at extreme values."""

import math
import random

import torch
import torch.nn.functional as F

from reliability.programs import COMPUTATIONS, SIZES, VIEWS, WRITES, make_inputs, store

FLOATS = (torch.float32, torch.float32, torch.float64, torch.float16, torch.bfloat16)
DTYPES = (*FLOATS, torch.int64, torch.int32, torch.int8, torch.uint8, torch.bool)
# {s} is a number that few dtypes hold exactly.
NUMBERS = ("0.3", "-1e-7", "7e4", "1e30", "300", "-129", "2**40 + 1", "True", "math.inf")
EXTREMES = (
    "{a} + {s}",
    "{s} - {a}",
    "{a} * {s}",
    "{a} / {s}",
    "{a} / {b}",
    "{a} == {s}",
    "{a} <= {s}",
    "{a} // 3",
    "{a} % -3",
    "{a}.abs()",
    "{a}.sign()",
    "{a}.relu()",
    "{a}.floor()",
    "{a}.round()",
    "{a}.square()",
    "{a}.isfinite()",
    "{a}.nan_to_num()",
    "{a}.clamp(max={s})",
    "{a}.clamp(min={b})",
    "{a}.argmax({d})",
    "{a}.min({d}).indices",
    "{a}.cummax({d}).values",
    "{a}.any({d})",
    "{a}.count_nonzero({d})",
    "{a}.bfloat16()",
    "{a}.half()",
    "{a}.logical_xor({b})",
    "torch.fmin({a}, {b})",
    "torch.copysign({a}, {b})",
    "torch.where({b} > 0, {a}, {s})",
    "torch.full_like({a}, {s})",
    "F.threshold({a}, {s}, {i})",
    "F.hardtanh({a}, 0, 0.3)",
)
# {n} is the name of a buffer or of a plain attribute.
STATE = (
    "m.{n}",
    "m.inner.{n}",
    "assign(m, '{n}', {a}.clone())",
    "assign(m, '{n}', m.{n} + 1)",
    "assign(m.inner, '{n}', m.{n})",
    "assign(m.inner, '{n}', m.inner.{n}.flip(0))",
    "m.{n}.add_({i})",
    "m.inner.{n}[..., :1].zero_()",
    "store(m.table, '{n}', m.table['{n}'] * {a}.any())['{n}']",
    "{a} * m.scale",
    "{a} * m.weight",
    "-{a} if m.training else {a}",
    "m.norm(m.weight.expand(2, -1).cumsum(0))",
)
NAMES = ("total", "cache")
# What a caller may do between two calls.
CHANGES = (
    "None",
    "None",
    "m.eval()",
    "assign(m, 'scale', 3)",
    "m.weight.data.mul_(2)",
    "m.inner.total.zero_()",
    "assign(m, 'cache', m.cache.clone().zero_())",
    "m.load_state_dict({k: x.clone() for k, x in m.state_dict().items()}, assign=True)",
)
# Of a float beyond its range, an integer is whatever the processor makes it.
CONVERSIONS = ("{a}.to({b}.dtype)", "{a}.copy_({b}.clone())", "store({a}, (..., slice")


def assign(owner, name, value):
    setattr(owner, name, value)
    return value


def with_extremes(tensor, choose):
    if tensor.is_floating_point():
        limits = torch.finfo(tensor.dtype)
        values = (math.inf, -math.inf, math.nan, -0.0, 0.3, limits.max, limits.tiny, -1e4)
    else:
        limits = torch.iinfo(torch.uint8 if tensor.dtype == torch.bool else tensor.dtype)
        values = (limits.max, limits.min, limits.max // 3)
    for _ in range(choose.choice((0, 1, 3))):
        tensor[tuple(map(choose.randrange, tensor.shape))] = choose.choice(values)
    return tensor


def evaluate(step, module, values=()):
    names = {"torch": torch, "F": F, "math": math, "store": store, "assign": assign}
    return eval(step, {**names, "m": module, "v": values})


class Model(torch.nn.Module):
    def __init__(self, steps, tensors):
        super().__init__()
        self.steps = tuple(steps)
        self.scale = 2
        self.weight = torch.nn.Parameter(torch.arange(3.0), requires_grad=False)
        self.norm = torch.nn.BatchNorm1d(3, affine=False)
        self.inner = torch.nn.Module()
        for owner in (self, self.inner):
            owner.register_buffer("total", tensors.pop())
            owner.cache = tensors.pop()
        self.table = {name: tensors.pop() for name in NAMES}

    def forward(self, *inputs):
        values = list(inputs)
        for step in self.steps:
            values.append(evaluate(step, self, values))
        return values

    def state(self):
        return [dict(self.state_dict()), self.cache, self.inner.cache, self.table]


class Recipe:
    """Makes equal modules, and equal inputs for each of their calls."""

    def __init__(self, seed, length=8):
        choose = random.Random(seed)
        self.seed = seed
        self.shapes = [choose.choices(SIZES, k=choose.randint(i > 1, 2)) for i in range(8)]
        self.dtypes = choose.choices(DTYPES, k=8)
        self.changes = choose.choices(CHANGES, k=2)
        self.steps = []
        module, values = self.module(), self.inputs(0)
        while len(self.steps) < length:
            a, b = (max(choose.randrange(len(values)) for _ in range(n)) for n in (2, 1))
            # Some writes to expanded tensors are deprecated, and refused.
            writes = () if 0 in values[a].stride() else (WRITES,)
            form = choose.choice(choose.choice((VIEWS, COMPUTATIONS, EXTREMES, STATE, *writes)))
            if form.startswith(CONVERSIONS):
                source, target = (a, b) if ".to(" in form else (b, a)
                if values[source].is_floating_point() > values[target].is_floating_point():
                    continue
            rank = max(values[a].ndim, 1)
            d, e = (choose.randrange(-rank, rank) for _ in range(2))
            step = form.format(
                a=f"v[{a}]",
                b=f"v[{b}]",
                d=d,
                e=e,
                i=choose.randint(-2, 2),
                s=f"({choose.choice(NUMBERS)})",
                n=choose.choice(NAMES),
            )
            try:
                values.append(evaluate(step, module, values))
            except Exception:
                continue
            self.steps.append(step)

    def tensors(self, part, salt):
        made = make_inputs(self.shapes[part], self.dtypes[part], self.seed, odd_layouts=True)
        choose = random.Random(f"{self.seed} {salt}")
        return [with_extremes(tensor, choose) for tensor in made]

    def module(self):
        return Model(self.steps, self.tensors(slice(2, None), "state"))

    def inputs(self, call):
        return self.tensors(slice(2), call)

    def __str__(self):
        steps = (f"v[{i}] = {step}" for i, step in enumerate(self.steps, 2))
        inputs = (f"v[{i}]: {a.dtype} {tuple(a.shape)}" for i, a in enumerate(self.inputs(0)))
        return "\n".join([f"seed {self.seed}", *inputs, *steps, f"between calls: {self.changes}"])
