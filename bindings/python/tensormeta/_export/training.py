"""What a training step costs, by module and by phase."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _core

if TYPE_CHECKING:
    from .._core import Node, Recording

PHASES = ("forward", "backward", "update")
# In the order of StepMemory::Role.
_ROLES = ("weights", "gradients", "optimizer_state", "saved")


class StepRow(NamedTuple):
    """One module of a step, with all that is nested in it. The numbers are ints or symbolic.

    Attributes:
        module: Its dotted name, or "" for the whole step.
        weights: The bytes of its parameters and buffers.
        gradients: Those of the gradients that outlive its backward pass.
        optimizer_state: Those that the optimizer keeps for its parameters.
        saved: Those that its forward pass keeps for the backward pass.
        flops: By phase: "forward", "backward", and "update" for all that follows.
        peaks: By phase, the most memory of any kind that is alive while it runs.
        peak_bytes: The greatest of those.
    """

    module: str
    weights: Any
    gradients: Any
    optimizer_state: Any
    saved: Any
    flops: dict[str, Any]
    peaks: dict[str, Any]
    peak_bytes: Any


def _held_by_module(
    recording: Recording, held: Sequence[tuple[Any, ...]], enclosing: Callable[[str], list[str]]
) -> dict[str, dict[str, Any]]:
    names = {_core.storage_key(w): name for name, w in reversed(recording.captured())}
    totals: dict[str, dict[str, Any]] = defaultdict(lambda: dict.fromkeys(_ROLES, 0))
    # Optimizer state goes to the gradients that have as many elements, in equal parts.
    state: dict[str, Any] = defaultdict(int)
    gradients = []
    for number, tensor, size, node in held:
        role, elements = _ROLES[number], str(tensor.numel())
        if role == "optimizer_state":
            path = ""
            state[elements] += size
        elif role == "weights":
            path = names[_core.storage_key(tensor)].rpartition(".")[0]
        else:
            path = node.module_path
        if role == "gradients":
            gradients.append((elements, path))
        for module in enclosing(path):
            totals[module][role] += size
    counts = Counter(elements for elements, _ in gradients)
    for elements, path in gradients:
        for module in enclosing(path)[1:]:
            totals[module]["optimizer_state"] += state[elements] // counts[elements]
    return totals


def step_rows(
    recording: Recording,
    modules: Sequence[str],
    enclosing: Callable[[str], list[str]],
    count_flops: Callable[[Sequence[Node]], dict[str, Any]],
) -> dict[str, StepRow] | None:
    """None if the trace has no backward pass."""
    parts, totals, held = _core.measure_step(recording)
    if not parts:
        return None
    nodes: dict[str, list[Node]] = {phase: [] for phase in PHASES}
    alive: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for node, part, total in zip(recording.nodes(), parts, totals, strict=True):
        nodes[PHASES[part]].append(node)
        for module in enclosing(node.module_path):
            alive[module][PHASES[part]].append(total)
    flops = {phase: count_flops(nodes[phase]) for phase in PHASES}
    sizes = _held_by_module(recording, held, enclosing)

    def row(module: str) -> StepRow:
        peaks = {phase: _core.peak(alive[module][phase]) for phase in PHASES}
        everything = [total for phase in PHASES for total in alive[module][phase]]
        return StepRow(
            module,
            **sizes[module],
            flops={phase: flops[phase].get(module, 0) for phase in PHASES},
            peaks=peaks,
            peak_bytes=_core.peak(everything),
        )

    return {module: row(module) for module in modules}
