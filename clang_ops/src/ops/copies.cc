#include "tensormeta/clang_ops/copies.h"

#include <algorithm>

#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/clang_ops/creation.h"
#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/clang_ops/operands.h"
#include "tensormeta/clang_ops/views.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::clang {
namespace {

Tensor Convert(const Tensor& a, DType dtype) {
  if (a.dtype() == dtype) return a;
  TM_CHECK_AS(kNotImplemented, a.dtype() != kFloat4E2M1FNX2 && dtype != kFloat4E2M1FNX2,
              kFloat4E2M1FNX2, " packs two numbers in an element, and does not convert");
  return prims::convert_element_type(a, dtype);
}

Tensor ToDevice(const Tensor& a, Device device) {
  return a.device() == device ? a : prims::device_put(a, device);
}

Tensor Clone(const Tensor& a, MemoryFormat format) {
  return prims::copy(a, format == MemoryFormat::kPreserve ? PreservedStrides(a)
                                                          : FormatStrides(a.shape(), format));
}

Tensor Contiguous(const Tensor& a, MemoryFormat format) {
  Tensor result = IsContiguous(a, format) ? a : prims::copy(a, FormatStrides(a.shape(), format));
  NoteViewOrCopy(a, result);
  return result;
}

Tensor Cat(Tensors tensors, int64_t dim) {
  TM_CHECK_VALUE(!tensors.empty(), "there must be at least one tensor");
  const Tensor& first = tensors[0];
  TM_CHECK(first.rank() > 0, "0-d tensors cannot be concatenated: use stack");
  dim = CanonicalDim(dim, first.rank());
  bool same_dtype = true;
  for (size_t i = 1; i < tensors.size(); ++i) {
    const Tensor& a = tensors[i];
    CheckSameDevice(first, a, "the tensors");
    TM_CHECK(a.rank() == first.rank(), "the tensors must have the same rank, but tensor ", i,
             " is ", a.shape(), " and the first is ", first.shape());
    for (int64_t other = 0; other < a.rank(); ++other) {
      TM_CHECK(other == dim || Require(a.shape()[other] == first.shape()[other]),
               "sizes may differ only in dimension ", dim, ", but in dimension ", other, " tensor ",
               i, " has ", a.size(other), " and the first has ", first.size(other));
    }
    same_dtype = same_dtype && a.dtype() == first.dtype();
  }
  if (same_dtype) return prims::cat(tensors, dim);
  const DType dtype = ResultType(tensors);
  TensorList converted;
  for (const Tensor& a : tensors) converted.push_back(convert(a, dtype));
  return prims::cat(converted, dim);
}

Tensor Stack(Tensors tensors, int64_t dim) {
  TM_CHECK(!tensors.empty(), "there must be at least one tensor");
  dim = CanonicalDim(dim, tensors[0].rank() + 1);
  TensorList slices;
  for (const Tensor& a : tensors) {
    CheckSameShape(tensors[0], a, "the tensors");
    slices.push_back(unsqueeze(a, {dim}));
  }
  return cat(slices, dim);
}

Tensor Pad(const Tensor& a, SymInts low, SymInts high, const Scalar& value) {
  const int64_t first = a.rank() - std::ssize(low);
  TM_CHECK(low.size() == high.size() && first >= 0,
           "low and high must have the same length, of up to ", a.rank());
  Tensor kept = a;
  Shape before(a.rank());
  Shape after(a.rank());
  for (int64_t dim = first; dim < a.rank(); ++dim) {
    const SymInt start = Max(-low[dim - first], 0);
    const SymInt length = a.size(dim) - start + Min(high[dim - first], 0);
    TM_CHECK(length >= 0, "padding (", low[dim - first], ", ", high[dim - first],
             ") removes more than the ", a.size(dim), " elements of dimension ", dim);
    kept = narrow(kept, dim, start, length);
    before[dim] = Max(low[dim - first], 0);
    after[dim] = Max(high[dim - first], 0);
  }
  return prims::pad(kept, before, after, CastNumber(value, a.dtype()));
}

Tensor Flip(const Tensor& a, Ints dims) { return prims::flip(a, SortedDims(dims, a.rank())); }

Tensor Write(const Tensor& target, const Operand& source) {
  CheckNoInternalOverlap(target);
  if (!source.is_tensor())
    return prims::copy_(target, Full(target.shape(), source.number(), target));
  CheckNoPartialOverlap(target, source.tensor());
  TM_CHECK(BroadcastsTo(source.shape(), target.shape()), "the source's shape ", source.shape(),
           " does not broadcast to the target's, ", target.shape());
  const Common common = {ToShape(target.shape()), target.device()};
  return prims::copy_(target, Conform(source, target.dtype(), common).tensor());
}

Gradients CatGradient(const Backward& out, Tensors tensors, int64_t dim) {
  Shape starts = {0};
  for (const Tensor& a : tensors) starts.push_back(starts.back() + a.size(dim));
  return out.Each([&](size_t i) { return prims::slice(out.grad, dim, starts[i], starts[i + 1]); });
}

Tensor PadGradient(const Backward& out, const Tensor& a, SymInts low, SymInts high,
                   const Scalar& /*value*/) {
  Tensor inside = out.grad;
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    if (low[dim].Is(0) && high[dim].Is(0)) continue;
    inside = prims::slice(inside, dim, low[dim], low[dim] + a.size(dim));
  }
  return inside;
}

}  // namespace

TM_FAMILY(copies, Layer::kClang);
TM_OP(convert, Convert, "convert(a, dtype)", kView);
TM_OP(to_device, ToDevice, "to_device(a, device)", kView);
TM_OP(contiguous, Contiguous, "contiguous(a, format=contiguous_format)", kView);
TM_OP(clone, Clone, "clone(a, format=preserve_format)");
TM_OP(cat, Cat, "cat(tensors, dim=0)");
TM_OP(stack, Stack, "stack(tensors, dim=0)");
TM_OP(pad, Pad, "pad(a, low, high, value=0)");
TM_OP(flip, Flip, "flip(a, dims)");
TM_OP(copy_, Write, "copy_(target, source)", kMutates);

TM_GRADIENT(prims::copy, PassGradient);
TM_GRADIENT(prims::convert_element_type, PassGradient);
TM_GRADIENT(prims::device_put, PassGradient);
TM_GRADIENT(prims::cat, CatGradient);
TM_GRADIENT(prims::pad, PadGradient);
TM_GRADIENT(prims::flip, [](const Backward& out, const Tensor& /*a*/, Ints dims) {
  return prims::flip(out.grad, dims);
});
TM_NO_RULE(GradientRules, "reverse mode itself follows writes", prims::copy_, prims::resize_);

namespace {

Tensor BatchCopy(const Batch& batch, const Tensor& a, SymInts strides) {
  return batching::WithExampleStrides(batch(a), strides);
}

Tensor BatchPad(const Batch& batch, const Tensor& a, SymInts low, SymInts high,
                const Scalar& value) {
  return prims::pad(batch(a), Joined({0}, low), Joined({0}, high), value);
}

}  // namespace

TM_BATCHING(prims::copy, BatchCopy);
TM_BATCHING(prims::pad, BatchPad);
TM_RULE(BatchingRules, batching::SameOp, prims::convert_element_type, prims::device_put, prims::cat,
        prims::flip, prims::copy_);
TM_NO_RULE(BatchingRules, "one example cannot be resized within the batch", prims::resize_);

}  // namespace tensormeta::clang
