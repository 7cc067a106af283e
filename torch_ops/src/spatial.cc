#include "spatial.h"

#include <algorithm>

#include "cuda_rules.h"
#include "regroup.h"

namespace tensormeta::torch {
namespace {

// Of eager's CPU kernels for volumes, only oneDNN's keep channels-last. This is when it picks them,
// on several threads and a processor that has bfloat16 but not float16 instructions.
bool UsesOneDnn(const Tensor& input, const Tensor& weight, SymInts stride, SymInts output_padding,
                SymInt groups) {
  for (size_t i = 0; i < stride.size(); ++i) {
    if (Typical(output_padding[i]) >= Typical(stride[i])) return false;
  }
  if (RealType(input.dtype()) != kFloat32) return input.dtype() == kBFloat16;
  constexpr double kLargeInput = 20480;
  return Typical(groups) > 1 || Typical(input.size(0)) > 1 ||
         (Typical(weight.size(-1)) > 3 && Typical(weight.size(-2)) > 3) ||
         Typical(Product(input.shape().first(std::min<int64_t>(input.rank(), 4)))) > kLargeInput;
}

}  // namespace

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

bool ConvolvesChannelsLast(const Tensor& input, const Tensor& weight, SymInts stride,
                           SymInts output_padding, SymInt groups) {
  // cuDNN has no channels-last kernel in double precision.
  if (IsOnCuda(input) && RealType(input.dtype()) == kFloat64) return false;
  // Eager makes a sequence contiguous first, which leaves only the strides of sizes of 1.
  const bool from_input = LooksChannelsLast(input) && (input.rank() > 3 || IsContiguous(input));
  if (!from_input && !LooksChannelsLast(weight)) return false;
  // oneDNN looks again once it has closed the weight's gaps. With one channel and a kernel of one
  // element, nothing then shows the format.
  if (!from_input && input.device().is_cpu() && input.size(1).Is(1) &&
      Product(weight.shape().subspan(1)).Is(1) && (input.rank() == 3 || IsContiguous(input)) &&
      UsesOneDnn(input, weight, stride, output_padding, groups)) {
    return false;
  }
  return input.rank() < 5 || !input.device().is_cpu() ||
         UsesOneDnn(input, weight, stride, output_padding, groups);
}

Shape ChannelsLastStrides(const Tensor& a) {
  Dims order = AllDims(a);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return DenseStrides(a.shape(), order);
}

Tensor WithChannelsLastIf(bool channels_last, const Tensor& a) {
  return channels_last ? WithStrides(a, ChannelsLastStrides(a))
                       : WithFormat(a, MemoryFormat::kContiguous);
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
