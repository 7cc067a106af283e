#include "tensormeta/prims/copies.h"

#include "folding.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

Tensor Like(const Tensor& a, DType dtype, Device device) {
  if (a.Has(Tensor::kRowMajor)) return Tensor(a.shape(), dtype, device);
  return Tensor::Strided(a.shape(), PreservedStrides(a), dtype, device);
}

Tensor Copy(const Tensor& a, SymInts strides) {
  CheckLayout(a.shape(), strides);
  return Tensor::Strided(a.shape(), strides, a.dtype(), a.device());
}

Tensor ConvertElementType(const Tensor& a, DType dtype) { return Like(a, dtype, a.device()); }

Tensor DevicePut(const Tensor& a, Device device) { return Like(a, a.dtype(), device); }

Tensor Cat(Tensors tensors, int64_t dim) {
  TM_CHECK(!tensors.empty(), "there must be a tensor");
  const Tensor& first = tensors[0];
  CheckCanonicalDim(dim, first.rank());
  Shape lengths;
  for (const Tensor& a : tensors) {
    CheckSameDType(first, a, "the tensors");
    CheckSameDevice(first, a, "the tensors");
    bool matches = a.rank() == first.rank();
    for (int64_t i = 0; matches && i < a.rank(); ++i) {
      matches = i == dim || Require(a.shape()[i] == first.shape()[i]);
    }
    TM_CHECK(matches, "shapes ", first.shape(), " and ", a.shape(),
             " may differ only in dimension ", dim);
    lengths.push_back(a.size(dim));
  }
  return Tensor(WithSize(first.shape(), dim, Sum(lengths)), first.dtype(), first.device());
}

Tensor Pad(const Tensor& a, SymInts low, SymInts high, const Scalar& value) {
  TM_CHECK(std::ssize(low) == a.rank() && std::ssize(high) == a.rank(),
           "low and high must have an entry for each dimension");
  CheckNumberSuits(value, a.dtype());
  Shape shape = ToShape(a.shape());
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    TM_CHECK(low[dim] >= 0 & high[dim] >= 0, "padding must not be negative");
    shape[dim] += low[dim] + high[dim];
  }
  return Tensor(shape, a.dtype(), a.device());
}

Tensor Flip(const Tensor& a, Ints dims) {
  CheckSortedDims(dims, a.rank());
  return Like(a, a.dtype(), a.device());
}

Tensor Write(const Tensor& target, const Tensor& source) {
  CheckSameShape(target, source, "target and source");
  CheckSameDType(target, source, "target and source");
  CheckSameDevice(target, source, "target and source");
  CheckNoPartialOverlap(target, source);
  CheckNoInternalOverlap(target);
  ++target.storage().version;
  if (context.grad_enabled && source.requires_grad() && !target.requires_grad()) {
    target.GiveBaseHistory();
  }
  return target;
}

Tensor Resize(const Tensor& target, SymInts shape, SymInts strides) {
  CheckLayout(shape, strides);
  ++target.storage().version;
  return target.View(shape, strides, target.offset())
      .SetFlag(Tensor::kIsView, target.Has(Tensor::kIsView));
}

using namespace folding;

Element Same(const Call& call, Ints position) { return call.At(0, position); }

Element Concatenated(const Call& call, Ints position) {
  const int64_t dim = call[1].integer();
  Dims source = ToDims(position);
  for (const Tensor& part : call[0].tensors()) {
    if (const Element found = call.At(part, source)) return found;
    source[dim] -= part.size(dim).word();
  }
  return std::nullopt;
}

Element Padded(const Call& call, Ints position) {
  Dims source = ToDims(position);
  for (size_t dim = 0; dim < source.size(); ++dim) {
    const SymInt low = call[1].sym_ints()[dim];
    if (!low.is_constant()) return std::nullopt;
    source[dim] -= low.word();
  }
  return call.At(0, source).value_or(call[3].number());
}

Element Flipped(const Call& call, Ints position) {
  Dims source = ToDims(position);
  for (const int64_t dim : call[1].ints()) {
    source[dim] = call[0].tensor().size(dim).word() - 1 - source[dim];
  }
  return call.At(0, source);
}

}  // namespace

TM_FAMILY(copies, Layer::kPrims);
TM_OP(copy, Copy, "copy(a, strides)");
TM_OP(convert_element_type, ConvertElementType, "convert_element_type(a, dtype)");
TM_OP(device_put, DevicePut, "device_put(a, device)");
TM_OP(cat, Cat, "cat(tensors, dim)");
TM_OP(pad, Pad, "pad(a, low, high, value)");
TM_OP(flip, Flip, "flip(a, dims)");
TM_OP(copy_, Write, "copy_(target, source)", kMutates);
TM_OP(resize_, Resize, "resize_(target, shape, strides)", kMutates | kView);

TM_RULE(FoldingRules, Same, copy, convert_element_type, device_put);
TM_RULE(FoldingRules, Concatenated, cat);
TM_RULE(FoldingRules, Padded, pad);
TM_RULE(FoldingRules, Flipped, flip);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::prims
