"""The settings of torch that a trace was made under."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import _core, _hooks
from .._errors import GuardError


class Modes(NamedTuple):
    grad_enabled: bool
    # The dtype for each type of device where it is on.
    autocast: dict[str, Any]
    default_dtype: Any
    default_device: str

    @classmethod
    def current(cls) -> Modes:
        api = _hooks.api
        autocast = api.autocast_state() if api.is_any_autocast_enabled() else {}
        return cls(
            api.is_grad_enabled(), autocast, api.get_default_dtype(), str(api.default_device())
        )

    def check(self, now: Modes, values: Iterable[Any]) -> None:
        """Raises GuardError for a setting that is on `now`, and would give other `values`."""
        if now.default_dtype != self.default_dtype:
            raise GuardError(
                f"the default dtype is {now.default_dtype}, and was {self.default_dtype} when "
                "traced"
            )
        if now.default_device not in ("cpu", self.default_device):
            raise GuardError(
                f"the default device is {now.default_device}, and was {self.default_device} when "
                "traced"
            )
        changed = {kind for kind, dtype in now.autocast.items() if self.autocast.get(kind) != dtype}
        for value in values if changed else ():
            if isinstance(value, _core.TensorProxy) and (kind := value.device.type) in changed:
                raise GuardError(
                    f"autocast on {kind} is {now.autocast[kind]}, and was "
                    f"{self.autocast.get(kind, 'off')} when traced: trace under the same autocast"
                )

    def repeat_switches(self, left: Modes) -> None:
        """Switches what the function did, and did not switch back."""
        import torch

        if left.grad_enabled != self.grad_enabled:
            torch.set_grad_enabled(left.grad_enabled)
        if left.default_dtype != self.default_dtype:
            torch.set_default_dtype(left.default_dtype)
