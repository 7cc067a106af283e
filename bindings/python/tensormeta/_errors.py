"""The errors that tensormeta raises."""

from contextvars import ContextVar

# Collects the refusals of the trace that is being recorded, which the program might catch.
refusals: "ContextVar[list[MetaError] | None]" = ContextVar("refusals", default=None)


class MetaError(Exception):
    """The base of all of them. One for an invalid call is also what eager PyTorch raises."""


class MetaRuntimeError(MetaError, RuntimeError):
    """An invalid call, for which eager raises RuntimeError."""


class MetaIndexError(MetaError, IndexError):
    """An invalid call, for which eager raises IndexError."""


class MetaValueError(MetaError, ValueError):
    """An invalid call, for which eager raises ValueError."""


class MetaTypeError(MetaError, TypeError):
    """An invalid call, for which eager raises TypeError."""


class MetaNotImplementedError(MetaError, NotImplementedError):
    """A call for which eager has no kernel."""


class MetaAssertionError(MetaError, AssertionError):
    """An invalid call, for which eager raises AssertionError."""


class MetaZeroDivisionError(MetaError, ZeroDivisionError):
    """A division of a size or a number by zero."""


class MetaOverflowError(MetaError, OverflowError):
    """A number that is too large for its type."""


class MetaAttributeError(MetaError, AttributeError):
    """An invalid call, for which eager raises AttributeError."""


class _Refusal(MetaError):
    """Raised where eager would have gone on."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        if (raised := refusals.get()) is not None:
            raised.append(self)


class UnsupportedError(_Refusal, NotImplementedError):
    """The call is valid in PyTorch, and not supported here."""


class DataDependentError(UnsupportedError):
    """The answer needs a tensor's values."""


class UndecidableError(_Refusal):
    """A branch on a symbol that has no example."""


class GuardError(MetaError):
    """A trace was run on inputs that break a guard or a run-time assertion."""

    # Whether the run has already done what cannot be undone.
    is_final = False
    # Whether the value that has changed is one that the traced function itself assigns.
    is_own_doing = False


class MissingOpError(UnsupportedError, AttributeError):
    """A namespace has no such op. It is an AttributeError so that hasattr() works."""


class TraceWarning(UserWarning):
    """A run of the trace may differ from the function, for a reason that no guard can check."""


TraceWarning.__module__ = "tensormeta"
for _public in (MetaError, UnsupportedError, DataDependentError, UndecidableError, GuardError):
    _public.__module__ = "tensormeta"
