"""What a trace could neither record nor guard."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .. import _core
from .._errors import MetaError, MissingOpError, TraceWarning
from .code import is_torchs_or_ours, origin_of_file, users_line


class Caveat(NamedTuple):
    """A way in which a run may differ from the function, though no guard fails.

    Attributes:
        kind: "swallowed" if the program caught one of tensormeta's refusals, "random" if it drew
            from Python's or NumPy's generator, and "text" if it formatted a number or a tensor
            whose value only a run knows.
        source: The user's line, or None.
        message: What happened, in words.
    """

    kind: str
    source: _core.Source | None
    message: str

    def __str__(self) -> str:
        return self.message if self.source is None else f"{self.message} ({self.source})"


Caveat.__module__ = "tensormeta"


def note_text(what: str) -> None:
    """For the method that turns `what` into text, which is no caveat if tensormeta called it."""
    watcher, caller = _core.current_watcher(), sys._getframe(2)
    if watcher is None or not _core.is_tracing():
        return
    if origin_of_file(caller.f_code.co_filename) != "ours":
        message = f"the program turned {what} into text, which does not hold its value"
        watcher.caveats.append(Caveat("text", users_line(caller), message))


def swallowed(refusals: Iterable[MetaError]) -> Iterator[Caveat]:
    """Of the refusals that were raised in a trace that went on, those that the program caught."""
    for error in refusals:
        entry = error.__traceback__  # It begins at the frame that caught the error.
        if entry is None or isinstance(error, MissingOpError):
            continue
        if origin_of_file(entry.tb_frame.f_code.co_filename) == "ours":
            continue
        source = None
        while entry is not None:
            if not is_torchs_or_ours(entry.tb_frame):
                code = entry.tb_frame.f_code
                source = _core.Source(code.co_filename, entry.tb_lineno, code.co_name)
            entry = entry.tb_next
        reason = str(error).partition("\n")[0]
        message = f"the program caught a refusal, and so may not take eager's path: {reason}"
        yield Caveat("swallowed", source, message)


def report(caveats: Iterable[Caveat]) -> tuple[Caveat, ...]:
    """One for each kind and line. It warns of all but text, which is nearly always a message."""
    distinct: dict[tuple[str, str], Caveat] = {}
    for caveat in caveats:
        distinct.setdefault((caveat.kind, str(caveat.source)), caveat)
    for kind, source, message in distinct.values():
        if kind != "text":
            place = ("<unknown>", 0) if source is None else (source.file, source.line)
            warnings.warn_explicit(message, TraceWarning, *place)
    return tuple(distinct.values())
