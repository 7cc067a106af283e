"""Each op's gradient is eager's, on the op's OpInfo samples."""

import warnings

import pytest
import torch
from tests.sweeps.checks import has_data
from torch.utils import _pytree as pytree

import tensormeta as tm

INFOS = [
    info
    for info in tm.opinfo.all()
    if info.layer == "torch" and info.family != "nested" and tm.float64 in info.dtypes
]
TWINS = {f"nn.functional.{info.name.removeprefix('aten.')}" for info in INFOS}
MAX_SAMPLES = 4

# Where the gradients differ, and in which checks. None means all.
DIFFERENT = {
    # Eager's is not the derivative.
    "aten.embedding_dense_backward": (None, "eager's leaves out the scaling by frequency"),
    "cumprod": (("complex",), "eager's reads the imaginary parts that dtype= dropped"),
    "ldexp": (None, "for a negative integer exponent eager's is 0"),
    "polar": (None, "eager's has the wrong sign for a negative magnitude"),
    # The samples are not what a forward pass would have saved, and eager does not read them.
    "aten.nll_loss_backward": (None, "eager sums the weights again"),
    "aten.nll_loss2d_backward": (None, "eager sums the weights again"),
    # A result requires grad in one and not in the other.
    **dict.fromkeys(
        ("_foreach_add", "_foreach_div", "_foreach_mul"),
        (None, "in eager all results do if one operand does"),
    ),
    "aten.rrelu_with_noise_functional": (None, "the noise that is passed through does here"),
    "prelu": (("second",), "at 0 eager's two derivatives take different sides"),
    # Eager's choice at a kink or a tie is its kernel's own.
    **dict.fromkeys(("kthvalue", "quantile", "nanquantile"), (("kinks",), "no order of ties")),
}
# These raise UnsupportedError, in one check or in any.
REFUSED = {
    "as_strided_scatter": None,
    **dict.fromkeys(("aten.grid_sampler_2d_backward", "aten.grid_sampler_3d_backward"), None),
    **dict.fromkeys(
        ("grid_sampler", "grid_sampler_2d", "grid_sampler_3d", "nn.functional.grid_sample"),
        "second",
    ),
}
# Rounding their samples makes a matrix singular, or tests a second derivative at a kink.
SMOOTH = ("solvers", "factorizations", "spectra", "activation_backward", "loss_backward")


def tensors(tree):
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def is_inexact(t):
    return t.dtype in (torch.float64, torch.complex128)


class Call:
    """A sample, as a function of the tensors that can have a gradient."""

    def __init__(self, info, sample, change=lambda t: t):
        self.info, self.sample = info, sample
        self.leaves, self.tree = pytree.tree_flatten(sample.materialize())
        self.positions = [i for i, t in enumerate(self.leaves) if isinstance(t, torch.Tensor)]
        for i in self.positions:
            if is_inexact(self.leaves[i]):
                self.leaves[i] = change(self.leaves[i].detach())

    def inputs(self, count=None):
        """New tensors, of which the first `count` inexact ones require grad."""
        made = [t.detach().clone() for t in tensors(self.leaves)]
        for t in list(filter(is_inexact, made))[:count]:
            t.requires_grad_()
        return made

    def __call__(self, *given):
        leaves = list(self.leaves)
        for position, t in zip(self.positions, given, strict=True):
            leaves[position] = t.clone()  # The op may write to it.
        args, kwargs = pytree.tree_unflatten(leaves, self.tree)
        results = self.info.torch_reference(*args, **kwargs)
        results = args[0] if results is None else results
        return [t for t in tensors(results) if t.requires_grad]


def noise_like(results):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(t.shape, dtype=t.dtype, generator=generator) for t in results]


def gradients(results, inputs, cotangents, **options):
    wanted = [t for t in inputs if t.requires_grad]
    return torch.autograd.grad(results, wanted, cotangents, allow_unused=True, **options)


def eager_answer(call, differentiate):
    """How many inputs eager can differentiate for, and what it gives."""
    for count in (None, 1):
        try:
            state = torch.get_rng_state()
            answer = differentiate(call.inputs(count))
        except Exception:
            continue
        return (count, answer) if torch.equal(state, torch.get_rng_state()) else None
    return None


def assert_same(got, want, call):
    """Where eager has no finite answer, any will do. No gradient is as good as zeros."""
    for ours, theirs in zip(got, want, strict=True):
        if ours is None and theirs is None:
            continue
        ours = torch.zeros_like(theirs) if ours is None else ours
        theirs = torch.zeros_like(ours) if theirs is None else theirs
        finite = theirs.isfinite()
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), call.sample
        torch.testing.assert_close(
            ours[finite], theirs[finite], rtol=1e-5, atol=1e-6, msg=lambda m: f"{call.sample}: {m}"
        )


def calls(info, dtype, change=lambda t: t):
    if dtype not in info.dtypes:
        return []
    written = [s for s in info.sample_inputs(dtype) if s.variant == "written"]
    usable = [s for s in written if "out=" not in str(s) and has_data(s)]
    return [Call(info, s, change) for s in usable[:: len(usable) // MAX_SAMPLES + 1]]


def check_first_order(call, *, symbolic=False, lowered=True):
    def eager(inputs):
        results = call(*inputs)
        assert results
        cotangents = noise_like(results)
        return cotangents, gradients(results, inputs, cotangents)

    if (found := eager_answer(call, eager)) is None:
        return
    count, (cotangents, want) = found
    inputs = call.inputs(count)
    trace = tm.trace(call, *map(with_symbols if symbolic else lambda t: t, inputs))
    pair = trace.differentiate()
    if symbolic:
        known = set(map(str, trace.guards))
        assert not [g for g in pair.forward.guards if str(g) not in known], call.sample
    forward, backward = pair.forward, pair.backward
    if lowered:
        forward, backward = forward.lower("prims"), backward.lower("prims")
    with torch.no_grad():
        got, _ = backward.run(forward.run(*inputs)[1], cotangents)
    assert_same([g for g, t in zip(got, inputs, strict=True) if t.requires_grad], want, call)


def with_symbols(t):
    if not is_inexact(t):
        return t  # Its values may be read.
    shape = [tm.Dim(f"n{size}", example=size) if size > 1 else size for size in t.shape]
    return tm.TensorProxy(shape, t.dtype, requires_grad=t.requires_grad)


def check_second_order(call):
    def twice(inputs, cotangents, directions):
        first = gradients(call(*inputs), inputs, cotangents, create_graph=True)
        total = sum(
            (g * d).real.sum() for g, d in zip(first, directions, strict=True) if g is not None
        )
        total = total + sum((t * 0).real.sum() for t in cotangents)  # The rest may be constant.
        return gradients([total], [*inputs, *cotangents], None)

    def eager(inputs):
        cotangents = [t.requires_grad_() for t in noise_like(call(*inputs))]
        directions = noise_like([t for t in inputs if t.requires_grad])
        return cotangents, directions, twice(inputs, cotangents, directions)

    if (found := eager_answer(call, eager)) is None:
        return
    count, (cotangents, directions, want) = found
    arguments = call.inputs(count), cotangents, directions
    trace = tm.trace(twice, *arguments).lower("prims")
    with torch.no_grad():
        assert_same(trace.run(*arguments), want, call)


def coarse(t):
    """Few values, 0 among them, so that there are ties and kinks."""
    return t if t.is_complex() else (t / 2).round()


CHECKS = {
    "real": lambda info: map(check_first_order, calls(info, tm.float64)),
    "complex": lambda info: map(check_first_order, calls(info, tm.complex128)[::2]),
    "kinks": lambda info: map(check_first_order, calls(info, tm.float64, coarse)[::2]),
    "symbolic": lambda info: (
        check_first_order(call, symbolic=True, lowered=False)
        for call in calls(info, tm.float64)[::2]
    ),
    "second": lambda info: map(check_second_order, calls(info, tm.float64)[::2]),
}


def applies(info, check):
    checks, _reason = DIFFERENT.get(info.name, ((), ""))
    if checks is None or check in checks or (check == "kinks" and info.family in SMOOTH):
        return False
    # The other checks add nothing for an op that only repeats or respells another.
    is_repeat = info.family == "foreach" or info.name in TWINS
    return check == "real" or not is_repeat


@pytest.mark.parametrize(
    ("info", "check"),
    [
        pytest.param(info, check, id=f"{info.name}-{check}")
        for info in INFOS
        for check in CHECKS
        if applies(info, check)
    ],
)
def test_gradient_is_eagers(info, check):
    with warnings.catch_warnings(), tm.data_dependent_shapes():
        warnings.simplefilter("ignore")
        try:
            list(CHECKS[check](info))
        except tm.UnsupportedError:
            if REFUSED.get(info.name, "") not in (None, check):
                raise


def test_sampling_on_a_fixed_grid_has_a_second_derivative():
    grid = torch.rand(1, 2, 3, 2, dtype=torch.float64)

    def twice(x):
        y = torch.nn.functional.grid_sample(x, grid, align_corners=False)
        (first,) = torch.autograd.grad(y.square().sum(), x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), x)

    x = torch.randn(1, 2, 4, 4, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(tm.trace(twice, x).lower("prims").run(x), twice(x))


@pytest.mark.parametrize(
    ("function", "bytes_for_each"),
    [(lambda x: torch.nn.functional.dropout(x), 1), (lambda x: torch.rms_norm(x, [8]), 0.5)],
    ids=["a mask of bool", "one float for each row"],
)
def test_cudas_kernels_save_little(function, bytes_for_each):
    x = tm.TensorProxy((4, 8), device="cuda", requires_grad=True)
    assert tm.trace(function, x).differentiate().saved_bytes == 32 * bytes_for_each


@pytest.mark.parametrize("scale", [1.1, 2.1])
def test_nearest_upsampling_by_a_scale_that_keeps_or_doubles_the_size(scale):
    info = tm.opinfo.get("nn.functional.interpolate")
    (sample,) = info.parse(f"[2,3,5], scale_factor={scale}", "float64")
    check_first_order(Call(info, sample))
