"""autograd.Function in traced code."""

from __future__ import annotations

import copy
import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.autograd.function import FunctionCtx
from torch.utils.checkpoint import CheckpointFunction

from .. import _core
from .._errors import MetaRuntimeError, UnsupportedError
from .._proxies import autograd
from .._proxies.values import is_symbolic, leaves, map_leaves, type_text
from . import checkpoints, private
from .tensor import MODE, TracedTensor

# What a context holds for us, and not for the program.
_OURS = ("dirty_tensors", "non_differentiable", "saved_for_forward", "hooks", "prehooks")


class Context(FunctionCtx):
    """The `ctx` of one call, which is also its results' `grad_fn`."""

    to_save: tuple[Any, ...] = ()
    dirty_tensors: tuple[Any, ...] = ()
    non_differentiable: tuple[Any, ...] = ()
    materialize_grads = True

    def __init__(self, function_name: str, needs_input_grad: tuple[Any, ...]) -> None:
        self.function_name = function_name
        self.needs_input_grad = needs_input_grad
        self.hooks: list[autograd.Hook] = []
        self.prehooks: list[autograd.Hook] = []

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        return tuple(self.to_save)

    def name(self) -> str:
        return f"{self.function_name}Backward"

    def register_hook(self, hook: Callable[..., Any]) -> autograd.Hook:
        self.hooks.append(autograd.Hook(hook))
        return self.hooks[-1]

    def register_prehook(self, hook: Callable[..., Any]) -> autograd.Hook:
        self.prehooks.append(autograd.Hook(hook))
        return self.prehooks[-1]

    def maybe_clear_saved_tensors(self) -> None:
        """A trace frees each tensor after its last use."""


def _is_traced(value: Any) -> bool:
    return isinstance(value, (TracedTensor, _core.TensorProxy))


def _is_inexact(value: Any) -> bool:
    return _core.is_tensor(value) and (value.is_floating_point() or value.is_complex())


def fitted(name: str, position: int, gradient: Any, operand: Any) -> Any:
    """As autograd takes a gradient: it undoes broadcasting, and converts."""
    fits = _core.is_tensor(gradient) and gradient.ndim >= operand.ndim
    pairs = zip(reversed(operand.shape), reversed(gradient.shape), strict=False) if fits else ()
    if not fits or not all(_core.provable(n == 1) or _core.require(n == m) for n, m in pairs):
        found = type_text(gradient) if _core.is_tensor(gradient) else type(gradient).__name__
        raise MetaRuntimeError(
            f"the backward of {name} returned an invalid gradient at index {position}: a {found} "
            f"for a {type_text(operand)}"
        )
    return _core.fit_gradient(gradient, operand)


def _through(hooks: list[autograd.Hook], gradients: tuple[Any, ...], *more: Any) -> tuple[Any, ...]:
    for hook in hooks:
        replaced = hook.function(gradients, *more) if hook.function else None
        gradients = gradients if replaced is None else tuple(replaced)
    return gradients


class Rule:
    """The backward of one call. It runs on traced tensors, or in a run on real ones."""

    def __init__(
        self, function: Any, ctx: Context, args: Sequence[Any], outputs: Sequence[Any]
    ) -> None:
        self.name: str = function.__name__
        self._backward = (
            function.backward if function.vjp is torch.autograd.Function.vjp else function.vjp
        )
        self._ctx = ctx
        self._arg_count = len(args)
        self._operands = {i: _core.as_proxy(a) for i, a in enumerate(args) if _core.is_tensor(a)}
        self._outputs = [_core.as_proxy(x) if _core.is_tensor(x) else None for x in outputs]
        fixed = set(map(id, ctx.non_differentiable))
        # The positions of the outputs that have a gradient.
        self.varying = [i for i, x in enumerate(outputs) if _is_inexact(x) and id(x) not in fixed]
        self._held = {
            name: value
            for name, value in vars(ctx).items()
            if name not in _OURS and any(_is_traced(x) or is_symbolic(x) for x in leaves(value))
        }
        self._held["to_save"] = ctx.to_save
        shapes = [x.shape for x in self._outputs if x is not None]
        self.saved = list(filter(_core.is_tensor, leaves(self._held)))
        self.numbers = list(filter(is_symbolic, leaves((self._held, shapes))))

    def __call__(self, cotangents: list[Any], saved: list[Any], needed: list[bool]) -> list[Any]:
        if watcher := _core.current_watcher():
            watcher.reached.add(self._backward)
        with MODE:
            gradients = self.apply(cotangents, saved, self.numbers)
        return [
            fitted(self.name, position, gradient, operand)
            if wanted and gradient is not None
            else None
            for (position, operand), gradient, wanted in zip(
                self._operands.items(), gradients, needed, strict=True
            )
        ]

    def apply(
        self, cotangents: Sequence[Any], saved: Sequence[Any], numbers: Sequence[Any]
    ) -> tuple[Any, ...]:
        """What the program's backward gives for each tensor among the arguments."""
        tensors, values = iter(saved), iter(numbers)

        def current(value: Any) -> Any:
            if _core.is_tensor(value):
                return next(tensors)
            return next(values) if is_symbolic(value) else value

        ctx = copy.copy(self._ctx)
        vars(ctx).update(map_leaves(current, self._held))
        given: list[Any] = [None] * len(self._outputs)
        for position, cotangent in zip(self.varying, cotangents, strict=True):
            given[position] = cotangent
        arrived = _through(ctx.prehooks, tuple(given))
        gradients = self._backward(ctx, *self._materialized(arrived, ctx, current))
        gradients = gradients if isinstance(gradients, tuple) else (gradients,)
        self._check_count(gradients)
        return _through(ctx.hooks, tuple(gradients[i] for i in self._operands), arrived)

    def _materialized(
        self, cotangents: Sequence[Any], ctx: Context, current: Callable[[Any], Any]
    ) -> Iterator[Any]:
        for cotangent, output in zip(cotangents, self._outputs, strict=True):
            shape = () if output is None else map_leaves(current, output.shape)
            if cotangent is None and output is not None and ctx.materialize_grads:
                dtype, device = _core.to_torch(output.dtype), _core.to_torch(output.device)
                yield torch.zeros(shape, dtype=dtype, device=device)
            else:
                yield cotangent

    def _check_count(self, gradients: tuple[Any, ...]) -> None:
        count = self._arg_count
        if len(gradients) < count or any(g is not None for g in gradients[count:]):
            raise MetaRuntimeError(
                f"the backward of {self.name} returned an incorrect number of gradients: "
                f"{len(gradients)} for {count} arguments"
            )
        for position, gradient in enumerate(gradients[:count]):
            if gradient is not None and position not in self._operands:
                raise MetaRuntimeError(
                    f"the backward of {self.name} returned a gradient at position {position}, "
                    "where the argument is not a tensor"
                )


def run_forward(function: Any, ctx: Context, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with torch.no_grad():
        if not private.defines_setup_context(function.setup_context):
            return function.forward(ctx, *args, **kwargs)
        result = function.forward(*args, **kwargs)
        function.setup_context(ctx, args, result)
        return result


def apply(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Function.apply. Torch's own cannot see that a traced tensor requires grad."""
    torchs_own = vars(private.FunctionBase)["apply"].__get__(None, function)
    if not _core.is_tracing():
        return torchs_own(*args, **kwargs)
    if private.APPLY_IS_NATIVE and private.defines_setup_context(function.setup_context):
        bound = inspect.signature(function.forward).bind(*args, **kwargs)
        bound.apply_defaults()
        args, kwargs = bound.args, bound.kwargs
    if function is CheckpointFunction:
        return checkpoints.with_reentry(*args)
    notes = autograd.notes()
    notes.function = function.__name__
    if not torch.is_grad_enabled():
        return torchs_own(*args, **kwargs)
    if any(_core.is_tensor(value) and value.requires_grad for value in kwargs.values()):
        raise UnsupportedError(f"{function.__name__}.apply() must take its tensors by position")
    needs = tuple(_core.is_tensor(arg) and arg.requires_grad for arg in args)
    if not any(needs):
        if any(map(_is_inexact, args)):
            notes.skipped = f"the autograd.Function {function.__name__}"
        return torchs_own(*args, **kwargs)

    ctx = Context(function.__name__, needs)
    operands = [_core.as_proxy(arg) for arg in args if _core.is_tensor(arg)]
    result = run_forward(function, ctx, args, kwargs)
    outputs = list(result) if isinstance(result, tuple) else [result]
    for dirty in ctx.dirty_tensors:
        _check_dirty(function.__name__, dirty)
    rule = Rule(function, ctx, args, outputs)
    values = [outputs[position] for position in rule.varying]
    marked = _core.mark_function(values, operands, rule.saved, rule, rule.numbers) if values else []
    for position, output in enumerate(outputs):
        if position not in rule.varying and _is_inexact(output) and output.requires_grad:
            outputs[position] = output.detach()
    for position, value in zip(rule.varying, marked, strict=True):
        notes.grad_fns[autograd.id_of(value)] = _core.as_proxy(value), ctx
        if any(outputs[position] is dirty for dirty in ctx.dirty_tensors):
            _core.rebind(outputs[position], _core.as_proxy(value))
        else:
            outputs[position] = value
    return tuple(outputs) if isinstance(result, tuple) else outputs[0]


class _Applying(threading.local):
    """The Function whose `forward` this thread is about to look up."""

    function: Any = None


_applying = _Applying()


def note_context(context: Any) -> None:
    """Sees a native `apply` start, even one that was bound earlier, as in `gelu = Gelu.apply`."""
    if _core.is_tracing() and torch.is_grad_enabled():
        _applying.function = private.function_of(context)


def function_attribute(function: Any, name: str) -> Any:
    """The native `apply` next calls `forward` without grad. For that call, it is our `apply`."""
    found = type.__getattribute__(function, name)
    if name != "forward" or _applying.function is not function:
        return found
    _applying.function = None

    def forward(*args: Any, **kwargs: Any) -> Any:
        given = args if private.defines_setup_context(function.setup_context) else args[1:]
        if not any(_core.is_tensor(arg) and arg.requires_grad for arg in given):
            return found(*args, **kwargs)
        with torch.enable_grad():
            return apply(function, *given, **kwargs)

    return forward


def _check_dirty(name: str, tensor: Any) -> None:
    if tensor.requires_grad and tensor.is_leaf:
        raise MetaRuntimeError(
            f"{name} changes a leaf that requires grad in place: give it a clone()"
            f"{_core.whereabouts()}"
        )
    if tensor._is_view():
        raise UnsupportedError(
            f"{name} changes a view in place, whose base cannot follow its gradient: give it a "
            f"clone(){_core.whereabouts()}"
        )
