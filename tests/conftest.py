from tensormeta import _core

_core.verify_every_trace(True)
