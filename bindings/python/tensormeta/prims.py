"""The primitives. They are strict: no broadcasting, promotion or negative dimensions."""

from tensormeta import _namespace

__getattr__, __dir__ = _namespace.namespace(__name__)
