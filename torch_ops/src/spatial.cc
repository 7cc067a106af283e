#include "spatial.h"

#include <algorithm>

#include "regroup.h"

namespace tensormeta::torch {

Shape PerDim(SymInts values, int64_t count, std::string_view name) {
  if (values.size() == 1) return Shape(count, values[0]);
  TM_CHECK(std::ssize(values) == count, name, " must be one integer or one for each of the ", count,
           " spatial dimensions, not ", values);
  return ToShape(values);
}

void CheckImageRank(const Tensor& a, int64_t count) {
  TM_CHECK(a.rank() == count + 1 || a.rank() == count + 2, "input must have ", count + 2,
           " dimensions, or ", count + 1, " without a batch, not ", a.rank());
}

void CheckLastNotEmpty(const Tensor& a, int64_t count) {
  for (const int64_t dim : SpatialDims(a, count)) {
    TM_CHECK(a.size(dim) > 0, "dimension ", dim, " of input must not be empty");
  }
}

bool LooksChannelsLast(const Tensor& a) {
  if (a.Has(Tensor::kRowMajor)) return false;
  if (a.rank() != 3) return SuggestedFormat(a) != MemoryFormat::kContiguous;
  return LooksChannelsLast(a.View(WithInserted(a.shape(), 2, 1),
                                  WithInserted(a.strides(), 2, a.size(2) * a.stride(2)), 0));
}

Tensor WithChannelsLastIf(bool channels_last, const Tensor& a) {
  if (!channels_last) return WithFormat(a, MemoryFormat::kContiguous);
  Dims order = AllDims(a);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return WithDimOrder(a, order);
}

Tensor InFormatOf(const Tensor& input, int64_t count, const Tensor& result) {
  return WithChannelsLastIf(input.rank() == count + 2 && LooksChannelsLast(input), result);
}

Tensor AlongChannels(const Tensor& vector, const Tensor& a) {
  return Regrouped(vector, WithSize(Shape(a.rank() - 1, 1), 0, a.size(1)));
}

Tensor FlatPositions(const Tensor& a, int64_t count) {
  const SymInts sizes = a.shape().last(count);
  return Regrouped(clang::Iota(Product(sizes), a.device()), sizes);
}

TensorPair MaxWithPositions(const Tensor& windows, const Tensor& positions, Ints dims) {
  const Tensor largest = clang::amax(windows, dims);
  const Tensor is_largest =
      clang::eq(windows, clang::unsqueeze(largest, dims)) & clang::ge(positions, 0);
  const Tensor first = clang::amin(clang::where(is_largest, positions, Highest(kInt64)), dims);
  if (!IsFloating(windows.dtype())) return {largest, first};
  const Tensor last_nan = clang::amax(clang::where(clang::IsNan(windows), positions, -1), dims);
  return {largest, clang::where(clang::ge(last_nan, 0), last_nan, first)};
}

}  // namespace tensormeta::torch
