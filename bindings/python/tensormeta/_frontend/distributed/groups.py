"""A process group as the prims take it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

from ... import _core
from ..._errors import MetaRuntimeError
from ..._proxies.values import call, type_text
from .. import private

_by_name = private.find("torch.distributed.distributed_c10d:_resolve_process_group")


class Group(NamedTuple):
    ranks: tuple[int, ...]
    rank: int

    @classmethod
    def of(cls, group: Any) -> Group:
        """Of a ProcessGroup, or of its name."""
        private.check_distributed()
        found = _by_name(group) if isinstance(group, str) else group
        return cls(tuple(dist.get_process_group_ranks(found)), found.rank())

    @property
    def size(self) -> int:
        return len(self.ranks)

    def call(self, prim: str, *args: Any) -> Any:
        return call(f"prims.{prim}", *args, *self)

    def all_gather(self, a: Any) -> Any:
        """It takes a tensor with no dimensions too."""
        return self.call("all_gather", a if a.ndim else call("torch.unsqueeze", a, 0))

    def all_to_all(self, a: Any, received: Sequence[Any], sent: Sequence[Any]) -> Any:
        return self.call("all_to_all", a, tuple(received), tuple(sent))

    def equal_parts(self, a: Any) -> list[Any]:
        require(
            a.ndim > 0 and a.shape[0] % self.size == 0,
            f"the size of the group ({self.size}) must divide the first of a {type_text(a)}: pad "
            "it, or give the sizes of its parts",
        )
        return [a.shape[0] // self.size] * self.size


def require(condition: Any, message: str) -> None:
    if not _core.require(condition):
        raise MetaRuntimeError(f"{message}{_core.whereabouts()}")


def fill(target: Any, value: Any) -> None:
    """As a backend writes its result: unseen by autograd, and whatever the target's shape."""
    require(
        (target.dtype == value.dtype) & (target.numel() == value.numel()),
        f"the collective gives a {type_text(value)}, which does not fit its output, a "
        f"{type_text(target)}",
    )
    is_alike = target.ndim == value.ndim and all(
        _core.provable(m == n) for m, n in zip(target.shape, value.shape, strict=True)
    )
    with torch.no_grad():
        call("Tensor.copy_", target, value if is_alike else value.reshape(target.shape))
