#include "tensormeta/torch_ops/flat_indexing.h"

#include <algorithm>

#include "advanced_index.h"
#include "family.h"
#include "overlap.h"
#include "regroup.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/torch_ops/splits.h"

namespace tensormeta::torch {
namespace {

void CheckFlatIndex(const Tensor& self, const Tensor& index) {
  TM_CHECK(index.dtype() == kInt64, "index must be int64, not ", index.dtype());
  CheckSameDevice(self, index, "input and index");
  TM_CHECK_INDEX(!Provable(self.numel() == 0) || Require(index.numel() == 0),
                 "the input is empty, so every position is out of range");
  CheckKnownPositions(index, -self.numel(), self.numel(), ErrorKind::kIndex);
}

Tensor Take(const Tensor& self, const Tensor& index) {
  CheckFlatIndex(self, index);
  return clang::index(Flattened(self), {index});
}

Tensor Put(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  CheckSameDType(self, source, "input and source");
  CheckSameDevice(self, source, "input and source");
  CheckFlatIndex(self, index);
  TM_CHECK_INDEX(source.numel() == index.numel(), "source has ", source.numel(),
                 " elements, and must have one for each of the ", index.numel(), " indices");
  const Tensor flat = Flattened(self);
  const Tensor values = Regrouped(source, index.shape());
  return Regrouped(clang::index_put(flat, {index}, values, accumulate), self.shape());
}

Tensor MaskedScatter(const Tensor& self, const Tensor& mask, const Tensor& source) {
  TM_CHECK(mask.dtype() == kBool, "mask must be bool, not ", mask.dtype());
  CheckSameDType(self, source, "input and source");
  CheckSameDevice(self, source, "input and source");
  CheckSameDevice(self, mask, "input and mask");
  const Tensor chosen = clang::expand(mask, BroadcastShapes(self.shape(), mask.shape()));
  const Tensor count = RunningCount(chosen);
  TM_CHECK(Provable(source.numel() >= chosen.numel()) ||
               clang::RequireAll(clang::le(count, source.numel())),
           "source has ", source.numel(), " elements, fewer than the mask selects");
  return clang::where(chosen, TakeCounted(Flattened(source), 0, count), self);
}

// As in eager, the coordinates are views of one tensor.
TensorList UnravelIndex(const Tensor& indices, SymInts shape) {
  TM_CHECK_TYPE(IsInteger(indices.dtype()), "indices must be integers, not ", indices.dtype());
  for (const SymInt size : shape) {
    TM_CHECK_VALUE(size >= 0, "sizes must not be negative, and the shape is ", shape);
  }
  TM_CHECK(Product(shape) > 0 | indices.numel() == 0, "shape ", shape, " has no element to index");
  const auto vector = [&](SymInts items) {
    return clang::constant({items.begin(), items.end()}, {items.size()}, kInt64, indices.device());
  };
  const Tensor strides = vector(ContiguousStrides(shape));
  const Tensor steps = clang::floor_divide(clang::unsqueeze(indices, {-1}), strides);
  return unbind(clang::remainder(steps, vector(shape)), -1);
}

}  // namespace

TM_TORCH_FAMILY(flat_indexing);

TM_OP(take, Take, "take(self, index)", kMethod | kOut | kExactOut | kNoOverlap, kCommonDTypes);
TM_OP(put, Put, "put(self, index, source, accumulate=False)",
      kMethod | kInPlace | kNoOverlap | kLikeInput, kCommonDTypes);
TM_OP(masked_scatter, MaskedScatter, "masked_scatter(self, mask, source)", kMethod | kInPlace,
      kCommonDTypes);
TM_OP(unravel_index, UnravelIndex, "unravel_index(indices, shape)", kView);

}  // namespace tensormeta::torch
