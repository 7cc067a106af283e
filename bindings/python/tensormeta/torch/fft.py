"""torch.fft, on proxies."""

from tensormeta._proxies.namespace import namespace as _namespace

__getattr__, __dir__ = _namespace(__name__)
