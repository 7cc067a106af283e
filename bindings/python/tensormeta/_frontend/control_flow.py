"""torch's control-flow operators, as the prims that they stand for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _core
from .._errors import MetaRuntimeError, MetaTypeError, MetaValueError
from .._proxies.values import call
from . import flex_attention, private
from .patches import patch
from .tensor import MODE

Function = Callable[..., Any]
# A subclass comes before its base.
_NUMBER_DTYPES = (
    ((bool, torch.SymBool), torch.bool),
    ((int, torch.SymInt), torch.int64),
    ((float, torch.SymFloat), torch.float64),
)


def _number_dtype(value: Any) -> torch.dtype | None:
    return next((dtype for kinds, dtype in _NUMBER_DTYPES if isinstance(value, kinds)), None)


def _as_tensor(value: Any) -> Any:
    """Graphs take and give only tensors, so a number travels as one."""
    dtype = _number_dtype(value)
    return value if dtype is None else call("torch.full", (), value, dtype=dtype, device="cpu")


def _like(original: Any, tensor: Any) -> Any:
    return tensor if _core.is_tensor(original) else _core.read_scalar(tensor)


def _named(role: str, function: Any) -> str:
    """Such as "the true branch (model.py:12)"."""
    code = getattr(getattr(function, "forward", function), "__code__", None)
    is_users = code is not None and not code.co_filename.startswith(torch.__path__[0])
    return f"{role} ({code.co_filename}:{code.co_firstlineno})" if code and is_users else role


class _Outputs:
    """What a branch or a body returned."""

    def __init__(self, returned: Any) -> None:
        self.leaves, self.structure = private.tree_flatten(returned)
        self._travels = [_core.is_tensor(x) or _number_dtype(x) is not None for x in self.leaves]

    def tensors(self) -> list[Any]:
        pairs = zip(self.leaves, self._travels, strict=True)
        return [_as_tensor(leaf) for leaf, travels in pairs if travels]

    def outline(self) -> Any:
        """The structure, with the leaves that a graph cannot give, and the kinds of the rest."""
        kinds = [
            ("Tensor" if _core.is_tensor(leaf) else "number") if travels else leaf
            for leaf, travels in zip(self.leaves, self._travels, strict=True)
        ]
        return private.tree_unflatten(kinds, self.structure)

    def rebuild(self, results: Sequence[Any], restore: Callable[[int, Any], Any]) -> Any:
        """The same structure around `restore(position, result)`."""
        remaining = iter(results)
        leaves = [
            restore(position, next(remaining)) if self._travels[position] else leaf
            for position, leaf in enumerate(self.leaves)
        ]
        return private.tree_unflatten(leaves, self.structure)


@patch(torch, "cond")
def cond(pred: Any, true_fn: Function, false_fn: Function, operands: Sequence[Any] = ()) -> Any:
    if not isinstance(operands, (tuple, list)) or not (callable(true_fn) and callable(false_fn)):
        raise MetaRuntimeError(
            f"torch.cond takes two functions and a tuple of operands{_core.whereabouts()}"
        )
    if type(pred) in (bool, int, float):
        return (true_fn if pred else false_fn)(*operands)
    if _core.is_tensor(pred) and pred.dtype != torch.bool:
        pred = pred != 0
    seen: list[_Outputs] = []

    def branch(function: Function) -> list[Any]:
        seen.append(_Outputs(function(*operands)))
        first, last = seen[0], seen[-1]
        if first.structure != last.structure or first.outline() != last.outline():
            raise MetaRuntimeError(
                "the branches of torch.cond must return the same structure, but "
                f"{_named('the true branch', true_fn)} returns {first.outline()} and "
                f"{_named('the false branch', false_fn)} {last.outline()}{_core.whereabouts()}"
            )
        return last.tensors()

    def restore(position: int, result: Any) -> Any:
        a, b = seen[0].leaves[position], seen[-1].leaves[position]
        is_constant = type(a) in (bool, int) and type(a) is type(b) and a == b
        return a if is_constant else _like(a, result)

    tensors = list(filter(_core.is_tensor, private.tree_flatten(operands)[0]))
    results = _core.record_cond(pred, lambda: branch(true_fn), lambda: branch(false_fn), tensors)
    return seen[0].rebuild(results, restore)


def _while_loop(
    cond_fn: Function,
    body_fn: Function,
    carried: Sequence[Any],
    additional: Sequence[Any],
    mutated_arg_indices: str = "",  # A write is refused where it is made.
) -> Any:
    seen: list[_Outputs] = []

    def condition(*carries: Any) -> list[Any]:
        answer = _as_tensor(cond_fn(*map(_like, carried, carries), *additional))
        if not _core.is_tensor(answer):
            raise MetaRuntimeError(
                "the condition of torch.while_loop must return a bool or a bool tensor, not "
                f"{type(answer).__name__}{_core.whereabouts()}"
            )
        return [answer]

    def body(*carries: Any) -> list[Any]:
        seen.append(outputs := _Outputs(body_fn(*map(_like, carried, carries), *additional)))
        tensors = outputs.tensors()
        if not len(tensors) == len(outputs.leaves) == len(carried):
            raise MetaRuntimeError(
                f"torch.while_loop carries {_Outputs(tuple(carried)).outline()}, but its body "
                f"returns {outputs.outline()}{_core.whereabouts()}"
            )
        return tensors

    results = _core.record_while_loop(condition, body, list(map(_as_tensor, carried)), False)
    return seen[0].rebuild(results, lambda position, result: _like(carried[position], result))


def _scan(
    combine_fn: Function,
    init: Sequence[Any],
    xs: Sequence[Any],
    additional: Sequence[Any],
    mutated_arg_indices: str = "",
) -> Any:
    seen: list[_Outputs] = []

    def body(*params: Any) -> list[Any]:
        returned = combine_fn(*params, *additional)
        _check_carry(private.carry_structure(combine_fn), returned)
        seen.append(_Outputs(returned))
        return seen[0].tensors()

    results = _core.record_scan(body, init, xs, False)
    return seen[0].rebuild(results, lambda _, result: result)


def _check_carry(structure: Any, returned: Any) -> None:
    """An exported body has no structure: it returns one flat list."""
    is_pair = isinstance(returned, (tuple, list)) and len(returned) == 2
    if structure is None or (is_pair and _Outputs(returned[0]).structure == structure):
        return
    carry = private.tree_unflatten(["Tensor"] * structure.num_leaves, structure)
    raise MetaRuntimeError(
        f"the body of scan must return the next carry, {carry!r}, and an output, but returns "
        f"{_Outputs(returned).outline()!r}{_core.whereabouts()}"
    )


def _map(
    function: Function, xs: Sequence[Any], additional: Sequence[Any], mutated_arg_indices: str = ""
) -> Any:
    seen: list[_Outputs] = []

    def body(*slices: Any) -> list[Any]:
        seen.append(_Outputs(function(*slices, *additional)))
        return seen[0].tensors()

    results = _core.record_map(body, xs)
    return seen[0].rebuild(results, lambda _, result: result)


def _running_totals(combine_fn: Function, xs: Sequence[Any], additional: Sequence[Any]) -> Any:
    """Along dimension 0. `combine_fn` takes the leaves of both sides, and gives the structure."""
    seen: list[_Outputs] = []

    def body(*params: Any) -> list[Any]:
        seen.append(_Outputs(combine_fn(*params, *additional)))
        totals = seen[0].tensors()
        if len(totals) != len(xs):
            raise MetaRuntimeError(
                f"associative_scan runs over {len(xs)} tensors, but its function returns "
                f"{seen[0].outline()}{_core.whereabouts()}"
            )
        return totals * 2

    rest = _core.record_scan(body, [x[0] for x in xs], [x[1:] for x in xs], False)[len(xs) :]
    return seen[0].rebuild(rest, lambda position, later: torch.cat([xs[position][:1], later]))


@patch(*private.ASSOCIATIVE_SCAN)
def _associative_scan(
    combine_fn: Function, xs: Any, dim: int, reverse: bool = False, combine_mode: str = "pointwise"
) -> Any:
    """Models such as Mamba choose it when they find that they are being compiled."""
    tensors, structure = private.tree_flatten(xs)
    if not tensors or not all(map(_core.is_tensor, tensors)):
        raise MetaValueError(f"associative_scan runs over tensors{_core.whereabouts()}")
    if not callable(combine_fn):
        raise MetaTypeError(f"associative_scan takes a function first{_core.whereabouts()}")
    if -tensors[0].ndim <= dim < 0:
        dim += tensors[0].ndim

    def combine(*leaves: Any) -> list[Any]:
        sides = leaves[: len(tensors)], leaves[len(tensors) :]
        total = combine_fn(*(private.tree_unflatten(side, structure) for side in sides))
        return list(structure.flatten_up_to(total))

    def ordered(x: Any) -> Any:
        return x.flip(0) if reverse else x

    totals = _running_totals(combine, [ordered(x.movedim(dim, 0)) for x in tensors], ())
    return private.tree_unflatten([ordered(x).movedim(0, dim) for x in totals], structure)


@patch(*private.GENERIC_ASSOCIATIVE_SCAN)
def _generic_associative_scan(
    operator: Function, leaves: Sequence[Any], dim: int = 0, additional_inputs: Sequence[Any] = ()
) -> Any:
    """What a name that was imported before tracing reaches. Its operator takes batches."""

    def combine(*rows: Any) -> list[Any]:
        totals = operator(*(row.unsqueeze(dim) for row in rows), *additional_inputs)
        return [total.squeeze(dim) for total in private.tree_flatten(totals)[0]]

    totals = _running_totals(combine, [x.movedim(dim, 0) for x in leaves], ())
    return [total.movedim(0, dim) for total in totals]


def _call_without_compiling(function: Function, args: Any, kwargs: Any = None) -> Any:
    return function(*args, **(kwargs or {}))


def _leave_uncompiled(model: Any = None, **options: Any) -> Any:
    return _leave_uncompiled if model is None else model


if private.COMPILE_AND_CALL:
    patch(*private.COMPILE_AND_CALL)(_call_without_compiling)
else:
    patch(torch, "compile")(_leave_uncompiled)


def _traced(handler: Function, /, *args: Any, **kwargs: Any) -> Any:
    """torch takes the mode off before it calls a handler."""
    with MODE:
        return handler(*args, **kwargs)


# By the name of the HigherOrderOperator.
_FORMS: dict[str, Function] = {
    "cond": cond,
    "while_loop": _while_loop,
    "scan": _scan,
    "map_impl": _map,
    "associative_scan": _running_totals,
    "flex_attention": flex_attention.handle,
}
HANDLERS = {name: functools.partial(_traced, handler) for name, handler in _FORMS.items()}
