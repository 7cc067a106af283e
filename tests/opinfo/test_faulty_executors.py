"""A sweep catches each of these deliberate faults, and its reproducer shows the fault alone."""

import pytest
import torch
from torch.utils._pytree import tree_map_only

from tensormeta import opinfo


def sound(info, args, kwargs):
    return info.torch_reference(*args, **kwargs)


def doubles_offsets(info, args, kwargs):
    out = sound(info, args, kwargs)
    storage = out.new_empty(0).set_(out.untyped_storage()).repeat(2)
    return (
        storage.as_strided(out.shape, out.stride(), 2 * out.storage_offset())
        if out.numel()
        else out
    )


def ignores_strides(info, args, kwargs):
    def as_if_contiguous(t):
        if t.is_contiguous() or 0 in t.stride():
            return t
        return t.as_strided(t.shape, t.contiguous().stride())

    return sound(info, tree_map_only(torch.Tensor, as_if_contiguous, args), kwargs)


def promotes_to_the_left(info, args, kwargs):
    out = sound(info, args, kwargs)
    return out.to(args[0].dtype) if isinstance(args[0], torch.Tensor) else out


def wraps_dims_off_by_one(info, args, kwargs):
    dim = kwargs.get("dim")
    if isinstance(dim, int) and -args[0].ndim < dim < 0:
        kwargs = {**kwargs, "dim": dim - 1}
    return sound(info, args, kwargs)


def copies_views(info, args, kwargs):
    return sound(info, args, kwargs).clone()


def mishandles_empty_inputs(info, args, kwargs):
    out = sound(info, args, kwargs)
    return out if args[0].numel() else torch.ones_like(out)


def skips_validation(info, args, kwargs):
    try:
        return sound(info, args, kwargs)
    except IndexError:
        return args[0]


def overwrites_its_input(info, args, kwargs):
    out = sound(info, args, kwargs)
    if args[0].is_contiguous():
        args[0].detach().zero_()
    return out


def writes_between_elements(info, args, kwargs):
    out = sound(info, args, kwargs)
    if args[0].numel() and args[0].storage_offset():
        args[0].detach().as_strided((1,), (1,), 0).fill_(99)
    return out


def returns_contiguous_results(info, args, kwargs):
    return sound(info, args, kwargs).contiguous()


def computes_in_half(info, args, kwargs):
    return sound(info, args, kwargs).bfloat16().float()


def flushes_nan(info, args, kwargs):
    return sound(info, args, kwargs).nan_to_num(0, float("inf"), -float("inf"))


def raises_one_type(info, args, kwargs):
    try:
        return sound(info, args, kwargs)
    except IndexError as error:
        raise RuntimeError(error) from None


def rejects_scalars(info, args, kwargs):
    assert args[0].ndim, "no kernel for rank 0"
    return sound(info, args, kwargs)


FAULTS = [
    (doubles_offsets, "getitem", "values"),
    (ignores_strides, "exp", "values"),
    (promotes_to_the_left, "add", "dtype"),
    (wraps_dims_off_by_one, "sum", "shape"),
    (copies_views, "transpose", "aliasing"),
    (mishandles_empty_inputs, "sum", "values"),
    (skips_validation, "sum", "accepted"),
    (overwrites_its_input, "exp", "mutation"),
    (writes_between_elements, "exp", "mutation"),
    (returns_contiguous_results, "exp", "strides"),
    (computes_in_half, "exp", "values"),
    (flushes_nan, "exp", "values"),
    (raises_one_type, "sum", "error-type"),
    (rejects_scalars, "exp", "raised"),
]


@pytest.mark.parametrize(
    ("executor", "op", "check"), FAULTS, ids=[row[0].__name__ for row in FAULTS]
)
def test_the_fault_is_caught(executor, op, check):
    report = opinfo.sweep(executor, [op], ["float32"])
    (failure,) = [failure for failure in report.failures if failure.check == check]
    exec(failure.reproducer, {"executor": sound})
    with pytest.raises(AssertionError, match=check):
        exec(failure.reproducer, {"executor": executor})


def test_a_sound_executor_passes():
    report = opinfo.sweep(
        sound, sorted({op for _, op, _ in FAULTS}), ["float32", "int8"], forms=True
    )
    assert report.total > 500
    assert report.failures == []


def test_a_failure_is_shrunk():
    whole, shrunk = (
        opinfo.sweep(ignores_strides, "exp", "float32", shrink=shrink).failures[0]
        for shrink in (False, True)
    )
    assert whole.call == "float32[4,5]{order(1,0)}"
    assert shrunk.call == "float32[2,2]{order(1,0)}"
    assert len(shrunk.reproducer.splitlines()) <= 12
