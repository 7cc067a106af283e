"""A function that runs by its traces, and makes another whenever none of them holds."""

from __future__ import annotations

import collections
import logging
from collections.abc import Callable
from typing import Any

from .._errors import GuardError, MetaTypeError, MetaValueError
from .._traces.trace import Trace
from .tracing import trace

_log = logging.getLogger("tensormeta")
_MOST_REASONS = 1000


class Cached:
    """What `tensormeta.cached` gives. It is called as the function is.

    Attributes:
        traces: Those that are kept, with the one that ran last in front.
        reasons: For each time that it traced again, why the trace in front did not hold.
    """

    __module__ = "tensormeta"

    def __init__(
        self, fn: Callable[..., Any], transform: Callable[[Trace], Trace] | None, limit: int
    ) -> None:
        self.__wrapped__ = fn
        self._transform = transform
        self._limit = limit
        self.traces: tuple[Trace, ...] = ()
        self.reasons: collections.deque[str] = collections.deque(maxlen=_MOST_REASONS)

    def add(self, /, *args: Any, **kwargs: Any) -> Trace:
        """Traces on these arguments. With proxies of symbolic size, one trace serves many calls."""
        made = trace(self.__wrapped__, *args, **kwargs)
        made = made if self._transform is None else self._transform(made)
        self._put_first(made)
        return made

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        reason = None
        for candidate in self.traces:
            try:
                result = candidate._run(args, kwargs, undoable=True)
            except GuardError as error:
                if error.is_final:
                    raise
                reason = reason or str(error)
            else:
                self._put_first(candidate)
                return result
        if reason is not None:
            self.reasons.append(reason)
            _log.info("tracing %s again: %s", self.traces[0]._boundary.name, reason)
        return self.add(*args, **kwargs).run(*args, **kwargs)

    def _put_first(self, used: Trace) -> None:
        self.traces = (used, *(other for other in self.traces if other is not used))[: self._limit]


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
    return Cached(fn, transform, limit)
