"""The data of weights as bytes, and weights that are read from a file when first used."""

from __future__ import annotations

import ctypes
import threading
from typing import Any

from .. import _core, _hooks
from .._calls.boundary import Weight


class Store:
    """Makes each weight of a file once, so that weights share storage as they did."""

    def __init__(self, file: _core.TraceFile, parameters: list[bool]) -> None:
        self.file = file
        self.parameters = parameters
        self._proxies = [proxy for _, proxy in file.recording.captured()]
        self._storages: dict[int, Any] = {}
        self._tensors: dict[int, Any] = {}
        self._lock = threading.Lock()

    def read(self, position: int) -> Any:
        """The storage's bytes as they are now, or None."""
        if (storage := self._storages.get(self._proxies[position].storage_id)) is not None:
            return _bytes_of(storage)
        size = self.file.storage_bytes(position)
        if size is None:
            return None
        self.file.read_storage(position, data := bytearray(size))
        return data

    def tensor(self, position: int) -> Any:
        with self._lock:
            if position not in self._tensors:
                self._tensors[position] = self._make(position)
            return self._tensors[position]

    def _make(self, position: int) -> Any:
        import torch

        proxy = self._proxies[position]
        with _hooks.api.without_modes(), torch.inference_mode(False):
            if proxy.storage_id not in self._storages:
                self._storages[proxy.storage_id] = self._read_storage(position)
            storage = self._storages[proxy.storage_id]
            tensor = torch.empty(0, dtype=_core.to_torch(proxy.dtype), device=storage.device)
            strides, offset, _ = _core.layout_of(proxy)
            tensor.set_(storage, offset, proxy.shape, strides)  # type: ignore[arg-type]
            tensor = tensor.conj() if proxy.is_conj() else tensor
            tensor = torch.ops.aten._neg_view(tensor) if proxy.is_neg() else tensor
            if self.parameters[position]:
                return torch.nn.Parameter(tensor, proxy.requires_grad)
            return tensor.requires_grad_(proxy.requires_grad)

    def _read_storage(self, position: int) -> Any:
        import torch

        proxy, size = self._proxies[position], self.file.storage_bytes(position)
        if size is None:
            return torch.UntypedStorage(proxy.storage_bytes, device="meta")
        storage = torch.UntypedStorage(size, device="cpu")
        self.file.read_storage(position, _bytes_of(storage))
        return storage if proxy.is_cpu else storage.to(device=_core.to_torch(proxy.device))


class FileWeight(Weight):
    """Holds a Store and a position in place of a tensor."""

    tensor = property(lambda self: self[2][0].tensor(self[2][1]))
    is_parameter = property(lambda self: self[2][0].parameters[self[2][1]])

    def read_storage(self) -> Any:
        return self[2][0].read(self[2][1])


def _bytes_of(storage: Any) -> Any:
    """A buffer on a storage's own memory, if that is the CPU's. None if it has no data."""
    if storage.device.type == "meta":
        return None
    storage = storage.cpu()
    buffer = (ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr() or id(storage))
    buffer.owner = storage
    return buffer


def data_of(weight: Weight) -> Any:
    """A buffer of the storage that the weight's traced strides and offset address, or None."""
    # One that is in a file reads it, which needs no torch.
    if (read := getattr(weight, "read_storage", None)) is not None:
        return read()
    tensor, proxy = weight.tensor, weight.proxy
    if not hasattr(tensor, "untyped_storage") or isinstance(tensor, _core.TensorProxy):
        return None
    strides, offset, _ = _core.layout_of(proxy)
    now = tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset()
    storage = tensor.untyped_storage()
    if (*now, storage.nbytes()) != (
        _core.to_torch(proxy.dtype),
        proxy.shape,
        strides,
        offset,
        proxy.storage_bytes,
    ):
        raise _core.GuardError(f"{weight.name} has another type or layout than when it was traced")
    return _bytes_of(storage)
