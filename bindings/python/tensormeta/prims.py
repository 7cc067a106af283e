"""The primitives. They are strict: no broadcasting, promotion or negative dimensions."""

from tensormeta._proxies.namespace import namespace as _namespace

__getattr__, __dir__ = _namespace(__name__)
