// What a family of torch ops includes: the core language, and the rules that the layer shares.
#pragma once

#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Runs an op's body under autocast, checks its dtype, and gives its results the layout and the
// aliasing that its traits declare.
Value ApplyLayerRules(const OpBase& op, Values args);

// `a` with exactly these strides, at offset 0. It is copied only if it differs.
Tensor WithStrides(const Tensor& a, SymInts strides);
Tensor WithFormat(const Tensor& a, MemoryFormat format);
// The same for dense strides with the dimensions in `order`, outermost first.
Tensor WithDimOrder(const Tensor& a, Ints order);

// The dtype and device that `options` ask for, or else the default ones, or those of `like`.
inline DType DTypeOr(const Options& options, DType otherwise) {
  return options.dtype.value_or(otherwise);
}
inline DType DTypeOf(const Options& options) { return DTypeOr(options, context.default_dtype); }
inline Device DeviceOf(const Options& options) {
  return options.device.value_or(context.default_device);
}
inline Device DeviceOf(const Options& options, const Tensor& like) {
  return options.device.value_or(like.device());
}

// Raises if autograd forbids a write to `target`.
void CheckWritable(const Tensor& target);
// For in-place ops that are written by hand: that check, then clang::copy_.
Tensor WriteInPlace(const Tensor& target, const Operand& source);

}  // namespace tensormeta::torch

#define TM_TORCH_FAMILY(name) TM_FAMILY(name, Layer::kTorch, ApplyLayerRules)
