"""The value that a symbol from data has on the example inputs of a trace in progress."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .. import _core
from .._core import Names, Node, Recording, TensorProxy
from .._errors import UnsupportedError
from . import generators
from ._plan import below
from ._program import Program
from ._state import State

Known = Sequence[tuple[TensorProxy, Any]]

# How much to keep of one evaluation for the next.
_MOST_KEPT = 64
_MOST_KEPT_BYTES = 1 << 28


class Progress:
    """What has been computed from a trace's first nodes, so that a loop need not start again."""

    def __init__(self) -> None:
        self._count = 0
        self._last: Node | None = None
        self._state = State()
        # By value id, as they are after those nodes. The newest are last.
        self._values: dict[int, tuple[TensorProxy, Any]] = {}
        # By storage, a tensor that those nodes write to.
        self._written: dict[int, TensorProxy] = {}

    def _slice(self, symbol: Any, inputs: Known = (), kept: Sequence[Any] = ()) -> Recording | None:
        named = [("an example input", declared) for declared, _ in inputs]
        return Recording("example", named, (), (symbol, *kept)).since(self._count).slice_for(symbol)

    def advance(self, symbol: Any, known: Known) -> Any:
        """Runs just the new nodes that `symbol` depends on. None if that is not enough."""
        nodes = Recording("example", (), (), ()).since(max(self._count - 1, 0)).nodes()
        if self._count and nodes[:1] != (self._last,):
            return None
        nodes = nodes[1:] if self._count else nodes
        if (needed := self._slice(symbol)) is None:
            return None
        running = needed.nodes()
        if self._count and any("random" in node.op.traits for node in running):
            return None  # A draw depends on all those before it.
        unwritten = (pair for pair in known if _core.storage_key(pair[0]) not in self._written)
        offered = {pair[0].value_id: pair for pair in unwritten} | self._values
        read = [proxy.value_id for proxy in Names(needed).unlisted()]
        if not all(value_id in offered for value_id in read):
            return None
        inputs = [offered[value_id] for value_id in read]
        made = {t.value_id for node in running for t in _tensors(node)}
        kept = [t for node in nodes for t in _tensors(node) if t.value_id in made][-_MOST_KEPT:]
        kept += [declared for declared, _ in inputs]
        recording = self._slice(symbol, inputs, kept)
        assert recording is not None
        try:
            example, *values = self._run(recording, [real for _, real in inputs])
        except UnsupportedError:
            return None
        self._keep(nodes, set(running), list(zip(kept, values, strict=True)))
        return example

    def _run(self, recording: Recording, values: list[Any]) -> list[Any]:
        self._state.tensors.clear()
        for size, example in recording.input_symbols():
            if example is not None:
                self._state.symbols.solve(size, example)
        program = Program(recording, is_example=True)
        others = generators.generators_of(recording.nodes())
        with torch.no_grad(), generators.forked({t.device for t in values}, others):
            return program.run(program.protect(values), self._state)

    def _keep(self, nodes: Sequence[Node], ran: set[Node], computed: Known) -> None:
        leaves = [leaf for node in nodes if node.written for leaf in below(node)]
        writes = [(_core.storage_key(t), t, leaf in ran) for leaf in leaves for t in leaf.written]
        written = {storage: tensor for storage, tensor, _ in writes}
        stale = {storage for storage, _, did_run in writes if not did_run}
        values = [p for p in self._values.values() if _core.storage_key(p[0]) not in written]
        values += [pair for pair in computed if _core.storage_key(pair[0]) not in stale]
        kept: list[tuple[TensorProxy, Any]] = []
        size = 0
        for pair in values[: -2 * _MOST_KEPT : -1]:
            size += pair[1].nbytes
            if size > _MOST_KEPT_BYTES and kept:
                break
            kept.append(pair)
        self._values = {pair[0].value_id: pair for pair in reversed(kept)}
        self._written |= written
        self._state.tensors.clear()
        self._count, self._last = self._count + len(nodes), nodes[-1]


def _tensors(node: Node) -> list[TensorProxy]:
    return [value for value in node.outputs if isinstance(value, TensorProxy)]


def compute_example(symbol: Any, known: Known) -> Any:
    """Runs just the nodes that `symbol` depends on. None if they read a tensor without data."""
    watcher = _core.current_watcher()
    progress = watcher and watcher.examples
    example = progress.advance(symbol, known) if progress else None
    if example is None:
        progress = Progress()
        example = progress.advance(symbol, known)
    if watcher is not None:
        watcher.examples = progress
    return example
