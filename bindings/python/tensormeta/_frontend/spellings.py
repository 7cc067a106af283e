"""ATen's other names for what tensormeta has. Each is traced as the calls that it makes."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from .._errors import UnsupportedError

aten = torch.ops.aten


def _same(self: Any) -> Any:
    return self


def _nothing(*_args: Any, **_kwargs: Any) -> None:
    return None


def _in_place(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: self.copy_(function(self, *args, **kwargs))


def _on_a_clone(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: function(self.clone(), *args, **kwargs)


def _copied(view: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: view(*args, **kwargs).clone(
        memory_format=torch.contiguous_format
    )


def _add_relu(self: Any, other: Any, alpha: Any = 1) -> Any:
    return torch.add(self, other, alpha=alpha).relu()


def _aminmax(self: Any, dim: int | None = None, keepdim: bool = False) -> Any:
    return tuple(torch.aminmax(self, dim=dim, keepdim=keepdim))


def _cast(dtype: torch.dtype, self: Any, non_blocking: bool = False) -> Any:
    return self.to(dtype)


def _cholesky_solve_helper(self: Any, A: Any, upper: bool) -> Any:
    return torch.cholesky_solve(self, A, upper)


def _pad_enum(self: Any, pad: Any, mode: int, value: float | None = None) -> Any:
    return F.pad(self, pad, ("reflect", "replicate", "circular", "constant")[mode], value)


def _slice_inverse(
    self: Any, src: Any, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Any:
    return self.as_strided(src.shape, src.stride(), src.storage_offset())


def _unflatten_dense_tensors(flat: Any, tensors: Any) -> Any:
    ends = itertools.accumulate(tensor.numel() for tensor in tensors)
    pairs = zip(tensors, ends, strict=True)
    return [flat[end - like.numel() : end].view(like.shape) for like, end in pairs]


def _convolution(
    self: Any,
    weight: Any,
    kernel_size: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
) -> Any:
    function = F.conv2d if weight.ndim == 4 else F.conv3d
    return function(self, weight, bias, stride, padding, dilation)


def _transposed_convolution(
    self: Any,
    weight: Any,
    kernel_size: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    dilation: Any = 1,
) -> Any:
    function = F.conv_transpose2d if weight.ndim == 4 else F.conv_transpose3d
    return function(self, weight, bias, stride, padding, output_padding, 1, dilation)


def _inside_levels(self: Any, scale: Any, zero_point: Any, low: int, high: int) -> Any:
    """The mask through which a fake quantization passes gradients."""
    scaled = self.detach().to(torch.promote_types(self.dtype, torch.float32)) * scale.reciprocal()
    is_whole = not zero_point.is_floating_point()
    level = scaled.round() + zero_point if is_whole else (scaled + zero_point).round()
    return (level >= low) & (level <= high)


def _fake_quantize_with_mask(
    self: Any, scale: float, zero_point: int, quant_min: int, quant_max: int
) -> Any:
    rounded = torch.fake_quantize_per_tensor_affine(self, scale, zero_point, quant_min, quant_max)
    grid = (
        self.new_full((), scale, dtype=torch.float32),
        self.new_full((), zero_point, dtype=torch.int64),
    )
    return rounded, _inside_levels(self, *grid, quant_min, quant_max)


def _fake_quantize_if_enabled(
    self: Any, scale: Any, zero_point: Any, fake_quant_enabled: Any, quant_min: int, quant_max: int
) -> Any:
    rounded = torch.fake_quantize_per_tensor_affine(self, scale, zero_point, quant_min, quant_max)
    grid = scale.reshape(()).float(), zero_point.reshape(()).int()
    is_off = fake_quant_enabled.reshape(()) == 0
    return torch.where(is_off, self, rounded), _inside_levels(
        self, *grid, quant_min, quant_max
    ) | is_off


def _fake_quantize_channels_with_mask(
    self: Any, scale: Any, zero_point: Any, axis: int, quant_min: int, quant_max: int
) -> Any:
    rounded = torch.fake_quantize_per_channel_affine(
        self, scale, zero_point, axis, quant_min, quant_max
    )
    shape = [-1 if dim == axis else 1 for dim in range(self.ndim)]
    grid = scale.reshape(shape).float(), zero_point.reshape(shape)
    return rounded, _inside_levels(self, *grid, quant_min, quant_max)


def _rrelu_with_noise(
    self: Any,
    noise: Any,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: Any = None,
) -> Any:
    if training:
        raise UnsupportedError("rrelu_with_noise is supported only outside training: use F.rrelu")
    return F.rrelu(self, lower, upper)


def _checked(check: Callable[..., Any]) -> Callable[..., Any]:
    """An assertion's functional form, which passes a token on."""

    def call(*args: Any, **kwargs: Any) -> Any:
        token = kwargs.pop("dep_token") if "dep_token" in kwargs else args[-1]
        check(*(arg for arg in args if arg is not token), **kwargs)
        return token.clone()

    return call


def _range_check(check: Callable[..., Any]) -> Callable[..., Any]:
    return _checked(lambda size, min, max: check(size, min=min, max=max))


_CASTS = {
    "Byte": torch.uint8,
    "Char": torch.int8,
    "Double": torch.float64,
    "Float": torch.float32,
    "Half": torch.float16,
    "Int": torch.int32,
    "Long": torch.int64,
    "Short": torch.int16,
}

SPELLINGS: dict[str, Callable[..., Any]] = {
    **{f"_cast_{name}": functools.partial(_cast, dtype) for name, dtype in _CASTS.items()},
    **dict.fromkeys(("lift", "lift_fresh"), _same),
    "lift_fresh_copy": lambda self: self.clone(memory_format=torch.contiguous_format),
    "_lazy_clone": lambda self: self.clone(),
    **dict.fromkeys(("thnn_conv2d", "_slow_conv2d_forward", "slow_conv_dilated2d"), _convolution),
    **dict.fromkeys(("slow_conv3d", "slow_conv3d_forward", "slow_conv_dilated3d"), _convolution),
    **dict.fromkeys(("slow_conv_transpose2d", "slow_conv_transpose3d"), _transposed_convolution),
    "_add_relu": _add_relu,
    "_add_relu_": _in_place(_add_relu),
    "_aminmax": _aminmax,
    "_cholesky_solve_helper": _cholesky_solve_helper,
    "_conj_copy": _copied(lambda self: self.conj()),
    "_dim_arange": lambda like, dim: torch.arange(like.size(dim), device=like.device),
    "_efficientzerotensor": lambda size, **options: torch.zeros(size, **options),
    "_euclidean_dist": lambda x1, x2: torch.cdist(x1, x2, compute_mode="use_mm_for_euclid_dist"),
    "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams": _fake_quantize_if_enabled,
    "_functional_assert_async": _checked(aten._assert_async.msg),
    "_functional_assert_scalar": _checked(aten._assert_scalar),
    "_functional_sym_constrain_range": _range_check(aten.sym_constrain_range),
    "_functional_sym_constrain_range_for_size": _range_check(aten.sym_constrain_range_for_size),
    "_index_put_impl": _on_a_clone(aten._index_put_impl_),
    "_make_dep_token": lambda **options: torch.empty(()),
    "_neg_view_copy": _copied(aten._neg_view),
    "_pad_enum": _pad_enum,
    "_reshape_alias_copy": _copied(aten._reshape_alias),
    "_shape_as_tensor": lambda self: torch.tensor(
        list(self.shape), dtype=torch.int64, device="cpu"
    ),
    "_to_cpu": lambda tensors: [tensor.cpu() for tensor in tensors],
    "data": lambda self: self.data,
    "dense_dim": lambda self: self.ndim,
    "embedding_renorm": _on_a_clone(aten.embedding_renorm_),
    "fake_quantize_per_channel_affine_cachemask": _fake_quantize_channels_with_mask,
    "fake_quantize_per_channel_affine_cachemask_backward": lambda grad, mask: grad * mask,
    "fake_quantize_per_tensor_affine_cachemask": _fake_quantize_with_mask,
    "fake_quantize_per_tensor_affine_cachemask_backward": lambda grad, mask: grad * mask,
    "flatten_dense_tensors": lambda tensors: torch.cat([t.reshape(-1) for t in tensors]),
    "gelu_": _in_place(F.gelu),
    "is_leaf": lambda self: self.is_leaf,
    "nonzero_numpy": lambda self: list(self.nonzero(as_tuple=True)),
    "record_stream": _nothing,
    "resize": _on_a_clone(aten.resize_),
    "resize_as": _on_a_clone(aten.resize_as_),
    "rrelu_with_noise": _rrelu_with_noise,
    "rrelu_with_noise_": _in_place(_rrelu_with_noise),
    "slice_inverse": _slice_inverse,
    "sparse_dim": lambda self: 0,
    "unflatten_dense_tensors": _unflatten_dense_tensors,
}
