"""The core language: broadcasting, promotion and indexing, on top of the primitives."""

from tensormeta import _namespace

__getattr__, __dir__ = _namespace.namespace(__name__)
