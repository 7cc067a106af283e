"""The ops that take graphs, called with Python functions in their place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .. import _core
from .._errors import MetaTypeError

Function = Callable[..., Any]


class _Body:
    """Gives a function the captured tensors, and lets it return one tensor in place of a list."""

    def __init__(self, function: Function, captured: Sequence[Any]) -> None:
        if not callable(function):
            raise MetaTypeError(f"expected a function, not {type(function).__name__}")
        self._function = function
        self._captured = _listed(captured)
        self.gives_one = False

    def __call__(self, *params: Any) -> Sequence[Any]:
        outputs = self._function(*params, *self._captured)
        self.gives_one = not isinstance(outputs, (tuple, list))
        return [outputs] if self.gives_one else outputs

    def like_outputs(self, results: tuple[Any, ...]) -> Any:
        return results[0] if self.gives_one and len(results) == 1 else results


def _listed(tensors: Any) -> Sequence[Any]:
    if not isinstance(tensors, (tuple, list)):
        raise MetaTypeError(f"expected a list or tuple of tensors, not {type(tensors).__name__}")
    return tensors


def cond(
    pred: Any, true_graph: Function, false_graph: Function, captured: Sequence[Any] = ()
) -> Any:
    """`true_graph(*captured) if pred else false_graph(*captured)`, with both recorded."""
    if_true, if_false = _Body(true_graph, captured), _Body(false_graph, captured)
    results = _core.record_cond(pred, if_true, if_false, captured)
    return (if_true if if_true.gives_one else if_false).like_outputs(results)


def while_loop(
    cond_graph: Function, body_graph: Function, init: Sequence[Any], captured: Sequence[Any] = ()
) -> Any:
    """Replaces the carries by `body_graph(*carries, *captured)` while `cond_graph` of them holds.

    Gives the last carries, then each further output of the body, stacked. If the body changes a
    size of a carry, it is called again with a symbol for that size.
    """
    condition, body = _Body(cond_graph, captured), _Body(body_graph, captured)
    return body.like_outputs(_core.record_while_loop(condition, body, _listed(init), True))


def scan(
    body_graph: Function,
    init: Sequence[Any],
    xs: Sequence[Any],
    reverse: bool = False,
    captured: Sequence[Any] = (),
) -> Any:
    """Replaces the carries by `body_graph(*carries, *slices, *captured)` for each row of `xs`.

    Gives the last carries, then each further output of the body, stacked.
    """
    if not isinstance(reverse, bool):
        raise MetaTypeError(f"reverse must be a bool, not {type(reverse).__name__}")
    body = _Body(body_graph, captured)
    return body.like_outputs(_core.record_scan(body, _listed(init), _listed(xs), bool(reverse)))


def map(body_graph: Function, xs: Sequence[Any], captured: Sequence[Any] = ()) -> Any:
    """The outputs of `body_graph(*slices, *captured)` for each row of `xs`, stacked."""
    body = _Body(body_graph, captured)
    return body.like_outputs(_core.record_map(body, _listed(xs)))


def flex_attention(
    query: Any,
    key: Any,
    value: Any,
    score_graph: Function,
    mask_graph: Function,
    scale: Any,
    blocks: Sequence[Any] = (),
    block_size: Sequence[Any] = (),
    captured: Sequence[Any] = (),
) -> Any:
    """Attention with `score_graph(score, b, h, i, j, *captured)` for each score, where
    `mask_graph(b, h, i, j, *captured)` holds.

    Gives the output, and the base-2 log-sum-exp and maximum of each row of scores.
    """
    score_mod, mask_mod = _Body(score_graph, captured), _Body(mask_graph, captured)
    return _core.record_flex_attention(
        query, key, value, score_mod, mask_mod, scale, _listed(blocks), block_size
    )
