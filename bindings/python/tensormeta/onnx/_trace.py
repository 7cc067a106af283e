"""Makes a Trace of a loaded model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from .. import _core
from .._calls.boundary import Argument, Boundary
from .._calls.structure import Flattener
from .._errors import GuardError
from .._traces.trace import Trace


class StoredWeight:
    """A Weight whose elements stay in the model's file until they are needed."""

    is_temporary = False
    place = None

    def __init__(self, name: str, proxy: _core.TensorProxy, read: Callable[[bytearray], None]):
        self.name = name
        self.proxy = proxy
        self._read = read

    @property
    def is_parameter(self) -> bool:
        """Wide integers are shapes and positions. Narrow ones are quantized weights."""
        return self.proxy.dtype.name not in ("bool", "int32", "int64")

    def read_storage(self) -> bytearray:
        self._read(data := bytearray(int(self.proxy.nbytes)))
        return data

    @cached_property
    def tensor(self) -> Any:
        import torch

        dtype, elements = _core.to_torch(self.proxy.dtype), self.read_storage()
        shape = tuple(map(int, self.proxy.shape))
        if not elements:
            return torch.empty(shape, dtype=dtype, device="cpu")
        return torch.frombuffer(elements, dtype=dtype).view(shape)

    def for_run(self, objects: Sequence[Any]) -> Any:
        return self.tensor


class GraphBoundary(Boundary):
    """A graph takes its inputs by position or by name."""

    def _in_order(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
        names = [argument.name for argument in self.arguments]
        if len(args) > len(names) or kwargs.keys() != set(names[len(args) :]):
            keywords = f" and {', '.join(kwargs)}" if kwargs else ""
            raise GuardError(
                f"the model takes {', '.join(names) or 'no inputs'}, and is given "
                f"{len(args)} by position{keywords}"
            )
        return [*args, *(kwargs[name] for name in names[len(args) :])]


def make_trace(
    recording: _core.Recording,
    name: str,
    inputs: dict[str, Any],
    outputs: tuple[Any, ...],
    read_weight: Callable[[int, bytearray], None],
) -> Trace:
    given, returned = Flattener(of_results=False), Flattener()
    arguments = [
        Argument(position, input_name, given.flatten(_listed(value)))
        for position, (input_name, value) in enumerate(inputs.items())
    ]
    results = returned.flatten(tuple(map(_listed, outputs)))
    weights: list[Any] = [
        StoredWeight(weight_name, proxy, partial(read_weight, index))
        for index, (weight_name, proxy) in enumerate(recording.captured())
    ]
    boundary = GraphBoundary(
        name=name,
        arguments=arguments,
        inputs=given.leaves,
        weights=weights,
        results=results,
        changes=(),
        outputs=returned.leaves,
    )
    return Trace(recording, boundary)


def _listed(value: Any) -> Any:
    """A sequence is a list, as it is in ONNX's runtimes."""
    return list(value) if isinstance(value, tuple) else value
