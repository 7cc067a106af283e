"""The gradients that torch.library's ops are given by register_autograd."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .. import _core, _errors
from .._errors import DataDependentError, MetaRuntimeError, UndecidableError, UnsupportedError
from .._proxies import autograd
from .._proxies.values import is_symbolic, leaves, map_leaves
from . import private
from .custom_gradients import Context, fitted
from .tensor import MODE


def _as_declared(value: Any) -> Any:
    return list(value) if type(value) is tuple else value


def _tensors_in(value: Any) -> list[Any]:
    return list(filter(_core.is_tensor, leaves(value)))


class _Formula(NamedTuple):
    """It runs on traced tensors, or in a run on real ones."""

    overload: Any
    setup_context: Any
    backward: Any

    @classmethod
    def of(cls, overload: Any) -> _Formula:
        """Torch keeps it in the closure of a Function that it generates."""
        name = private.generated_function_name(overload)
        generated = [f for f in torch.autograd.Function.__subclasses__() if f.__name__ == name]
        for function in reversed(generated):
            found = inspect.getclosurevars(function.backward).nonlocals
            if "orig_backward" in found:
                found = inspect.getclosurevars(found["orig_backward"]).nonlocals
            formula = cls(overload, *private.autograd_functions(found["info"]))
            if formula.backward is not None:
                return formula
        raise MetaRuntimeError(
            f"the backward pass reaches {overload}, but no autograd formula was registered for it: "
            "give it one with torch.library.register_autograd"
        )

    def _split(self, args: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        params = private.schema_of(self.overload).arguments
        pairs = list(zip(params, map(_as_declared, args), strict=True))
        inputs = tuple(value for param, value in pairs if not param.kwarg_only)
        return inputs, {param.name: value for param, value in pairs if param.kwarg_only}

    def context(
        self, args: Sequence[Any], outputs: Sequence[Any], needed: Sequence[bool]
    ) -> Context:
        (inputs, keywords), wanted = self._split(args), iter(needed)

        def needs(value: Any) -> Any:
            if isinstance(value, list) and any(map(_core.is_tensor, value)):
                return [needs(item) for item in value]
            return _core.is_tensor(value) and bool(next(wanted))

        ctx = Context(str(self.overload), tuple(map(needs, inputs)))
        if self.setup_context is not None:
            extra = {"keyword_only_inputs": keywords} if keywords else {}
            output = tuple(map(_as_declared, outputs))
            with torch.no_grad():
                self.setup_context(
                    ctx=ctx, inputs=inputs, output=output if len(output) > 1 else output[0], **extra
                )
        return ctx

    def gradients(
        self, ctx: Context, args: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[tuple[int, Any, Any]]:
        """For each tensor among the arguments: its parameter's position, its gradient, and it."""
        inputs, _ = self._split(args)
        given = self.backward(ctx, *map(_as_declared, cotangents))
        given = given if isinstance(given, tuple) else (given,)
        if len(given) != len(inputs):
            raise MetaRuntimeError(
                f"the backward of {self.overload} returned {len(given)} gradients for "
                f"{len(inputs)} inputs"
            )
        found = []
        for position, (value, gradient) in enumerate(zip(inputs, given, strict=True)):
            items = value if isinstance(value, list) else [value]
            parts = gradient if isinstance(gradient, (list, tuple)) else [gradient] * len(items)
            pairs = zip(items, parts, strict=False)
            found += [(position, part, item) for item, part in pairs if _core.is_tensor(item)]
        return found


@functools.cache
def _as_one_node(formula: _Formula) -> _core.Op:
    """A leaf that gives the gradients that are needed, by calling the formula in each run."""

    def backward(args: Any, outputs: Any, cotangents: Any, needed: Sequence[bool]) -> list[Any]:
        found = formula.gradients(formula.context(args, outputs, needed), args, cotangents)
        return [
            torch.zeros_like(a) if gradient is None else gradient.sum_to_size(a.shape).to(a.dtype)
            for (_, gradient, a), wanted in zip(found, needed, strict=True)
            if wanted
        ]

    def fake(args: Any, outputs: Any, cotangents: Any, needed: Sequence[bool]) -> list[Any]:
        pairs = zip(map(_core.as_proxy, _tensors_in(args)), needed, strict=True)
        return [_core.TensorProxy(a.shape, a.dtype, a.device) for a, wanted in pairs if wanted]

    schema = private.schema_of(formula.overload)
    scope, _, name = schema.name.partition("::")
    params = ["args", "outputs", "cotangents", "needed"]
    return _core.define_library_op(
        scope, f"{name}_backward", schema.overload_name, params, len(params), False, backward, fake
    )


def _keeps_only(ctx: Context, args: Sequence[Any]) -> bool:
    given = set(map(autograd.id_of, _tensors_in(args)))
    held = leaves(vars(ctx))
    return not any(map(is_symbolic, held)) and given >= set(map(autograd.id_of, _tensors_in(held)))


def library_op_gradient(
    op: _core.Op, args: list[Any], result: Any, arrived: list[Any], needed: list[bool]
) -> list[Any]:
    """The gradient of each tensor among the arguments. A backward that needs data is one node."""
    if not isinstance(op.target, private.OpOverload):
        raise UnsupportedError(f"{op.path} reads its tensors' values, so it has no derivative here")
    formula, notes = _Formula.of(op.target), autograd.notes()
    outputs = result if len(private.schema_of(op.target).returns) > 1 else (result,)

    def cotangents(with_zeros: bool) -> Any:
        given = iter(arrived)

        def of(output: Any) -> Any:
            found = next(given) if _core.is_tensor(output) else None
            is_missing = found is None and _core.is_tensor(output) and with_zeros
            return (
                torch.zeros(output.shape, dtype=output.dtype, device=output.device)
                if is_missing
                else found
            )

        return map_leaves(of, outputs)

    def traced() -> list[Any]:
        found = formula.gradients(ctx, args, cotangents(ctx.materialize_grads))
        return [
            fitted(str(op.target), *entry) if wanted and entry[1] is not None else None
            for entry, wanted in zip(found, needed, strict=True)
        ]

    with MODE:
        ctx = formula.context(args, outputs, needed)
        # A guard on the examples' values would undo what the op is for.
        hid, notes.hides_values = notes.hides_values, True
        try:
            return _core.attempt(traced)
        except (DataDependentError, UndecidableError) as error:
            if error in (raised := _errors.refusals.get() or []):
                raised.remove(error)  # It is not the program that swallows it.
        finally:
            notes.hides_values = hid
        given = cotangents(True)
        # If it keeps no result, anything of that shape will do.
        results = given if _keeps_only(ctx, args) else outputs
        made = iter(_as_one_node(formula)(args, results, given, needed))
    return [next(made) if wanted else None for wanted in needed]
