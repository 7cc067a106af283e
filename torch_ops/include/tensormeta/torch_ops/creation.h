// New tensors of a given shape that hold one value, or none.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(SymInts size, std::optional<MemoryFormat> memory_format,
                       const Options& options)>
    empty;
extern const Op<Tensor(SymInts size, const Options& options)> zeros, ones;
extern const Op<Tensor(SymInts size, const Scalar& fill_value, const Options& options)> full;
extern const Op<Tensor(const Scalar& value, const Options& options)> scalar_tensor;
extern const Op<Tensor(SymInts size, SymInts stride, const Options& options)> empty_strided;
extern const Op<Tensor(SymInts size, Ints physical_layout, const Options& options)> empty_permuted;

// With the shape, layout, dtype and device of `self`, unless they are given.
extern const Op<Tensor(const Tensor& self, std::optional<MemoryFormat> memory_format,
                       const Options& options)>
    empty_like, zeros_like, ones_like;
extern const Op<Tensor(const Tensor& self, const Scalar& fill_value,
                       std::optional<MemoryFormat> memory_format, const Options& options)>
    full_like;

// With the dtype and device of `self`, unless they are given.
extern const Op<Tensor(const Tensor& self, SymInts size, const Options& options)> new_empty,
    new_zeros, new_ones;
extern const Op<Tensor(const Tensor& self, SymInts size, const Scalar& fill_value,
                       const Options& options)>
    new_full;
extern const Op<Tensor(const Tensor& self, SymInts size, SymInts stride, const Options& options)>
    new_empty_strided;

}  // namespace tensormeta::torch
