"""Seeded random programs of views, writes through views, broadcasting and mixed dtypes."""

import random

import torch

DTYPES = (torch.float32, torch.float32, torch.float64, torch.int64, torch.int16, torch.bool)
SIZES = (2, 3, 4)
# {a} and {b} are tensors, {d} and {e} dimensions of {a}, and {i} a small integer.
VIEWS = (
    "{a}.transpose({d}, {e})",
    "{a}.movedim({d}, {e})",
    "{a}.unsqueeze({d})",
    "{a}.squeeze({d})",
    "{a}.select({d}, {i})",
    "{a}[{i}:]",
    "{a}[..., :{i}]",
    "{a}[..., ::2]",
    "{a}[None, ..., {i}]",
    "{a}.narrow({d}, 1, 1)",
    "{a}.flatten()",
    "{a}.flatten({d})",
    "{a}.reshape({a}.shape[{d}], -1)",
    "{a}.view(-1)",
    "{a}.contiguous()",
    "{a}.expand(2, *{a}.shape)",
    "{a}.expand_as({b})",
    "{a}.diagonal({i}, {d}, {e})",
    "{a}.unbind({d})[-1]",
    "{a}.chunk(2, {d})[-1]",
    "{a}.to({b}.dtype)",
    "{a}.detach()",
)
COMPUTATIONS = (
    "{a} + {b}",
    "{a} * {b}",
    "{a} - {i}",
    "{a} / 2",
    "{a} > {b}",
    "-{a}",
    "torch.maximum({a}, {b})",
    "torch.where({a} > 0, {a}, {b})",
    "{a}.masked_fill({b} > 0, {i})",
    "{a}.clamp(-1, 2)",
    "{a}.sum({d})",
    "{a}.amax({d}, keepdim=True)",
    "{a}.cumsum({d})",
    "{a}.sort(dim={d}, stable=True).values",
    "{a}.clone()",
    "{a}.flip({d})",
    "{a}.roll({i}, {d})",
    "{a}.repeat(2, *[1] * {a}.ndim)",
    "{a}.tril()",
    "{a} @ {a}.mT",
    "torch.cat([{a}, {b}], {d})",
    "torch.stack([{a}, {a}], {d})",
    "torch.nn.functional.pad({a}, (1, {i}))",
    "torch.zeros_like({a})",
    "{a}[torch.tensor([0, {i}])]",
    "{a}[..., torch.arange({a}.shape[-1]) // 2]",
    "{a} + torch.arange({a}.shape[-1])",
    "{a} * {a}.shape[{d}]",
)
# Operands are cloned, since eager's result is unspecified where they overlap the target.
WRITES = (
    "{a}.add_({i})",
    "{a}.mul_({b}.clone())",
    "{a}.copy_({b}.clone())",
    "{a}.zero_()",
    "{a}.neg_()",
    "{a}.masked_fill_({b} > 0, {i})",
    "store({a}, {i}, 5)",
    "store({a}, {a} > 0, {i})",
    "store({a}, (..., slice(1, None)), {b}.clone())",
    "store({a}, torch.tensor([{i}]), 7)",
    "torch.add({a}.clone(), 1, out={a})",
    "{a}.clone().unsqueeze_({d})",
)


def store(target, key, value):
    target[key] = value
    return target


def make_inputs(shapes, dtypes, seed, odd_layouts):
    """The same seed gives equal tensors on new storage."""
    choose = random.Random(seed)
    generator = torch.Generator().manual_seed(seed)
    inputs = []
    for shape, dtype in zip(shapes, dtypes, strict=True):
        order = list(range(len(shape)))
        margin = 0
        if odd_layouts:
            choose.shuffle(order)
            margin = choose.choice((0, 0, 1))
        stored = torch.randint(-3, 4, [shape[d] + margin for d in order], generator=generator)
        inner = stored.to(dtype)[(..., *[slice(margin, None)] * len(shape))]
        inputs.append(inner.permute([order.index(d) for d in range(len(shape))]))
    return inputs


class Program:
    """Steps that eager accepts on the inputs that `inputs()` gives, and some that it rejects."""

    def __init__(self, seed, length=10):
        choose = random.Random(seed)
        self.seed = seed
        self.shapes = [choose.choices(SIZES, k=choose.randint(0, 3)) for _ in range(3)]
        self.dtypes = choose.choices(DTYPES, k=3)
        self.steps = []
        # Each is how many steps come before it, the step, and the error's type.
        self.rejected = []
        while len(self.steps) < length:
            values = self(*self.inputs())
            a, b = (max(choose.randrange(len(values)) for _ in range(n)) for n in (2, 1))
            rank = max(values[a].ndim, 1)
            # Some writes to expanded tensors are deprecated, and refused.
            writes = () if 0 in values[a].stride() else (WRITES,)
            step = choose.choice(choose.choice((VIEWS, VIEWS, COMPUTATIONS, *writes))).format(
                a=f"v[{a}]",
                b=f"v[{b}]",
                d=choose.randrange(-rank, rank),
                e=choose.randrange(-rank, rank),
                i=choose.randint(-2, 2),
            )
            try:
                self.evaluate(step, values)
            except Exception as error:
                self.rejected.append((len(self.steps), step, type(error)))
            else:
                self.steps.append(step)

    def inputs(self, sizes=None, layout_seed=None):
        shapes = [[(sizes or {}).get(n, n) for n in shape] for shape in self.shapes]
        seed = self.seed if layout_seed is None else layout_seed
        return make_inputs(shapes, self.dtypes, seed, odd_layouts=sizes is None)

    @staticmethod
    def evaluate(step, values):
        return eval(step, {"torch": torch, "store": store, "v": values})

    def __call__(self, *inputs, steps=None):
        values = list(inputs)
        for step in self.steps if steps is None else steps:
            values.append(self.evaluate(step, values))
        return values

    def __str__(self):
        inputs = (
            f"v[{i}]: {a.dtype} {tuple(a.shape)} by {a.stride()}"
            for i, a in enumerate(self.inputs())
        )
        steps = (f"v[{i}] = {step}" for i, step in enumerate(self.steps, len(self.shapes)))
        return "\n".join([f"seed {self.seed}", *inputs, *steps])
