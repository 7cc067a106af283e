"""The one module that C++ imports, and the one way for a package to reach one above it.

Each name is imported on first use, which also keeps torch out of `import tensormeta`.
"""

import os

from . import _errors as errors
from . import _types as types

__all__ = ["PACKAGE_FOLDER", "errors", "types"]

# Frames of files under it are ours, and not the user's.
PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep

# The module that has each name, or that is it if the name ends its path.
_MODULES = {
    "NestedProxy": "_proxies.nested",
    "Node": "_frontend.numbers",
    "SHARDING": "_frontend.private",
    "as_number": "_proxies.numbers",
    "begin_draws": "_frontend.generators",
    "call_backward": "_frontend.autograd",
    "check_capture": "_frontend.subclasses",
    "compare": "_frontend.comparisons",
    "compute_example": "_traces.trace",
    "end_draws": "_frontend.generators",
    "find": "_proxies.namespace",
    "find_custom_op": "_traces.files",
    "find_library_op": "_frontend.library",
    "from_numpy": "_frontend.private",
    "functional_collectives": "_frontend.private",
    "grad_mode": "_frontend.autograd",
    "index_tensor": "_proxies.data",
    "library_op_gradient": "_frontend.library_gradients",
    "max_seqlen_of": "_frontend.private",
    "process_groups": "_frontend.private",
    "record_maker": "_proxies.records",
    "reference_of": "_proxies.reference",
    "stand_ins": "_frontend.hardware",
    "subclasses": "_frontend.subclasses",
    "api": "_frontend.api",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._frontend import api as api
    from ._frontend import subclasses as subclasses
    from ._frontend.autograd import call_backward as call_backward
    from ._frontend.autograd import grad_mode as grad_mode
    from ._frontend.comparisons import compare as compare
    from ._frontend.hardware import stand_ins as stand_ins
    from ._frontend.library import find_library_op as find_library_op
    from ._frontend.numbers import Node as Node
    from ._frontend.private import SHARDING as SHARDING
    from ._frontend.private import from_numpy as from_numpy
    from ._frontend.private import functional_collectives as functional_collectives
    from ._frontend.private import max_seqlen_of as max_seqlen_of
    from ._frontend.private import process_groups as process_groups
    from ._traces.files import find_custom_op as find_custom_op

else:

    def __getattr__(name):
        from importlib import import_module

        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f"tensormeta.{_MODULES[name]}")
        found = module if _MODULES[name].endswith(f".{name}") else getattr(module, name)
        globals()[name] = found
        return found
