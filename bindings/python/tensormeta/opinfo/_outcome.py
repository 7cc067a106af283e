"""What came of a call, and the means to make it again."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ._samples import Arguments

if TYPE_CHECKING:
    import torch

Call = Callable[[tuple[Any, ...], dict[str, Any]], Any]

# Inputs that have more are not copied, and results are compared a piece of this size at a time.
MANY_ELEMENTS = 2**24


@dataclasses.dataclass(frozen=True)
class _Saved:
    """A tensor as it was before the call."""

    storage: torch.Tensor
    layout: tuple[Any, ...]
    conj: bool


@dataclasses.dataclass(frozen=True)
class Replay:
    """A call, with a copy of its arguments."""

    call: Call
    saved: Any

    def arguments(self, change: Callable[[Any], Any] = lambda value: value) -> Arguments:
        """New ones, laid out as before. `change` is applied to each storage and each constant."""

        def restore(leaf: Any) -> Any:
            if not isinstance(leaf, _Saved):
                return change(leaf)
            tensor = change(leaf.storage.clone()).as_strided(*leaf.layout)
            return (tensor.conj() if leaf.conj else tensor).detach()

        arguments: Arguments = mapped(self.saved, restore)
        return arguments

    def storages(self) -> list[torch.Tensor]:
        return [leaf.storage for leaf in leaves(self.saved) if isinstance(leaf, _Saved)]


@dataclasses.dataclass
class Outcome:
    """What came of one call."""

    inputs: list[Any]
    """The tensors among the arguments, as they are afterwards."""
    results: list[Any] = dataclasses.field(default_factory=list)
    """The tensors and numbers that it returned, in order. A nested tensor is its components."""
    error: Exception | None = None
    storages: list[torch.Tensor] = dataclasses.field(default_factory=list)
    """The whole storage of each input, which shows writes between its elements too."""
    random: bool = False
    """Whether it drew from torch's generator."""
    _replay: Replay | None = dataclasses.field(default=None, repr=False, compare=False)


def is_tensor(leaf: Any) -> bool:
    return hasattr(leaf, "storage_offset")


def leaves(tree: Any) -> Iterator[Any]:
    if getattr(tree, "is_nested", False):
        tree = tree.unbind()
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, (list, tuple)):
        for item in tree:
            yield from leaves(item)
    elif tree is not None:
        yield tree


def mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    if type(tree) is dict:
        return {key: mapped(item, change) for key, item in tree.items()}
    if type(tree) in (list, tuple):
        return type(tree)(mapped(item, change) for item in tree)
    return change(tree)


def widened(tensor: torch.Tensor) -> torch.Tensor:
    """On the CPU, in a dtype that every comparison has a kernel for."""
    import torch

    tensor = tensor.detach().cpu()
    if str(tensor.dtype) == "torch.float4_e2m1fn_x2":
        return tensor.view(torch.uint8)
    if tensor.is_complex():
        return tensor.to(torch.complex128).resolve_conj()
    return tensor.to(torch.float64 if tensor.is_floating_point() else torch.int64)


def _replay_of(call: Call, arguments: Arguments, outcome: Outcome) -> Replay | None:
    if any(storage.numel() > MANY_ELEMENTS for storage in outcome.storages):
        return None
    saved = {
        id(tensor): _Saved(
            storage.conj().clone() if tensor.is_conj() else storage.clone(),
            (tensor.shape, tensor.stride(), tensor.storage_offset()),
            tensor.is_conj(),
        )
        for tensor, storage in zip(outcome.inputs, outcome.storages, strict=True)
    }
    replay = Replay(call, mapped(arguments, lambda leaf: saved.get(id(leaf), leaf)))
    # The components of a nested tensor are inputs that no argument is.
    return replay if len(replay.storages()) == len(outcome.inputs) else None


def observe(call: Call, arguments: Arguments) -> Outcome:
    """Runs `call(args, kwargs)` on real tensors, and notes its results or its exception."""
    import torch

    outcome = Outcome([leaf for leaf in leaves(arguments) if isinstance(leaf, torch.Tensor)])
    for tensor in outcome.inputs:
        size = tensor.untyped_storage().nbytes() // tensor.element_size()
        outcome.storages.append(tensor.detach().as_strided((size,), (1,), 0))
    outcome._replay = _replay_of(call, arguments, outcome)
    state = torch.get_rng_state()
    try:
        outcome.results = list(leaves(call(*arguments)))
    except Exception as error:
        outcome.error = error
    outcome.random = not torch.equal(state, torch.get_rng_state())
    return outcome
