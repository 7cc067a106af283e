#include "regroup.h"

#include "family.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::torch {

Tensor ViewOf(const Tensor& self, Tensor view) {
  if (view.Is(self)) return prims::transpose(self, AllDims(self));
  return view;
}

Tensor Regrouped(const Tensor& a, SymInts shape) {
  if (Identical(a.shape(), shape)) return a;

  const bool viewable = a.Has(Tensor::kRowMajor) || ViewStrides(a, shape);
  return prims::reshape(viewable ? a : clang::clone(a, MemoryFormat::kContiguous), shape);
}

Tensor Contiguous(const Tensor& a) {
  return a.Has(Tensor::kRowMajor) || IsContiguous(a) ? a
                                                     : clang::clone(a, MemoryFormat::kContiguous);
}

Tensor AlongDim(const Tensor& vector, int64_t dim, int64_t rank) {
  return clang::unsqueeze(vector, vector.rank() == 0 ? DimRange(0, rank) : OtherDims(rank, {dim}));
}

Tensor PaddedAlong(const Tensor& a, int64_t dim, SymInt low, SymInt high) {
  if (low.Is(0) && high.Is(0)) return a;
  const Shape none(a.rank() - dim);
  return clang::pad(a, WithSize(none, 0, low), WithSize(none, 0, high));
}

}  // namespace tensormeta::torch
