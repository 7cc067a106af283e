"""Trace.differentiate(): a forward and a backward trace, joined by the values that are saved."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _core, _hooks
from .._calls.boundary import Argument, Boundary, Call, Weight
from .._calls.origin import Origin
from .._calls.structure import Flattener, leaf_names
from .._errors import UnsupportedError

if TYPE_CHECKING:
    from .trace import Trace


class Differentiated(NamedTuple):
    """What `Trace.differentiate` gives.

    Attributes:
        forward: Is run as the function was, and gives `(outputs, saved)`.
        backward: `run(saved, cotangents)` takes a cotangent for each output that requires grad, and
            gives `(input_grads, weight_grads)`: a gradient or None for each of `Trace.inputs`, and
            by name for each weight that requires grad.
        saved: What the backward pass reads: tensors, inputs and weights among them, and the symbols
            that their sizes do not give.
        saved_bytes: The size of their storages, without those of inputs and weights.
    """

    forward: Trace
    backward: Trace
    saved: tuple[Any, ...]
    saved_bytes: Any


Differentiated.__module__ = "tensormeta"


class _Forward(Boundary):
    """The saved values follow all other outputs."""

    saved_count: int

    def rebuild(self, values: Iterable[Any]) -> Any:
        own, saved = self._split(list(values))
        return Boundary(*self).rebuild(own), saved

    def finish_call(self, call: Call, values: Sequence[Any]) -> Any:
        own, saved = self._split(values)
        return Boundary(*self).finish_call(call, own), saved

    def _split(self, values: Sequence[Any]) -> tuple[Sequence[Any], tuple[Any, ...]]:
        cut = len(values) - self.saved_count
        return values[:cut], tuple(values[cut:])


class _Backward(Boundary):
    """Takes its two arguments as lists or tuples."""

    def _in_order(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
        given = super()._in_order(args, kwargs)
        return [tuple(items) if isinstance(items, list) else items for items in given]


def describe_part(boundary: Boundary) -> int | str | None:
    """For a file: how many values a forward trace saves, or that it is a backward one."""
    if isinstance(boundary, _Forward):
        return boundary.saved_count
    return "backward" if isinstance(boundary, _Backward) else None


def as_part(boundary: Boundary, part: int | str | None) -> Boundary:
    if not isinstance(part, int):
        return boundary if part is None else _Backward(*boundary)
    forward = _Forward(*boundary)
    forward.saved_count = part
    return forward


def differentiate(
    recording: _core.Recording,
    boundary: Boundary,
    origin: Origin,
    create_graph: bool,
    make: Callable[[_core.Recording, Boundary, Origin], Trace],
) -> Differentiated:
    if origin.lost:
        raise UnsupportedError(origin.lost)
    weights: list[Weight] = []
    with_torch = sys.modules.get("torch") is not None

    def find_weights() -> list[Weight]:
        weights.extend(Weight(*fields) for fields in _core.captured_weights())
        return weights

    def record() -> Any:
        _core.resume_session(origin.session)
        count = sum(1 for _ in leaf_names(boundary.results, ""))
        arguments = recording, count, create_graph, find_weights
        if with_torch:
            return _hooks.call_backward(_core.differentiate, arguments, create_graph)
        return _core.run_traced(_core.differentiate, arguments, {})

    forward, backward, count, size, input_grads, weight_grads = _core.record(record, with_torch)
    inputs = [value for _, value in backward.inputs()]
    saved, cotangents = tuple(inputs[:count]), tuple(inputs[count:])
    of_inputs = zip(recording.inputs(), input_grads, strict=True)
    of_weights = zip(recording.captured(), weight_grads, strict=True)
    gradients = (
        tuple(g for (_, value), g in of_inputs if isinstance(value, _core.TensorProxy)),
        {name: g for (name, weight), g in of_weights if weight.requires_grad},
    )
    with_saved = _Forward(
        *boundary._replace(outputs=[*boundary.outputs, *saved], enables_grad=False)
    )
    with_saved.saved_count = count
    from_saved = _Backward(
        name=f"{boundary.name}_backward",
        arguments=[
            Argument(0, "saved", Flattener().flatten(saved)),
            Argument(1, "cotangents", Flattener().flatten(cotangents)),
        ],
        inputs=inputs,
        weights=weights,
        results=Flattener().flatten(gradients),
        changes=(),
        outputs=backward.outputs(),
    )
    # Unless it is to be differentiated again, nothing but `saved` should stay alive.
    origin = origin._replace(with_grad=create_graph)
    pair = make(forward, with_saved, origin), make(backward, from_saved, origin)
    return Differentiated(*pair, saved, size)
