"""tensormeta.cached."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._errors import MetaTypeError, MetaValueError
from .._traces.cached import Cached
from .._traces.trace import Trace
from .tracing import trace


def cached(
    fn: Callable[..., Any], /, *, transform: Callable[[Trace], Trace] | None = None, limit: int = 8
) -> Cached:
    """Wraps `fn` so that each call runs a trace of it, made anew if no earlier one holds.

    Args:
        transform: Is given each new trace, and returns the one to run, such as a lowered one.
        limit: How many traces to keep. The one that has not run for longest goes first.
    """
    if not callable(fn):
        raise MetaTypeError(f"cached() takes a function or a module, not a {type(fn).__name__}")
    if limit < 1:
        raise MetaValueError(f"limit must be at least 1, not {limit}")

    def make(*args: Any, **kwargs: Any) -> Trace:
        made = trace(fn, *args, **kwargs)
        return made if transform is None else transform(made)

    return Cached(make, limit)
