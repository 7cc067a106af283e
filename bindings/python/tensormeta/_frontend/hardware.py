"""Answers torch's questions about a device from `tensormeta.target`, with no such hardware."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import torch

from .. import _core, _types
from .._errors import MetaAttributeError

Function = Callable[..., Any]

_ACCELERATORS = ("cuda", "xpu", "mps", "mtia")


def _current_index() -> int:
    return _core.target()[1].index or 0


def _count() -> int:
    """The devices up to the target, or up to the current one."""
    target, current, _ = _core.target()
    return max(device.index or 0 for device in (target, current) if device) + 1


def _select(device: Any) -> None:
    """As in torch, a negative index changes nothing."""
    target, current, capability = _core.target()
    index = device if isinstance(device, int) else _types.device(device).index or 0
    if index >= 0:
        _core.set_target(target, _types.device(current.type, index), capability)


def _enter_device(switch: Any) -> None:
    switch.prev_idx = _current_index()
    _select(switch.idx)


def _exit_device(switch: Any, *error: Any) -> bool:
    _select(switch.prev_idx)
    return False


def _capability(device: Any = None) -> tuple[int, int]:
    return divmod(_core.target()[2], 10)


class _Properties:
    """What a target says of torch.cuda.get_device_properties."""

    def __init__(self, device: Any = None) -> None:
        self.major, self.minor = _capability()
        self.name = f"CUDA target {self.major}.{self.minor}"

    def __getattr__(self, name: str) -> NoReturn:
        raise MetaAttributeError(f"a target has a compute capability and a name, but no {name}")


def _accelerator(check_available: bool = False) -> torch.device:
    return torch.device(_core.target()[1].type)


def _has_bfloat16(including_emulation: bool = True) -> bool:
    return including_emulation or _capability() >= (8, 0)


def _wait(*args: Any, **kwargs: Any) -> None:
    """A trace has no queue to wait for: its nodes are in the program's order."""


class _Event:
    record = wait = synchronize = _wait


class _Stream(torch.Stream):
    wait_event = wait_stream = synchronize = __enter__ = __exit__ = _wait  # type: ignore[assignment]

    def record_event(self, event: Any = None) -> Any:
        return event or _Event()


def _stream(*args: Any, **kwargs: Any) -> _Stream:
    return _Stream(torch.device("cpu"))


def _table() -> Iterator[tuple[tuple[str, ...], Any, dict[str, Function]]]:
    """The kinds of target, and for those what stands in for each attribute of an owner."""
    shared: dict[str, Function] = {
        "is_available": lambda: True,
        "device_count": _count,
        "synchronize": _wait,
    }
    for kind in _ACCELERATORS:
        owner = getattr(torch, kind)
        yield (kind,), owner, shared | {"current_device": _current_index, "set_device": _select}
        if hasattr(owner, "device"):
            yield (kind,), owner.device, {"__enter__": _enter_device, "__exit__": _exit_device}
    any_kind: dict[str, Function] = {
        "current_accelerator": _accelerator,
        "current_device_index": _current_index,
        "set_device_index": _select,
    }
    yield _ACCELERATORS, torch.accelerator, shared | any_kind
    cuda: dict[str, Function] = {
        "get_device_capability": _capability,
        "get_device_name": lambda device=None: _Properties().name,
        "get_device_properties": _Properties,
        "is_bf16_supported": _has_bfloat16,
        "is_current_stream_capturing": lambda: False,
        **dict.fromkeys(("current_stream", "default_stream", "stream"), _stream),
        "set_stream": _wait,
    }
    yield ("cuda",), torch.cuda, cuda
    yield ("cuda",), torch.cuda.Stream, {"__new__": _stream}
    yield ("cuda",), torch.cuda.Event, {"__new__": lambda *args, **kwargs: _Event()}
    yield ("cuda",), torch.cuda.nvtx, dict.fromkeys(("range_push", "range_pop", "mark"), _wait)


def _either(kinds: tuple[str, ...], stand_in: Function, original: Function) -> Function:
    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        target = _core.target()[0]
        return (stand_in if target and target.type in kinds else original)(*args, **kwargs)

    return call


_lock = threading.Lock()
_open_targets = 0
_undo = contextlib.ExitStack()


def _install() -> None:
    for kinds, owner, functions in _table():
        for name in functions.keys() & vars(owner).keys():
            original = vars(owner)[name]
            _undo.callback(setattr, owner, name, original)
            setattr(owner, name, _either(kinds, functions[name], original))


@contextlib.contextmanager
def stand_ins() -> Iterator[None]:
    """torch is changed while any thread has a target. The others still get torch's answers."""
    global _open_targets
    try:
        with _lock:
            _open_targets += 1
            if _open_targets == 1:
                _install()
        yield
    finally:
        with _lock:
            _open_targets -= 1
            if _open_targets == 0:
                _undo.close()
