"""A function that runs by its traces, and makes another whenever none of them holds."""

from __future__ import annotations

import collections
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._errors import GuardError

if TYPE_CHECKING:
    from .trace import Trace

_log = logging.getLogger("tensormeta")
_MOST_REASONS = 1000


class Cached:
    """What `tensormeta.cached` gives. It is called as the function is.

    Attributes:
        traces: Those that are kept, with the one that ran last in front.
        reasons: For each time that it traced again, why the trace in front did not hold.
    """

    __module__ = "tensormeta"

    def __init__(self, make: Callable[..., Trace], limit: int = 8) -> None:
        self._make = make
        self._limit = limit
        self.traces: tuple[Trace, ...] = ()
        self.reasons: collections.deque[str] = collections.deque(maxlen=_MOST_REASONS)

    def add(self, /, *args: Any, **kwargs: Any) -> Trace:
        """Traces on these arguments. With proxies of symbolic size, one trace serves many calls."""
        made = self._make(*args, **kwargs)
        self._put_first(made)
        return made

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        reason = None
        for candidate in self.traces:
            try:
                candidate._boundary.check_same_modes()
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
        return self.add(*args, **kwargs)._run(args, kwargs, undoable=False)

    def _put_first(self, used: Trace) -> None:
        self.traces = (used, *(other for other in self.traces if other is not used))[: self._limit]
