"""Trace.save and tensormeta.load, and the pickles and copies of traces."""

from __future__ import annotations

import copy
import itertools
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .. import _core, _hooks
from .._calls.boundary import Boundary, Weight
from .._calls.origin import Origin, located
from .._calls.structure import Composite, Shared, Structure
from .._errors import MetaError, MetaValueError, UnsupportedError
from .._proxies.define import definitions
from .._proxies.values import walk
from . import gradients, interface, weights
from .trace import Trace

Path = str | os.PathLike[str]


def _within(structures: Iterable[Structure]) -> Iterator[Structure]:
    for structure in structures:
        yield structure
        if isinstance(structure, Composite):
            yield from _within(structure.parts)


def _detached(boundary: Boundary) -> Boundary:
    """The same, without the objects that the function reached."""
    state = boundary.state
    if state is None:
        return boundary
    if state.changes or any(array.after is not None for array in state.arrays):
        first = state.changes[0] if state.changes else None
        place = "an array" if first is None else state.path_of(first[0]) or "the module"
        key = getattr(first, "key", None)
        place += f" (its {key})" if isinstance(key, str) else ""
        raise UnsupportedError(
            f"each run changes {place}, which only this process has: return the new value, or "
            "write to a tensor in place"
        )
    if state.inputs:
        raise UnsupportedError(
            f"it reads an attribute that autograd keeps on {state.path_of(state.inputs[0][0])}, "
            "which only this process can guard"
        )
    # Without changes, a run gives a copy where the function returned an object that it reached.
    shared_results = boundary.shared_results if boundary.changes else None
    if shared_results is not None or boundary.changes:
        _check_shares_only_arguments(boundary)
    return boundary.derive(
        state=None, weights=boundary.current_weights(), shared_results=shared_results
    )


def _check_shares_only_arguments(boundary: Boundary) -> None:
    given = _within(argument.structure for argument in boundary.arguments)
    mutable = [
        id(s) for s in given if isinstance(s, Composite) and not issubclass(s.kind, (tuple, slice))
    ]
    made = [part for change in boundary.changes for part in change.parts]
    made += [] if boundary.shared_results is None else [boundary.shared_results]
    positions = [s.position for s in _within(made) if isinstance(s, Shared)]
    if len(set(mutable)) < len(mutable) or max(positions, default=-1) >= len(mutable):
        raise UnsupportedError(
            "it changes its arguments, and those share an object with one another or with the "
            "program: pass each object once"
        )


def _own_gradients(nodes: Iterable[_core.Node]) -> Iterator[str]:
    """The calls that a file holds as their decompositions, whose gradients are not theirs."""
    for node in walk(list(nodes)):
        if node.op.scope in ("autograd", "vmap"):
            yield located(node)
        elif node.op.layer == "custom":
            yield from _own_gradients(node.children)


def _describe(trace: Trace) -> tuple[Any, str]:
    """What reads the weights, and the metadata."""
    boundary = _detached(trace._boundary)
    origin = trace._origin.as_flat(trace._recording, "the file")
    for place in itertools.islice(_own_gradients(trace.nodes), 1):
        lost = f"the trace was saved without the gradient rule of {origin.function or place}"
        origin = origin._replace(lost=lost)
    document = {
        **interface.dump(boundary),
        "weights": [[w.is_parameter, w.is_temporary] for w in boundary.weights],
        "autograd": origin[1:],
        "part": gradients.describe_part(boundary),
    }
    return lambda position: weights.data_of(boundary.weights[position]), json.dumps(document)


def _refusing(trace: Trace, verb: str, action: Any) -> Any:
    try:
        return action()
    except UnsupportedError as error:
        raise UnsupportedError(
            f"cannot {verb} the trace of {trace._boundary.name}: {error}"
        ) from None


def save(trace: Trace, path: Path) -> None:
    _refusing(trace, "save", lambda: _core.save_trace(trace._recording, path, *_describe(trace)))


def read_weight(trace: Trace, name: str) -> bytearray:
    found = [weight for weight in trace._boundary.current_weights() if weight.name == name]
    if not found:
        raise MetaValueError(f"the trace has no weight named {name!r}")
    data = weights.data_of(found[0])
    if data is None:
        raise MetaValueError(f"{name} has no data: it was on the meta device when traced")
    return data if isinstance(data, bytearray) else bytearray(data)


def reduce(trace: Trace) -> tuple[Any, ...]:
    data = _refusing(trace, "pickle", lambda: _core.dump_trace(trace._recording, *_describe(trace)))
    return _unpickle, (data,)


def _unpickle(data: bytes) -> Trace:
    return _from_file(_core.TraceFile(data, find_custom_op), "a pickled trace")


def deep_copy(trace: Trace, memo: dict[int, Any]) -> Trace:
    boundary: Boundary = _refusing(trace, "copy", lambda: _detached(trace._boundary))
    copies = [
        Weight(w.name, w.proxy, copy.deepcopy(_as_leaf(w.tensor), memo), w.is_temporary)
        for w in boundary.weights
    ]
    return Trace(trace._recording, boundary.derive(weights=copies), trace._origin)


def _as_leaf(tensor: Any) -> Any:
    return tensor if tensor.is_leaf else tensor.detach().requires_grad_()


def find_custom_op(path: bytes, overload: bytes) -> _core.Op | None:
    """Among those that this process has defined. It imports nothing that a file names."""
    name, variant = path.decode(errors="replace"), overload.decode(errors="replace")
    if name in definitions:
        leaves = [op for op in definitions[name].overloads if "leaf" in op.traits]
        if len(leaves) > 1:
            raise UnsupportedError(f"{name} has several overloads, which a file cannot tell apart")
        return leaves[0] if leaves else None
    return _hooks.find_library_op(name, variant) if sys.modules.get("torch") else None


def load(path: Path) -> Trace:
    """Reads what `Trace.save` wrote. It runs no code from the file, and needs no torch.

    Weights are read when they are first used. Raises ValueError for a damaged file, and
    UnsupportedError for a newer one, or one that calls a custom op that is not defined.
    """
    os.stat(path)  # For Python's own FileNotFoundError.
    return _from_file(_core.TraceFile.open(path, find_custom_op), os.fsdecode(path))


def _from_file(file: _core.TraceFile, name: str) -> Trace:
    try:
        return _assemble(file)
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        MetaError,
        RuntimeError,
        StopIteration,
        TypeError,
        ValueError,
    ) as error:
        raise MetaValueError(
            f"cannot load {name}: its description of the call is damaged"
        ) from error


def _assemble(file: _core.TraceFile) -> Trace:
    recording = file.recording
    captured = recording.captured()
    document = json.loads(file.metadata) if file.metadata else None
    fields = interface.positional(recording) if document is None else interface.load(document)
    flags: Sequence[Any] = (
        [(False, False)] * len(captured) if document is None else document["weights"]
    )
    store = weights.Store(file, [is_parameter for is_parameter, _ in flags])
    stored = [
        weights.FileWeight(name, proxy, (store, position), is_temporary)
        for position, ((name, proxy), (_, is_temporary)) in enumerate(
            zip(captured, flags, strict=True)
        )
    ]
    inputs = [value for _, value in recording.inputs()]
    boundary = Boundary(
        name=recording.name, inputs=inputs, weights=stored, outputs=recording.outputs(), **fields
    )
    origin = Origin()
    if document is not None:
        boundary = gradients.as_part(boundary, document["part"])
        origin = Origin(0, *document["autograd"])
    if len(boundary.names) != len(inputs):
        raise ValueError("the arguments do not match the inputs")
    boundary.rebuild(boundary.outputs)
    return Trace(recording, boundary, origin)
