"""Dtypes, devices and memory formats. Each is equal to its counterpart in torch."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping


def _is_torch(value: object, class_name: str) -> bool:
    kind = type(value)
    return kind.__name__ == class_name and kind.__module__ == "torch"


class _Named:
    """One of a fixed set of objects."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"tensormeta.{self._name}"

    def __eq__(self, other: object) -> bool:
        if _is_torch(other, type(self).__name__):
            return str(other) == f"torch.{self._name}"
        return self is other

    def __hash__(self) -> int:
        return hash(self._name)

    def __reduce__(self) -> str:
        return self._name


class dtype(_Named):
    """The type of a tensor's elements, such as `tensormeta.float32`."""

    __module__ = "tensormeta"
    __slots__ = ("is_complex", "is_floating_point", "is_signed", "itemsize")

    def __init__(self, name: str, facts: tuple[int, bool, bool, bool]) -> None:
        super().__init__(name)
        self.itemsize, self.is_floating_point, self.is_complex, self.is_signed = facts


class memory_format(_Named):
    """An order of dimensions in memory, such as `tensormeta.channels_last`."""

    __module__ = "tensormeta"
    __slots__ = ()


class layout(_Named):
    """How a tensor is stored. `tensormeta.strided`, or for a nested tensor `tensormeta.jagged`."""

    __module__ = "tensormeta"
    __slots__ = ()


class device:
    """Where a tensor would live. No such device need be present.

    "cuda" means "cuda:0", or inside `target` the current one.
    """

    __module__ = "tensormeta"
    __slots__ = ("_index", "_type")

    def __init__(self, type: object, index: int | None = None) -> None:
        from ._core import parse_device

        self._type, self._index = parse_device(type if index is None else f"{type}:{index}")

    @property
    def type(self) -> str:
        return self._type

    @property
    def index(self) -> int | None:
        return None if self._index < 0 else self._index

    def __str__(self) -> str:
        return self._type if self._index < 0 else f"{self._type}:{self._index}"

    def __repr__(self) -> str:
        return f"tensormeta.device({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, device) and not _is_torch(other, "device"):
            return NotImplemented
        return str(self) in (str(other), f"{other}:0")

    def __hash__(self) -> int:
        return hash((self._type, self._index))

    def __reduce__(self) -> tuple[Callable[[str], device], tuple[str]]:
        return device, (str(self),)


contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")
strided = layout("strided")
jagged = layout("jagged")

# By name, without torch's aliases.
DTYPES: dict[str, dtype] = {}


def define_dtypes(facts: Mapping[str, tuple[int, bool, bool, bool]]) -> None:
    """Called by the native module, which has the list."""
    DTYPES.update({name: dtype(name, row) for name, row in facts.items()})
