"""torch.signal.windows, on proxies."""

from tensormeta import _namespace

__getattr__, __dir__ = _namespace.namespace(__name__)
