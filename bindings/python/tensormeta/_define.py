"""Ops defined from Python."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._core import Op

# What Trace.run calls for each op that was given an implementation.
implementations: dict[Op, Callable[..., Any]] = {}
