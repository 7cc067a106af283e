#include "tensormeta/torch_ops/adaptive_pooling.h"

#include <algorithm>
#include <array>
#include <utility>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/batching.h"
#include "prims/internal/flop_rules.h"
#include "spatial.h"
#include "tensormeta/clang_ops/random.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::torch {
namespace {

// The overlapping runs of nearly equal length into which `count` bins divide `size` positions.
struct Bins {
  Bins(SymInt size, SymInt count, Device device) {
    const SymInt divisor = Max(count, 1);
    const Tensor bin = clang::positions({count, 1}, 0, device);
    const Tensor start = clang::floor_divide(bin * size, divisor);
    const Tensor last = clang::floor_divide((bin + 1) * size - 1, divisor);
    const Tensor reach = start + clang::Iota(CeilDiv(size, divisor) + 1, device);
    positions = clang::minimum(reach, last);
    inside = clang::le(reach, last);
    lengths = last - start + 1;
  }

  // [count, longest]. A bin repeats its last position to fill its row.
  Tensor positions;
  // False for those repeats.
  Tensor inside;
  // [count, 1].
  Tensor lengths;
};

bool DividesEvenly(SymInt size, SymInt count) {
  return Provable(count > 0) && Provable(Mod(size, count) == 0);
}

// Replaces `dim`, which counts from the end, by the bins and the positions within each.
Tensor Binned(const Tensor& a, int64_t dim, SymInt count) {
  const SymInt size = a.size(dim);
  if (DividesEvenly(size, count)) return clang::unflatten(a, dim, {count, FloorDiv(size, count)});
  return clang::take(a, dim, Bins(size, count, a.device()).positions);
}

Tensor AverageBins(const Tensor& a, int64_t dim, SymInt count) {
  if (DividesEvenly(a.size(dim), count)) return clang::mean(Binned(a, dim, count), {dim});
  const Bins bins(a.size(dim), count, a.device());
  const Dims trailing = DimRange(2, 1 - dim);
  const Tensor members =
      clang::where(clang::unsqueeze(bins.inside, trailing), clang::take(a, dim, bins.positions), 0);
  return clang::sum(members, {dim}) / clang::squeeze(clang::unsqueeze(bins.lengths, trailing), {1});
}

void CheckOutputSize(SymInts output_size, int64_t count) {
  TM_CHECK(std::ssize(output_size) == count, "output_size must have ", count, " sizes, not ",
           output_size);
  CheckShape(output_size);
}

// `most` is the number of last dimensions that must not be empty.
void CheckPooled(const Tensor& input, SymInts output_size, int64_t count, int64_t most) {
  CheckOutputSize(output_size, count);
  CheckImageRank(input, count);
  CheckLastNotEmpty(input, most);
  CheckDType(input.dtype(), kFloats);
}

// Eager keeps channels-last for sequences and images, and not for volumes.
Tensor InPooledFormat(const Tensor& input, int64_t count, const Tensor& result) {
  return count == 3 ? WithFormat(result, MemoryFormat::kContiguous)
                    : InFormatOf(input, count, result);
}

template <int64_t kCount>
Tensor AverageAllBins(const Tensor& self, SymInts given) {
  const Shape output_size = PerDim(given, kCount, "output_size");
  CheckPooled(self, output_size, kCount, kCount == 3 ? self.rank() - 1 : kCount);
  Tensor result = clang::Widen(self);
  for (int64_t i = 0; i < kCount; ++i) result = AverageBins(result, i - kCount, output_size[i]);
  return InPooledFormat(self, kCount, clang::convert(result, self.dtype()));
}

template <int64_t kCount>
Tensor AdaptiveAvgPoolBackward(const Tensor& grad_output, const Tensor& self) {
  CheckImageRank(grad_output, kCount);
  CheckImageRank(self, kCount);
  CheckLastNotEmpty(grad_output, kCount + 1);
  CheckGradient(grad_output, self, WithSpatial(self, grad_output.shape().last(kCount)));
  Tensor sums = clang::Widen(grad_output);
  for (int64_t dim = self.rank() - kCount; dim < self.rank(); ++dim) {
    const Bins bins(self.size(dim), sums.size(dim), self.device());
    const Dims trailing = DimRange(2, self.rank() - dim + 1);
    const Tensor lengths = clang::unsqueeze(bins.lengths, trailing);
    const Tensor shares = clang::unsqueeze(sums, {dim + 1}) / lengths;
    sums = clang::TakeAdjoint(clang::where(clang::unsqueeze(bins.inside, trailing), shares, 0),
                              WithSize(sums.shape(), dim, self.size(dim)), dim, bins.positions);
  }
  return WithFormat(clang::convert(sums, self.dtype()),
                    kCount == 2 ? SuggestedFormat(self) : MemoryFormat::kContiguous);
}

template <int64_t kCount>
Tensor AdaptiveAvgPool(const Tensor& self, SymInts given) {
  const Shape output_size = PerDim(given, kCount, "output_size");
  if (!AllAre(output_size, 1)) {
    if (kCount == 1 || !IsDifferentiated(self)) return AverageAllBins<kCount>(self, output_size);
    return (kCount == 2 ? native_adaptive_avg_pool2d : native_adaptive_avg_pool3d)(self,
                                                                                   output_size);
  }
  // Eager takes this for a mean, which accepts more.
  if (kCount == 1) CheckImageRank(self, kCount);
  TM_CHECK(IsInexact(self.dtype()), "input must be floating, not ", self.dtype());
  return InFormatOf(self, kCount, clang::mean(self, DimRange(-kCount, 0), true));
}

template <int64_t kCount>
TensorPair AdaptiveMaxPool(const Tensor& self, SymInts given) {
  const Shape output_size = PerDim(given, kCount, "output_size");
  CheckPooled(self, output_size, kCount, self.rank() - 1);
  Tensor windows = self;
  Tensor positions = FlatPositions(self, kCount);
  Dims within;
  for (int64_t i = 0; i < kCount; ++i) {
    windows = Binned(windows, i - kCount, output_size[i]);
    positions = Binned(positions, i - kCount, output_size[i]);
    within.push_back(self.rank() - kCount + 2 * i + 1);
  }
  const auto [values, indices] = MaxWithPositions(windows, positions, within);
  return {InPooledFormat(self, kCount, values), InPooledFormat(self, kCount, indices)};
}

// In torch.nn.functional, None stands for the input's own size.
Shape SizesOrOwn(const Tensor& input, const Value& output_size, int64_t count) {
  const std::vector<Value> items =
      output_size.is_list() ? output_size.Items() : std::vector<Value>(count, output_size);
  const int64_t given = std::ssize(items);
  if (count == 1) {
    CheckImageRank(input, count);
    TM_CHECK(given == 1, "output_size must be one integer, not ", output_size);
  }
  TM_CHECK_VALUE(!output_size.is_list() || input.rank() > given, "input must have more than ",
                 given, " dimensions for an output_size of that length");
  Shape sizes;
  for (const Value& item : items) {
    const Scalar size = item.is_none() && output_size.is_list()
                            ? Scalar(input.size(std::ssize(sizes) - given))
                        : item.is_tensor() ? ReadScalar(item.tensor())
                        : item.is_number() ? item.number()
                                           : Scalar(0.0);
    TM_CHECK_TYPE(size.is_int(), "output_size must hold integers or None, not ", item);
    sizes.push_back(ToSymInt(size));
  }
  CheckOutputSize(sizes, count);
  return sizes;
}

template <int64_t kCount>
Tensor FunctionalAdaptiveAvgPool(const Tensor& input, const Value& output_size) {
  const auto& pool = kCount == 2 ? adaptive_avg_pool2d : adaptive_avg_pool3d;
  return pool(input, SizesOrOwn(input, output_size, kCount));
}

Value ValuesOrBoth(const TensorPair& pooled, bool both) {
  return both ? Value(pooled) : Value(std::get<0>(pooled));
}

template <int64_t kCount, bool kAlwaysIndices = false>
Value FunctionalAdaptiveMaxPool(const Tensor& input, const Value& output_size,
                                bool return_indices) {
  constexpr std::array kPools = {&adaptive_max_pool1d, &adaptive_max_pool2d, &adaptive_max_pool3d};
  return ValuesOrBoth((*kPools[kCount - 1])(input, SizesOrOwn(input, output_size, kCount)),
                      kAlwaysIndices || return_indices);
}

void CheckFractional(const Tensor& self, SymInts kernel, SymInts output_size,
                     const Tensor& samples) {
  const int64_t count = std::ssize(kernel);
  CheckImageRank(self, count);
  CheckLastNotEmpty(self, self.rank() - 1);
  CheckShape(output_size);
  for (int64_t i = 0; i < count; ++i) {
    TM_CHECK(kernel[i] > 0, "kernel_size ", kernel, " must be positive");
    // Eager wants one element to spare in a volume.
    const SymInt needed = output_size[i] + kernel[i] - (count == 3 ? 0 : 1);
    TM_CHECK(needed <= self.size(i - count), "output_size ", output_size, " with kernel_size ",
             kernel, " needs ", needed, " elements in spatial dimension ", i, ", which has ",
             self.size(i - count));
  }
  CheckSameDType(self, samples, "input and the random samples");
  CheckSameDevice(self, samples, "input and the random samples");
  const SymInt batch = self.rank() == count + 2 ? self.size(0) : 1;
  const SymInt channels = self.size(-count - 1);
  TM_CHECK(samples.rank() == 3 && Require(samples.size(0) >= batch & samples.size(1) == channels &
                                          samples.size(2) == count),
           "the random samples must have shape ", Shape{batch, channels, count}, ", not ",
           samples.shape());
}

template <int64_t kCount>
TensorPair FractionalMaxPool(const Tensor& self, SymInts kernel_size, SymInts output_size,
                             const Tensor& random_samples) {
  const Shape sizes = PerDim(output_size, kCount, "output_size");
  CheckFractional(self, PerDim(kernel_size, kCount, "kernel_size"), sizes, random_samples);
  const Shape shape = WithSpatial(self, sizes);
  return {Tensor(shape, self.dtype(), self.device()), Tensor(shape, kInt64, self.device())};
}

template <int64_t kCount, bool kAlwaysIndices = false>
Value FunctionalFractionalMaxPool(const Tensor& input, SymInts kernel_size,
                                  std::optional<SymInts> output_size,
                                  const std::optional<std::vector<double>>& output_ratio,
                                  bool return_indices, const MaybeTensor& random_samples) {
  TM_CHECK_VALUE(output_size || output_ratio, "either output_size or output_ratio is needed");
  Shape sizes = output_size ? PerDim(*output_size, kCount, "output_size") : Shape();
  if (!output_size) {
    const std::vector<double>& ratios = *output_ratio;
    TM_CHECK_VALUE(ratios.size() == 1 || ratios.size() == kCount, "output_ratio must have ", kCount,
                   " entries, not ", ratios);
    for (int64_t i = 0; i < kCount; ++i) {
      sizes.push_back(FloorToInt(Scalar(input.size(i - kCount)) * ratios[i % ratios.size()]));
    }
  }
  const SymInt batch = input.rank() == kCount + 1 ? 1 : input.size(0);
  const Tensor samples = random_samples ? *random_samples
                                        : clang::uniform({batch, input.size(-kCount - 1), kCount},
                                                         input.dtype(), input.device());
  const auto& pool = kCount == 2 ? fractional_max_pool2d : fractional_max_pool3d;
  return ValuesOrBoth(pool(input, PerDim(kernel_size, kCount, "kernel_size"), sizes, samples),
                      kAlwaysIndices || return_indices);
}

template <const auto& kBackward>
Tensor AverageGradient(const Backward& out, const Tensor& self, SymInts /*output_size*/) {
  return out.grad.numel().Is(0) ? ZerosLike(self) : kBackward(out.grad, self);
}

template <const auto& kBackward>
Tensor MaximumGradient(const Backward& out, const Tensor& self, SymInts /*output_size*/) {
  return out.grad.numel().Is(0) ? ZerosLike(self) : kBackward(out.grad, self, out.values[1]);
}

template <const auto& kBackward>
Gradients FractionalGradient(const Backward& out, const Tensor& self, SymInts kernel_size,
                             SymInts output_size, const Tensor& /*random_samples*/) {
  return out.Each(
      [&] { return kBackward(out.grad, self, kernel_size, output_size, out.values[1]); },
      kNoGradient);
}

}  // namespace

TM_TORCH_FAMILY(adaptive_pooling);

TM_OP(adaptive_avg_pool1d, AdaptiveAvgPool<1>, "adaptive_avg_pool1d(self, output_size)",
      kFunctional | kOwnLayout);
TM_OP(adaptive_avg_pool2d, AdaptiveAvgPool<2>, "aten::adaptive_avg_pool2d(self, output_size)",
      kOwnLayout);
TM_OP(adaptive_avg_pool3d, AdaptiveAvgPool<3>, "aten::adaptive_avg_pool3d(self, output_size)",
      kOwnLayout);
TM_OP(native_adaptive_avg_pool2d, AverageAllBins<2>, "_adaptive_avg_pool2d(self, output_size)",
      kOwnLayout, kFloats);
TM_OP(native_adaptive_avg_pool3d, AverageAllBins<3>, "_adaptive_avg_pool3d(self, output_size)",
      kOwnLayout, kFloats);
TM_OP(nn::adaptive_avg_pool2d, FunctionalAdaptiveAvgPool<2>,
      "nn::adaptive_avg_pool2d(input, output_size)", kOwnLayout);
TM_OP(nn::adaptive_avg_pool3d, FunctionalAdaptiveAvgPool<3>,
      "nn::adaptive_avg_pool3d(input, output_size)", kOwnLayout);

TM_OP(adaptive_max_pool1d, AdaptiveMaxPool<1>, "adaptive_max_pool1d(self, output_size)", kOwnLayout,
      kFloats);
TM_OP(adaptive_max_pool2d, AdaptiveMaxPool<2>, "aten::adaptive_max_pool2d(self, output_size)",
      kOwnLayout, kFloats);
TM_OP(adaptive_max_pool3d, AdaptiveMaxPool<3>, "aten::adaptive_max_pool3d(self, output_size)",
      kOwnLayout, kFloats);

#define TM_ADAPTIVE_MAX "(input, output_size, return_indices=False)"
TM_OP(nn::adaptive_max_pool1d, FunctionalAdaptiveMaxPool<1>,
      "nn::adaptive_max_pool1d" TM_ADAPTIVE_MAX, kOwnLayout, kFloats);
TM_OP(nn::adaptive_max_pool2d, FunctionalAdaptiveMaxPool<2>,
      "nn::adaptive_max_pool2d" TM_ADAPTIVE_MAX, kOwnLayout, kFloats);
TM_OP(nn::adaptive_max_pool3d, FunctionalAdaptiveMaxPool<3>,
      "nn::adaptive_max_pool3d" TM_ADAPTIVE_MAX, kOwnLayout, kFloats);
TM_OP(nn::adaptive_max_pool1d_with_indices, (FunctionalAdaptiveMaxPool<1, true>),
      "nn::adaptive_max_pool1d_with_indices" TM_ADAPTIVE_MAX, kOwnLayout, kFloats);
TM_OP(nn::adaptive_max_pool2d_with_indices, (FunctionalAdaptiveMaxPool<2, true>),
      "nn::adaptive_max_pool2d_with_indices" TM_ADAPTIVE_MAX, kOwnLayout, kFloats);
TM_OP(nn::adaptive_max_pool3d_with_indices, (FunctionalAdaptiveMaxPool<3, true>),
      "nn::adaptive_max_pool3d_with_indices" TM_ADAPTIVE_MAX, kOwnLayout, kFloats);

TM_OP(fractional_max_pool2d, FractionalMaxPool<2>,
      "aten::fractional_max_pool2d(self, kernel_size, output_size, random_samples)", kLeaf,
      kFloats);
TM_OP(fractional_max_pool3d, FractionalMaxPool<3>,
      "aten::fractional_max_pool3d(self, kernel_size, output_size, random_samples)", kLeaf,
      kFloats);

#define TM_FRACTIONAL                                                                \
  "(input, kernel_size, output_size=None, output_ratio=None, return_indices=False, " \
  "_random_samples=None)"
TM_OP(nn::fractional_max_pool2d, FunctionalFractionalMaxPool<2>,
      "nn::fractional_max_pool2d" TM_FRACTIONAL, kRandom, kFloats);
TM_OP(nn::fractional_max_pool3d, FunctionalFractionalMaxPool<3>,
      "nn::fractional_max_pool3d" TM_FRACTIONAL, kRandom, kFloats);
TM_OP(nn::fractional_max_pool2d_with_indices, (FunctionalFractionalMaxPool<2, true>),
      "nn::fractional_max_pool2d_with_indices" TM_FRACTIONAL, kRandom, kFloats);
TM_OP(nn::fractional_max_pool3d_with_indices, (FunctionalFractionalMaxPool<3, true>),
      "nn::fractional_max_pool3d_with_indices" TM_FRACTIONAL, kRandom, kFloats);

TM_OP(adaptive_avg_pool2d_backward, AdaptiveAvgPoolBackward<2>,
      "aten::_adaptive_avg_pool2d_backward(grad_output, self)", kOwnLayout, kFloats);
TM_OP(adaptive_avg_pool3d_backward, AdaptiveAvgPoolBackward<3>,
      "aten::_adaptive_avg_pool3d_backward(grad_output, self)", kOwnLayout, kFloats);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, adaptive_avg_pool3d, nn::adaptive_avg_pool3d,
        adaptive_max_pool3d, nn::adaptive_max_pool3d, nn::adaptive_max_pool3d_with_indices,
        fractional_max_pool2d, fractional_max_pool3d);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::Loop, this_family);

TM_GRADIENT(native_adaptive_avg_pool2d, AverageGradient<adaptive_avg_pool2d_backward>);
TM_GRADIENT(native_adaptive_avg_pool3d, AverageGradient<adaptive_avg_pool3d_backward>);
TM_GRADIENT(adaptive_max_pool1d, [](const Backward& out, const Tensor& self, SymInts /*size*/) {
  return clang::GatherAdjoint(out.grad, self.shape(), -1, out.values[1]);
});
TM_GRADIENT(adaptive_max_pool2d, MaximumGradient<adaptive_max_pool2d_backward>);
TM_GRADIENT(adaptive_max_pool3d, MaximumGradient<adaptive_max_pool3d_backward>);
TM_GRADIENT(fractional_max_pool2d, FractionalGradient<fractional_max_pool2d_backward>);
TM_GRADIENT(fractional_max_pool3d, FractionalGradient<fractional_max_pool3d_backward>);

}  // namespace tensormeta::torch
