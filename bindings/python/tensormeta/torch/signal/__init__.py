"""Holds `windows`."""

from tensormeta import _namespace

__getattr__, __dir__ = _namespace.namespace(__name__)
