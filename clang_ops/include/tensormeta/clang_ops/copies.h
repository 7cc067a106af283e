// Conversions, joins and writes.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

// These return their operand if it is already as asked.
extern const Op<Tensor(const Tensor& a, DType dtype)> convert;
extern const Op<Tensor(const Tensor& a, Device device)> to_device;
extern const Op<Tensor(const Tensor& a, MemoryFormat format)> contiguous;

// Always a copy.
extern const Op<Tensor(const Tensor& a, MemoryFormat format)> clone;

// These promote, and give contiguous results.
extern const Op<Tensor(Tensors tensors, int64_t dim)> cat;
extern const Op<Tensor(Tensors tensors, int64_t dim)> stack;

// Pads the last low.size() dimensions, in their order. Negative amounts remove elements.
extern const Op<Tensor(const Tensor& a, SymInts low, SymInts high, const Scalar& value)> pad;

extern const Op<Tensor(const Tensor& a, Ints dims)> flip;

// Converts and broadcasts `source`, stores it in `target`, and returns `target`.
extern const Op<Tensor(const Tensor& target, const Operand& source)> copy_;

// `a` in the dtype in which eager does arithmetic on it: float32 for the narrower floats.
inline Tensor Widen(const Tensor& a) { return convert(a, ComputeType(a.dtype())); }

}  // namespace tensormeta::clang
