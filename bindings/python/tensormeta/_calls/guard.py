"""What a trace assumes of its inputs beyond their declarations."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._core import Recording, Source, SymBool, TensorProxy


class Guard:
    """One assumption. `Trace.run` raises GuardError if it does not hold.

    Attributes:
        kind: "value" for a condition on sizes or run-time numbers. The others are about memory:
            "strides", "offset", "disjoint", "aliased" and "copies".
        source: The user's line that made it necessary, or None.
        condition: The condition of a "value" guard, and otherwise None.
        tensors: The tensors that a guard about memory speaks of.
    """

    __module__ = "tensormeta"
    __slots__ = ("_text", "condition", "kind", "source", "tensors")

    def __init__(
        self,
        kind: str,
        text: str,
        source: Source | None,
        tensors: tuple[TensorProxy, ...] = (),
        condition: SymBool | None = None,
    ) -> None:
        self.kind = kind
        self._text = text
        self.source = source
        self.tensors = tensors
        self.condition = condition

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Guard({self._text})"


def guards_of(recording: Recording) -> tuple[Guard, ...]:
    values = (Guard("value", str(c), source, condition=c) for c, source in recording.value_guards())
    return (*values, *(Guard(*fields) for fields in recording.layout_guards()))
