"""PyTorch's functions, on proxies. Importing this does not import torch."""

from tensormeta import _namespace

__getattr__, __dir__ = _namespace.namespace(__name__)
