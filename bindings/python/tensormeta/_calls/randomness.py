"""Python's and NumPy's generators, whose draws a trace holds as constants."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

# The usual names of a draw, to find its line.
NAMES = frozenset(
    (
        *("random", "randint", "randrange", "rand", "randn", "choice", "choices", "sample"),
        *("shuffle", "uniform", "normal", "gauss", "integers", "permutation", "standard_normal"),
    )
)


class Saved(NamedTuple):
    get: Callable[[], Any]
    put: Callable[[Any], object]
    state: Any

    def has_drawn(self) -> bool:
        return not _same(self.get(), self.state)

    def restore(self) -> None:
        if self.has_drawn():
            self.put(self.state)


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, dict):
        return all(_same(a[key], b[key]) for key in a)
    return bool(a.tobytes() == b.tobytes() if hasattr(a, "tobytes") else a == b)


def _of_legacy(source: Any) -> Saved:
    def get() -> Any:
        return source.get_state(legacy=False)

    return Saved(get, source.set_state, get())


def save_shared() -> Iterator[Saved]:
    """The generators behind `random.random` and `numpy.random.rand`."""
    if (random := sys.modules.get("random")) is not None:
        yield Saved(random.getstate, random.setstate, random.getstate())
    if hasattr(numpy := sys.modules.get("numpy.random"), "get_state"):
        yield _of_legacy(numpy)


def save(value: Any) -> Saved | None:
    """None if it is not a generator."""
    random, numpy = sys.modules.get("random"), sys.modules.get("numpy.random")
    if random is not None and isinstance(value, random.SystemRandom):
        return Saved(object, id, None)  # It has no state, and always counts as having drawn.
    if random is not None and isinstance(value, random.Random):
        return Saved(value.getstate, value.setstate, value.getstate())
    if isinstance(value, getattr(numpy, "RandomState", ())):
        return _of_legacy(value)
    if numpy is not None and isinstance(value, numpy.Generator):
        bits = value.bit_generator
        return Saved(lambda: bits.state, lambda state: setattr(bits, "state", state), bits.state)
    return None
