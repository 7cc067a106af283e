# Written by bindings/make_stubs.py.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="misc, overload-cannot-match, overload-overlap, override"
import builtins as _b
from collections.abc import Sequence as _Sequence
from typing import Any as _Any, TypeAlias as _Alias, overload as _overload

from tensormeta._core import NumberProxy as _NumberProxy, SymBool as _SymBool, SymInt as _SymInt
from tensormeta._core import TensorProxy as _Tensor

_Scalar: _Alias = _b.complex | _NumberProxy | _Tensor
_Size: _Alias = _b.int | _SymInt | _Tensor
_Sizes: _Alias = _Size | _Sequence[_Size]

def as_nested_tensor(ts: _Any, *, layout: _b.str = 'strided', dtype: _Any = None, device: _Any = None, requires_grad: _b.bool = False) -> _Any: ...
def masked_select(tensor: _Tensor, mask: _Tensor) -> _Any: ...
def nested_tensor(tensor_list: _Any, *, layout: _b.str = 'strided', dtype: _Any = None, device: _Any = None, requires_grad: _b.bool = False) -> _Any: ...
def nested_tensor_from_jagged(values: _Tensor, offsets: _Tensor | None = None, lengths: _Tensor | None = None, jagged_dim: _Size | None = None, min_seqlen: _Size | None = None, max_seqlen: _Size | None = None) -> _Any: ...
def to_padded_tensor(input: _Any, padding: _Scalar, output_size: _Sizes | None = None) -> _Any: ...
