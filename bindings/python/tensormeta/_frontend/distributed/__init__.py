"""torch.distributed in traced code. The rest of this package loads once a job has begun.

It stands in for parts of torch that no mode sees, so its files name those parts themselves.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import torch

from ... import _core
from ..._errors import UnsupportedError
from .. import patches, private

_has_begun = torch.distributed.is_initialized if torch.distributed.is_available() else bool


def followed(function: Callable[..., Any]) -> Callable[..., Any]:
    """What a trace calls for `function`, so that it records communication and sends nothing."""
    if not _has_begun():
        return function
    from . import following

    return following.around(function)


def _name_new_group(*args: Any, **kwargs: Any) -> NoReturn:
    raise UnsupportedError(
        "init_process_group, new_group, split_group and a new DeviceMesh are not supported in "
        f"traced code, since they talk to the other processes: call them first{_core.whereabouts()}"
    )


if private.NAME_GROUP:
    patches.patch(*private.NAME_GROUP)(_name_new_group)
