"""The errors that tensormeta raises."""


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


class UnsupportedError(MetaError, NotImplementedError):
    """The call is valid in PyTorch, and not supported here."""


class DataDependentError(UnsupportedError):
    """The answer needs a tensor's values."""


class UndecidableError(MetaError):
    """A branch on a symbol that has no example."""


class GuardError(MetaError):
    """A trace was run on inputs that break a guard or a run-time assertion."""


class MissingOpError(UnsupportedError, AttributeError):
    """A namespace has no such op. It is an AttributeError so that hasattr() works."""


for _public in (MetaError, UnsupportedError, DataDependentError, UndecidableError, GuardError):
    _public.__module__ = "tensormeta"
