"""What connects a trace's flat inputs and outputs with the Python function it came from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ._core import TensorProxy
    from ._structure import Structure


class Weight(NamedTuple):
    """A real tensor that the function reached by itself: a parameter, a buffer or a constant."""

    name: str
    proxy: TensorProxy
    tensor: Any


class Boundary(NamedTuple):
    """A traced call, seen from outside.

    `inputs` and `outputs` hold proxies and symbolic numbers. Everything else that was passed or
    returned is a constant, kept in the two structures.
    """

    name: str
    arguments: Structure
    inputs: Sequence[Any]
    weights: Sequence[Weight]
    results: Structure
    outputs: Sequence[Any]

    def flatten(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
        """One value for each of `inputs`. Raises GuardError if anything else has changed."""
        return self.arguments.match((args, dict(kwargs)))

    def rebuild(self, values: Sequence[Any]) -> Any:
        """What the function returned, with `values` in place of `outputs`."""
        return self.results.rebuild(values)
