"""Holds `functional`. For modules, trace torch's own."""

from tensormeta import _namespace

__getattr__, __dir__ = _namespace.namespace(__name__)
