"""Branches and loops. A graph comes as a function of its inputs, which returns a sequence.

`rows` has the shape, dtype and device of a row of each stacked result, for a loop of no trips.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._table import prim

Function = Callable[..., Sequence[Tensor]]
Tensors = Sequence[Tensor]
Rows = Sequence[tuple[Sequence[int], torch.dtype, torch.device]]


def _copies(tensors: Tensors) -> tuple[Tensor, ...]:
    """A graph may return an input, or one tensor twice."""
    return tuple(tensor.clone() for tensor in tensors)


def _stacked(trips: Sequence[Tensors], rows: Rows) -> tuple[Tensor, ...]:
    if trips:
        return tuple(map(torch.stack, zip(*trips, strict=True)))
    return tuple(torch.empty(0, *shape, dtype=dtype, device=on) for shape, dtype, on in rows)


@prim("cond")
def cond(pred: Any, true_graph: Function, false_graph: Function, captured: Tensors) -> Tensors:
    return _copies((true_graph if pred else false_graph)(*captured))


@prim("while_loop")
def while_loop(
    cond_graph: Function, body_graph: Function, init: Tensors, captured: Tensors, *, rows: Rows = ()
) -> Tensors:
    carries, trips = init, []
    while cond_graph(*carries, *captured)[0]:
        outputs = body_graph(*carries, *captured)
        carries = outputs[: len(init)]
        if rows:
            trips.append(outputs[len(init) :])
    return _copies(carries) + _stacked(trips, rows)


@prim("scan")
def scan(
    body_graph: Function,
    init: Tensors,
    xs: Tensors,
    reverse: bool,
    captured: Tensors,
    *,
    rows: Rows = (),
) -> Tensors:
    order = slice(None, None, -1 if reverse else 1)
    carries, trips = init, []
    for slices in list(zip(*map(torch.unbind, xs), strict=True))[order]:
        outputs = body_graph(*carries, *slices, *captured)
        carries = outputs[: len(init)]
        trips.append(outputs[len(init) :])
    return _copies(carries) + _stacked(trips[order], rows)


@prim("map")
def map_(body_graph: Function, xs: Tensors, captured: Tensors, *, rows: Rows = ()) -> Tensors:
    return scan(body_graph, (), xs, False, captured, rows=rows)
