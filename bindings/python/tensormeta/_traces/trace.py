"""A recorded program, and what can be done with it."""

from __future__ import annotations

import contextlib
import itertools
import weakref
from functools import cached_property, wraps

from .. import _core, _hooks
from .._calls.boundary import Weight
from .._calls.guard import Guard, guards_of
from .._calls.modes import Modes
from .._calls.origin import Origin
from .._calls.structure import build
from .._errors import GuardError, MetaError
from .._proxies.autograd import notes
from .._proxies.values import is_symbolic, leaves, map_leaves

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    from torch.fx import GraphModule

    from .._calls.boundary import Boundary
    from .._calls.caveats import Caveat
    from .._core import Node, TensorProxy
    from .._export.picture import Picture
    from .._export.summary import Summary
    from .._run._program import Program
    from .cached import Cached
    from .gradients import Differentiated

    Method = TypeVar("Method", bound=Callable[..., "Trace"])

# Oldest first. A proxy does not know its trace, so is_constant asks these.
_LIVE_TRACES: weakref.WeakValueDictionary[int, Trace] = weakref.WeakValueDictionary()


class Refusal:
    """A node that a backend refused and that has no decomposition.

    Attributes:
        node: The node.
        call: The top-level node that it is part of.
        reason: What the backend said, or "".
    """

    __module__ = "tensormeta"
    __slots__ = ("_text", "call", "node", "reason")

    def __init__(self, node: Node, call: Node, reason: str, text: str) -> None:
        self.node = node
        self.call = call
        self.reason = reason
        self._text = text

    def __repr__(self) -> str:
        return self._text


def _a_pass(method: Method) -> Method:
    """A trace that is made in place of the pass's result goes through the pass too."""

    @wraps(method)
    def apply(self: Trace, /, *args: Any, **kwargs: Any) -> Trace:
        derived: Trace = method(self, *args, **kwargs)
        if (retrace := self._retrace) is not None:
            derived._retrace = lambda *a, **k: method(retrace(*a, **k), *args, **kwargs)
        return derived

    return apply  # type: ignore[return-value]


class Trace:
    """What `tensormeta.trace` recorded. It never changes: each pass returns a new trace."""

    __module__ = "tensormeta"

    def __init__(
        self, recording: _core.Recording, boundary: Boundary, origin: Origin | None = None
    ) -> None:
        self._recording = recording
        self._origin = origin or Origin()
        self._boundary = boundary
        # Traces the function on other arguments. Only one that changes state has it.
        self._retrace: Callable[..., Trace] | None = None
        _LIVE_TRACES[id(self)] = self

    def __str__(self) -> str:
        return str(self._recording)

    def __repr__(self) -> str:
        return f"<Trace of {self._boundary.name}: {len(self.nodes)} nodes>"

    def __reduce__(self) -> tuple[Any, ...]:
        from .files import reduce

        return reduce(self)

    def __copy__(self) -> Trace:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Trace:
        from .files import deep_copy

        return deep_copy(self, memo)

    @cached_property
    def arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and the keyword arguments, with proxies in place of tensors."""
        values = (value for _, value in self._recording.inputs())
        given = {key: build(structure, values) for key, _, structure in self._boundary.arguments}
        keywords = {key: value for key, value in given.items() if isinstance(key, str)}
        return tuple(value for key, value in given.items() if key not in keywords), keywords

    @property
    def inputs(self) -> tuple[TensorProxy, ...]:
        """One proxy for each tensor among the arguments, in order. Weights are not listed."""
        values = (value for _, value in self._recording.inputs())
        return tuple(value for value in values if isinstance(value, _core.TensorProxy))

    @property
    def weights(self) -> dict[str, TensorProxy]:
        """The tensors that the function reached by itself: parameters, buffers and constants."""
        return dict(self._recording.captured())

    @property
    def dims(self) -> dict[str, _core.Dim]:
        """The symbolic integers that the inputs declare, by name."""
        symbols = (symbol for symbol, _ in self._recording.input_symbols())
        return {symbol.name: symbol for symbol in symbols if isinstance(symbol, _core.Dim)}

    @cached_property
    def outputs(self) -> Any:
        """What the function returned, with proxies in place of tensors."""
        read = self._recording.outputs
        # Proxies that are made while another trace records would count as that trace's.
        return self._boundary.rebuild(_core.record(read, False) if _core.is_tracing() else read())

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The top-level calls, in order."""
        return self._recording.nodes()

    @cached_property
    def guards(self) -> tuple[Guard, ...]:
        """What the trace assumes of its inputs beyond their declarations."""
        return guards_of(self._recording)

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """What the trace could neither record nor guard."""
        return tuple(self._boundary.caveats)

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs on real tensors, called as the function was, and returns what it would.

        It changes arguments and state as the function would. Raises GuardError if the arguments
        break a declaration, a guard or an assertion, or if a value that the function read from a
        Python object has changed. If that is one that the function itself assigns, it traces again.
        Inside another trace, it records its nodes there.
        """
        try:
            return self._run(args, kwargs, undoable=False)
        except GuardError as error:
            modes = self._boundary.modes
            if not error.is_own_doing or self._retrace is None or modes is None:
                raise
            if Modes.current().autocast != modes.autocast:
                raise
        with _hooks.grad_mode(modes.grad_enabled and Modes.current().grad_enabled):
            return self._successors(*args, **kwargs)

    @cached_property
    def _successors(self) -> Cached:
        """Traces for the states that the function's own calls lead to, as a lazy cache's do."""
        from .cached import Cached

        assert self._retrace is not None
        successors = Cached(self._retrace)
        if self.dims:
            args, kwargs = self.arguments
            with contextlib.suppress(MetaError):  # It may need the values of real tensors.
                successors.add(*args, **kwargs)
        return successors

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any], *, undoable: bool) -> Any:
        call = self._boundary.begin_call(args, kwargs)
        if _core.is_tracing():
            return self._boundary.finish_call(call, self._record_again(call.values))
        run = self._program.run_or_undo if undoable else self._program.run_as
        outputs = run(self._origin, call.values, call.with_grad)
        return self._boundary.finish_call(call, outputs)

    @_a_pass
    def lower(self, to: str | Callable[[Node], bool | str]) -> Trace:
        """Replaces nodes by their decompositions.

        Args:
            to: "torch", "clang" or "prims", or a backend: a function that returns True for a node
                that it accepts, and otherwise False or a string that gives its reason.

        Raises UnsupportedError if the backend refuses a node that has no decomposition.
        """
        if isinstance(to, str):
            return self._derive(self._recording.lower(to))
        return self._derive(self._recording.lower_for(to))

    def unsupported(self, accepts: Callable[[Node], bool | str]) -> list[Refusal]:
        """Everything that would stop `lower(accepts)`, in order."""
        return [Refusal(*fields) for fields in self._recording.refusals(accepts)]

    def producer(self, value: Any) -> Node | None:
        """The node in `nodes` that makes a tensor or a run-time number. None for an input."""
        return self._dataflow.producer(value)

    def users(self, value: Any) -> tuple[Node, ...]:
        """The nodes in `nodes` that take a tensor or a symbol as an argument."""
        return self._dataflow.users(value)

    @_a_pass
    def rewrite(self, rule: Callable[[Node, Callable[[Any], Any]], Any]) -> Trace:
        """Records the trace again, with `rule(node, new)` in place of each node.

        `new` maps values of this trace, or tuples of them, to those of the new one. The rule calls
        tensormeta's ops and returns the node's new result, or None to keep the node. A result must
        keep its shape, dtype and device, and every meta function runs again. A real tensor that the
        rule passes to an op becomes a weight.
        """

        def apply(node: Node, lookup: Callable[[Any], Any]) -> Any:
            def translate(value: Any) -> Any:
                is_traced = isinstance(value, _core.TensorProxy) or is_symbolic(value)
                return lookup(value) if is_traced else value

            return rule(node, lambda value: map_leaves(translate, value))

        weights = list(self._boundary.weights)

        def name_added() -> list[tuple[str, TensorProxy]]:
            taken = {weight.name for weight in weights}
            names = (name for i in itertools.count() if (name := f"constant{i}") not in taken)
            added = [Weight(next(names), *found[1:3], False) for found in _core.captured_weights()]
            weights.extend(added)
            return [(weight.name, weight.proxy) for weight in added]

        recording = _core.record(lambda: _core.rewrite(self._recording, apply, name_added), False)
        derived = self._derive(recording)
        derived._boundary = self._boundary.derive(weights=weights)
        return derived

    @_a_pass
    def simplify(self) -> Trace:
        """Drops idle and unused nodes, merges chains of views and folds constants, all exactly."""
        return self._derive(_core.simplify(self._recording))

    @_a_pass
    def eliminate_dead_code(self) -> Trace:
        """Drops unused nodes. Visible writes, assertions and random ops stay."""
        return self._derive(self._recording.eliminate_dead_code())

    @_a_pass
    def eliminate_common_subexpressions(self) -> Trace:
        """Merges equal nodes, unless a write or randomness tells them apart."""
        return self._derive(_core.eliminate_common_subexpressions(self._recording))

    @_a_pass
    def functionalize(self) -> Trace:
        """Removes writes, but for one final `prims.copy_` to each input or weight that changes."""
        origin = self._origin.without_writes(self._recording)
        return self._derive(_core.functionalize(self._recording), origin)

    def differentiate(self, *, create_graph: bool = False) -> Differentiated:
        """A forward trace that also gives what it saves, and the backward trace that takes that.

        Gradients are for the inputs and weights that required grad when traced. The calls are
        differentiated as they were recorded, so lower the two results rather than this trace. With
        `create_graph`, the backward trace can be differentiated in turn.
        """
        from .gradients import differentiate

        return differentiate(self._recording, self._boundary, self._origin, create_graph, Trace)

    def to_fx(self, *, check_inputs: bool = True) -> GraphModule:
        """A runnable GraphModule, which takes the trace's tensors and numbers in order.

        With `check_inputs`, its first node raises GuardError as `run` would.
        """
        from .._export.to_fx import to_fx

        return to_fx(self._recording, self._boundary, check_inputs, self._origin)

    def summary(self, depth: int = 3) -> Summary:
        """Output shapes, parameters, FLOPs and peak memory, for modules nested up to `depth`."""
        from .._export.summary import summarize

        return summarize(self._recording, self._boundary, depth)

    def picture(self, depth: int | None = None) -> Picture:
        """A Graphviz picture, grouped by module. Modules nested `depth` deep are drawn closed."""
        from .._export.picture import draw

        return draw(self._recording, depth)

    def to_json(self) -> str:
        """The inputs, weights, guards, nodes and outputs, as JSON with a version field."""
        from .._export.json import to_json

        return to_json(self._recording, self._boundary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the program, its guards and its weights to one file, for `tensormeta.load`.

        Raises UnsupportedError for what a file cannot hold, such as an assignment to a module.
        """
        from .files import save

        save(self, path)

    def read_weight(self, name: str) -> bytearray:
        """A copy of the storage that a weight's strides and offset address. It needs no torch."""
        from .files import read_weight

        return read_weight(self, name)

    def _record_again(self, values: Sequence[Any]) -> list[Any]:
        origin = self._origin.as_flat(self._recording, "the enclosing trace")
        outputs = _core.call_trace(self._recording, list(values), origin.with_grad)
        if any(getattr(output, "requires_grad", False) for output in outputs):
            declared = [*self._boundary.inputs, *self.weights.values()]
            notes().lost = notes().lost or origin.why_no_backward(declared, values)
        return outputs

    def _derive(self, recording: _core.Recording, origin: Origin | None = None) -> Trace:
        origin = (origin or self._origin).after_pass(self._recording, recording)
        return Trace(recording, self._boundary, origin)

    @cached_property
    def _dataflow(self) -> _core.Dataflow:
        return _core.Dataflow(self._recording)

    @cached_property
    def _program(self) -> Program:
        from .._run._program import Program

        return Program(self._recording)


def finish(boundary: Boundary) -> Trace:
    """The trace that this thread is recording."""
    inputs = list(zip(boundary.names, boundary.inputs, strict=True))
    recording = _core.Recording(boundary.name, inputs, boundary.weights, boundary.outputs)
    return Trace(recording, boundary, Origin.current())


def compute_example(symbol: Any, known: Sequence[tuple[Any, Any]]) -> Any:
    """The value of a symbol from data, given (proxy, real value) pairs, or None."""
    _, notes = _core.autograd_origin()
    if not known or (notes and notes.hides_values):
        return None
    from .._run import _example

    return _core.make_fragment(lambda: _example.compute_example(symbol, known))


def is_constant(operand: Any) -> bool:
    """Whether an operand is known at compile time.

    Numbers are, and symbolic numbers are not. A tensor is if it is a weight that the trace does not
    write to, or is computed from such weights and constants alone. A list is if all its items are.
    """
    return all(map(_is_constant_leaf, leaves(operand)))


def _is_constant_leaf(value: Any) -> bool:
    package = type(value).__module__.partition(".")[0]
    if package != "tensormeta" and _core.is_tensor(value):
        return True  # A real tensor, which a trace would hold as a weight.
    if package in ("torch", "tensormeta"):
        value = _core.as_ours(value)
    if not isinstance(value, _core.TensorProxy):
        return not is_symbolic(value) and not getattr(value, "is_nested", False)
    for trace in reversed(list(_LIVE_TRACES.values())):
        answer = trace._dataflow.is_constant(value)
        if answer is not None:
            return answer
    return _core.has_constant_values(value)
