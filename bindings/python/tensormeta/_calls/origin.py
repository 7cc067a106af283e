"""What a trace remembers of how it was made, as far as that bears on its gradients."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import _core
from .._core import Node, Recording


def located(call: Node) -> str:
    return repr(call) if call.source is None else f"{call!r} at {call.source}"


def lost_by_lowering(call: Node, holder: str) -> str:
    return (
        f"the gradient of {located(call)} may differ from that of its decomposition, which is all "
        f"that {holder} holds: differentiate() the trace as it was recorded, and go on from there"
    )


class Origin(NamedTuple):
    # The session whose tensors the program's own gradients may hold.
    session: int = 0
    # Why no backward pass can be right, if that is so.
    lost: str | None = None
    # What holds no gradient for tensors that did not require one when traced.
    skipped: str | None = None
    # The name of an autograd.Function that was called.
    function: str | None = None
    # Whether a run leaves torch's autograd on.
    with_grad: bool = True

    @classmethod
    def current(cls) -> Origin:
        """Of the trace that this thread is recording."""
        session, notes = _core.autograd_origin()
        if not notes:
            return cls(session)
        return cls(session, notes.lost or notes.only_inside, notes.skipped, notes.function)

    def after_pass(self, source: Recording, result: Recording) -> Origin:
        """A pass that records a lowered trace again cannot tell what its nodes stood for."""
        if self.lost or _core.is_same_recording(source, result):
            return self
        for call, *_ in _core.opened_rules(source):
            return self._replace(lost=lost_by_lowering(call, "this trace"))
        if _core.count_custom_gradients(result) < _core.count_custom_gradients(source):
            reason = "a pass has removed a hook or an autograd.Function: differentiate() before it"
            return self._replace(lost=reason)
        return self

    def as_flat(self, recording: Recording, holder: str) -> Origin:
        """For a `holder` that keeps a lowered trace's nodes, and not what they stood for."""
        for call, *_ in _core.opened_rules(recording)[:1]:
            return self._replace(lost=self.lost or lost_by_lowering(call, holder))
        return self

    def without_writes(self, source: Recording) -> Origin:
        call, requires_grad = _core.silent_write(source)
        if call is None:
            return self
        if not requires_grad:
            return self._replace(skipped=self.skipped or f"the functional form of {located(call)}")
        reason = (
            f"{located(call)} changes a tensor and not its history, which a trace without writes "
            "cannot say: differentiate() before functionalize()"
        )
        return self._replace(lost=self.lost or reason)

    def why_no_backward(self, declared: Iterable[Any], given: Iterable[Any]) -> str | None:
        """For a run on those inputs and weights."""
        if self.lost or not self.skipped:
            return self.lost
        pairs = zip(declared, given, strict=False)
        if any(getattr(real, "requires_grad", False) and not d.requires_grad for d, real in pairs):
            return (
                f"the trace holds no gradient through {self.skipped} for a tensor that did not "
                "require grad when traced: trace again on tensors that do"
            )
        return None
