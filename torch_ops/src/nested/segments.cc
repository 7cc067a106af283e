#include "nested/segments.h"

#include <limits>

#include "family.h"

namespace tensormeta::torch {
namespace {

Scalar IdentityOf(std::string_view combine, DType dtype) {
  if (combine == "sum" || combine == "prod") return combine == "prod";
  const double infinity = std::numeric_limits<double>::infinity();
  if (IsFloating(dtype)) return combine == "amax" ? -infinity : infinity;
  return combine == "amax" ? Lowest(dtype) : Highest(dtype);
}

}  // namespace

Segments::Segments(const NestedTensor& nested)
    : dim_(nested.stored().packed_dim),
      count_(nested.grouping().count()),
      offsets_(clang::convert(nested.Offsets(), kInt64)) {
  // A row's segment is the number of offsets at or before it.
  const SymInt rows = nested.stored().values.size(dim_);
  const Tensor starts = clang::scatter(clang::Full({rows + 1}, 0, offsets_), 0, offsets_, 1, "sum");
  ids_ = clang::narrow(clang::cumsum(starts, 0), 0, 0, rows);
}

Tensor Segments::Positions() const {
  const Tensor starts = clang::take(clang::pad(offsets_, {1}, {0}), 0, ids_);
  return clang::Iota(ids_.size(0), ids_.device()) - starts;
}

Tensor Segments::Lengths() const {
  return clang::narrow(offsets_, 0, 1, count_) - clang::narrow(offsets_, 0, 0, count_);
}

Tensor Segments::Reduce(const Tensor& values, std::string_view combine) const {
  const Tensor initial = clang::Full(WithSize(values.shape(), dim_, count_ + 2),
                                     IdentityOf(combine, values.dtype()), values);
  const Tensor index = clang::expand(Along(ids_, values.rank()), values.shape());
  return clang::narrow(clang::scatter(initial, dim_, index, values, combine), dim_, 1, count_);
}

Tensor Segments::Spread(const Tensor& per_component) const {
  const Shape ends = WithSize(Shape(per_component.rank(), 0), dim_, 1);
  return clang::take(clang::pad(per_component, ends, ends), dim_, ids_);
}

Tensor Segments::Along(const Tensor& vector, int64_t rank) const {
  return clang::unsqueeze(vector, OtherDims(rank, {dim_}));
}

}  // namespace tensormeta::torch
