"""Helpers for calling ops, and for the arguments and results of nodes."""

from __future__ import annotations

from .. import _core
from .._core import leaves as leaves
from .._core import map_leaves as map_leaves

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any


def call(path: str, /, *args: Any, **kwargs: Any) -> Any:
    return _core.function(path)(*args, **kwargs)


def is_symbolic(value: object) -> bool:
    return isinstance(value, _core.NumberProxy)


def is_torch_constant(value: object) -> bool:
    """Whether it is one of our dtypes, devices or memory formats, which torch has its own of."""
    return isinstance(value, (_core.dtype, _core.device, _core.memory_format))


def walk(nodes: Iterable[_core.Node]) -> Iterator[_core.Node]:
    """The nodes, each after those of its graphs, at any depth."""
    for node in nodes:
        for graph in node.graphs:
            yield from walk(graph.nodes)
        yield node


def ranks_text(ranks: Sequence[int]) -> str:
    """Such as "0, 2" or "0, 8, ..., 1016"."""
    step = ranks[1] - ranks[0] if len(ranks) > 4 else 0
    if step and tuple(ranks) == tuple(range(ranks[0], ranks[-1] + step, step)):
        return f"{ranks[0]}, {ranks[1]}, ..., {ranks[-1]}"
    return ", ".join(map(str, ranks))


def type_text(tensor: Any, *, with_device: bool = True) -> str:
    """Such as "float32[2, 3]", for a proxy or a real tensor."""
    dtype = str(tensor.dtype).rpartition(".")[2]
    device = f" on {tensor.device}" if with_device and str(tensor.device) != "cpu" else ""
    return f"{dtype}[{', '.join(map(str, tensor.shape))}]{device}"
