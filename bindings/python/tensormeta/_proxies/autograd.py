"""Backward passes in traced code, and what belongs to a tensor's handle: .grad and hooks."""

from __future__ import annotations

from .. import _core, _hooks
from .._errors import MetaRuntimeError, MetaTypeError, MetaValueError, UnsupportedError
from .values import call, type_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any


# Where a real tensor keeps the hooks on its gradient, and those for after its `grad` is updated.
HOOK_TABLES = ("_backward_hooks", "_post_accumulate_grad_hooks")


class Notes:
    """What one trace knows of autograd, apart from its nodes. Tensors are keyed by value id."""

    def __init__(self) -> None:
        # Each value stays beside its entry, which keeps its id from being used again.
        self.grads: dict[int, tuple[Any, Any]] = {}
        self.grad_fns: dict[int, tuple[Any, Any]] = {}
        self.after_accumulating: dict[int, list[Hook]] = {}
        self.retained: dict[int, Any] = {}
        self.checkpoints = 0
        # Why no backward pass can be right, if that is so.
        self.lost: str | None = None
        # What holds no gradient for tensors that did not require one when traced.
        self.skipped: str | None = None
        # The name of an autograd.Function that was called.
        self.function: str | None = None
        # Whether the values of real examples may not decide a branch.
        self.hides_values = False
        # Why only a backward pass inside this trace can be right, if that is so.
        self.only_inside: str | None = None
        # What to call when the backward pass that is being recorded ends.
        self.after_backward: list[Callable[[], None]] = []
        # What _frontend.distributed keeps, by its class.
        self.distributed: dict[type, Any] = {}
        # The levels of torch.func.
        self.transforms: Any = None


def notes() -> Notes:
    found: Notes | None = _core.autograd_notes(Notes)
    if found is None:
        raise UnsupportedError(
            "a backward pass needs the calls before it, which only a trace keeps: do this "
            "inside tensormeta.trace(), or call Trace.differentiate()"
        )
    return found


def id_of(tensor: Any) -> int:
    return _core.as_proxy(tensor).value_id


def _fail(reason: str) -> MetaRuntimeError:
    return MetaRuntimeError(f"{reason}{_core.whereabouts()}")


def check_like(what: str, gradient: Any, like: Any) -> None:
    """Raises unless `gradient` has the type and shape of `like`."""
    if not _core.is_tensor(gradient):
        raise MetaTypeError(f"{what} must be a tensor or None, not a {type(gradient).__name__}")
    a, b = _core.as_proxy(gradient), _core.as_proxy(like)
    same = (a.dtype, a.device, a.ndim) == (b.dtype, b.device, b.ndim)
    if not (same and all(_core.require(m == n) for m, n in zip(a.shape, b.shape, strict=True))):
        raise _fail(f"{what} is a {type_text(a)}, and must be a {type_text(b)}")


class Hook:
    """A function of a gradient. It is also the handle that removes it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function: Callable[..., Any] | None = function
        self.name = getattr(function, "__name__", type(function).__name__)

    def apply(self, gradient: Any) -> Any:
        replaced = self.function(gradient) if self.function else None
        if replaced is None:
            return gradient
        check_like(f"what the hook {self.name} returned", replaced, gradient)
        return replaced

    def __call__(self, cotangents: list[Any], saved: list[Any], needed: list[bool]) -> list[Any]:
        return [self.apply(cotangents[0])]

    def remove(self) -> None:
        self.function = None

    def __enter__(self) -> Hook:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


def register_hook(self: Any, hook: Callable[[Any], Any]) -> Hook:
    """Has `hook` see the gradient, and replace it by what it returns unless that is None."""
    notes()
    if not self.requires_grad:
        raise _fail(f"cannot register a hook on a {type_text(self)} that does not require grad")
    made = Hook(hook)
    _core.mark_hook(self, made)
    return made


def register_post_accumulate_grad_hook(self: Any, hook: Callable[[Any], None]) -> Hook:
    """Has `hook` take this leaf each time that its `grad` has been updated."""
    if not (self.requires_grad and self.is_leaf):
        raise _fail("only a leaf that requires grad takes a hook for after its grad is accumulated")
    made = Hook(lambda _: hook(self))
    notes().after_accumulating.setdefault(id_of(self), []).append(made)
    return made


def retain_grad(self: Any) -> None:
    """Has backward() fill in `grad`, although this is not a leaf."""
    if _core.is_tracing() and not self.is_leaf:
        notes().retained[id_of(self)] = self


def retains_grad(self: Any) -> bool:
    return _core.is_tracing() and id_of(self) in notes().retained


class GradFn:
    """Says that a tensor is not a leaf. The graph behind it is the trace."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise UnsupportedError(
            f"grad_fn.{name} is not supported, since a trace has none of autograd's nodes: use "
            f"Tensor.register_hook(), or a module's full backward hook{_core.whereabouts()}"
        )


def get_grad_fn(self: Any) -> Any:
    if self.is_leaf:
        return None
    known = notes().grad_fns.get(id_of(self)) if _core.is_tracing() else None
    return known[1] if known else GradFn()


def _watcher_of(tensor: Any) -> Any:
    """For a weight or an input, whose attributes each run reads and assigns. Otherwise None."""
    watcher = _core.current_watcher()
    return watcher if watcher is not None and watcher.holds_attributes(tensor) else None


def get_grad(self: Any) -> Any:
    if not _core.is_tracing():
        return None
    if entry := notes().grads.get(id_of(self)):
        return entry[1]
    watcher = _watcher_of(self)
    return watcher.read(self, "grad") if watcher and self.is_leaf else None


def set_grad(self: Any, gradient: Any = None) -> None:
    if gradient is not None:
        check_like("the new grad", gradient, self)
    if (watcher := _watcher_of(self)) and self.is_leaf:
        watcher.write(self, "grad", gradient)
    elif gradient is not None or _core.is_tracing():
        value = _core.as_proxy(self)
        notes().grads[value.value_id] = value, gradient


def _listed(tensors: Any) -> list[Any]:
    if tensors is None:
        return []
    if _core.is_tensor(tensors):
        return [tensors]
    return list(tensors.values() if isinstance(tensors, dict) else tensors)


def _check_possible(known: Notes) -> None:
    if known.lost:
        raise UnsupportedError(f"{known.lost}{_core.whereabouts()}")


def _refuse_outside(tensor: Any) -> UnsupportedError:
    return UnsupportedError(
        f"the backward pass would go on from a {type_text(tensor)} into calls that were made "
        f"outside the traced function: detach it, or trace those calls too{_core.whereabouts()}"
    )


def _record(
    outputs: list[Any],
    cotangents: list[Any],
    inputs: list[Any],
    retain_graph: bool | None,
    create_graph: bool,
    receive: Callable[[int, Any, bool], None] | None,
) -> list[Any]:
    retain = bool(create_graph if retain_graph is None else retain_graph)
    arguments = outputs, cotangents, inputs, bool(create_graph), retain, receive
    if not _core.is_tracing_torch():
        return _core.record_backward(*arguments)
    callbacks = notes().after_backward
    with _hooks.grad_mode(bool(create_graph)):
        gradients = _core.record_backward(*arguments)
        while callbacks:
            callbacks.pop(0)()
    return gradients


def _hooks_of(tensor: Any, table: str = HOOK_TABLES[0]) -> Sequence[Callable[..., Any]]:
    """Those that it was given before the trace."""
    watcher = _watcher_of(tensor)
    hooks = watcher.read(tensor, table) if watcher else None
    return list(hooks.values()) if hooks else ()


def _leaves_behind(roots: list[Any], only_with_history: bool) -> list[tuple[Any, Any]]:
    """Each leaf's value, and the handle that the program knows it by."""
    pairs = _core.leaves_behind(roots, only_with_history)
    watcher = _core.current_watcher() if pairs else None
    inputs = {id_of(stand_in): stand_in for stand_in in watcher.stand_ins()} if watcher else {}
    return [(a, inputs.get(id_of(a), a) if real is None else real) for a, real in pairs]


def _through(hooks: Sequence[Callable[..., Any]], gradient: Any) -> Any:
    for function in hooks:
        gradient = Hook(function).apply(gradient)
    return gradient


def pull_back(
    outputs: list[Any],
    inputs: list[Any],
    cotangents: list[Any],
    retain_graph: bool | None,
    create_graph: bool,
) -> list[Any]:
    """The gradient of each input, or None."""
    _check_possible(notes())
    found = _record(outputs, cotangents, inputs, retain_graph, create_graph, None)
    return [
        gradient if gradient is None else _through(_hooks_of(tensor), gradient)
        for tensor, gradient in zip(inputs, found, strict=True)
    ]


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """As torch.autograd.grad."""
    roots, targets = _listed(outputs), _listed(inputs)
    notes()
    for leaf, handle in _leaves_behind(roots, True):
        if _watcher_of(handle) and any(t is not handle and _watcher_of(t) for t in targets):
            raise _refuse_outside(leaf)
    found = pull_back(roots, targets, _listed(grad_outputs), retain_graph, create_graph)
    for position, (target, gradient) in enumerate(zip(targets, found, strict=True)):
        if gradient is None and materialize_grads:
            found[position] = call("torch.zeros_like", target, requires_grad=create_graph)
        elif gradient is None and not allow_unused:
            raise _fail(
                f"input {position}, a {type_text(target)}, appears to not have been used in the "
                "graph: set allow_unused=True if that is as intended"
            )
    return tuple(found)


def _accumulate(leaf: Any, gradient: Any, is_own: bool, create_graph: bool) -> None:
    held = get_grad(leaf)
    if held is None:
        set_grad(leaf, _core.as_grad_of(gradient, leaf, is_own and not create_graph))
    elif create_graph or not leaf.is_leaf:
        set_grad(leaf, call("torch.add", held, gradient))
    else:
        call("Tensor.add_", held, gradient)


def _guard_which_weights_train() -> None:
    if (watcher := _core.current_watcher()) is not None:
        for weight in _core.captured_tensors():
            if watcher.is_state(weight):
                watcher.read(weight, "requires_grad")


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Iterable[Any] | None = None,
) -> None:
    """As torch.autograd.backward."""
    known, roots = notes(), _listed(tensors)
    _check_possible(known)
    # Each value, with the handle that holds its grad.
    pairs = [(tensor, tensor) for tensor in _listed(inputs)]
    if inputs is None:
        pairs = _leaves_behind(roots, False)
        _guard_which_weights_train()
        for leaf, _ in pairs:
            if not leaf.is_leaf:
                raise _refuse_outside(leaf)
    elif not pairs:
        raise MetaValueError("the inputs of backward() cannot be empty")
    pairs += [(tensor, tensor) for tensor in known.retained.values()]
    pairs = list({id_of(pair[0]): pair for pair in pairs}.values())

    def receive(position: int, gradient: Any, is_own: bool) -> None:
        value, handle = pairs[position]
        hooked = _through(_hooks_of(handle), gradient)
        _accumulate(handle, hooked, is_own and hooked is gradient and value.is_leaf, create_graph)
        for function in _hooks_of(handle, HOOK_TABLES[1]):
            function(handle)
        for hook in known.after_accumulating.get(id_of(value), ()):
            if hook.function:
                hook.function(handle)

    values = [value for value, _ in pairs]
    _record(roots, _listed(grad_tensors), values, retain_graph, create_graph, receive)


def tensor_backward(
    self: Any,
    gradient: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    """Records the backward pass from this tensor, and adds to the `grad` of each leaf."""
    backward(self, gradient, retain_graph, create_graph, inputs)


MEMBERS = {
    "backward": tensor_backward,
    "grad": property(get_grad, set_grad, set_grad),
    "grad_fn": property(get_grad_fn),
    "register_hook": register_hook,
    "register_post_accumulate_grad_hook": register_post_accumulate_grad_hook,
    "retain_grad": retain_grad,
    "retains_grad": property(retains_grad),
}
