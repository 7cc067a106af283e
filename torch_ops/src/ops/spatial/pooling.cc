#include "tensormeta/torch_ops/pooling.h"

#include <array>
#include <cmath>
#include <limits>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/adjoints.h"
#include "cuda_rules.h"
#include "regroup.h"
#include "spatial.h"
#include "tensormeta/prims/views.h"
#include "tensormeta/torch_ops/arithmetic.h"

namespace tensormeta::torch {
namespace {

// How a window moves along one dimension.
struct Axis {
  SymInt size;
  SymInt kernel;
  SymInt stride;
  SymInt padding;
  SymInt dilation;
  // The further padding at the end, with which ceil_mode admits a last, partial window.
  SymInt overhang;

  SymInt span() const { return dilation * (kernel - 1) + 1; }
  SymInt padded() const { return size + 2 * padding + overhang; }
  SymInt windows() const {
    const SymInt fitting = FloorDiv(padded() - span(), stride) + 1;
    // No window may start beyond the input.
    if (Provable(padding + overhang < span())) return fitting;
    return Min(fitting, CeilDiv(size + padding, stride));
  }
};
using Axes = absl::InlinedVector<Axis, 3>;

Axes AxesOf(const Tensor& input, int64_t count, SymInts kernel_size, SymInts given_stride,
            SymInts given_padding, SymInts given_dilation, bool ceil_mode) {
  const Shape kernel = PerDim(kernel_size, count, "kernel_size");
  const Shape stride = given_stride.empty() ? kernel : PerDim(given_stride, count, "stride");
  const Shape padding = PerDim(given_padding, count, "padding");
  const Shape dilation = PerDim(given_dilation, count, "dilation");
  CheckImageRank(input, count);
  CheckLastNotEmpty(input, count + 1);
  Axes axes;
  for (int64_t i = 0; i < count; ++i) {
    TM_CHECK(kernel[i] > 0 & stride[i] > 0 & dilation[i] > 0, "kernel_size ", kernel, ", stride ",
             stride, " and dilation ", dilation, " must be positive");
    TM_CHECK(padding[i] >= 0 & 2 * padding[i] <= kernel[i], "padding ", padding,
             " must be between 0 and half of kernel_size ", kernel);
    const Axis axis = {input.size(i - count),        kernel[i], stride[i], padding[i], dilation[i],
                       ceil_mode ? stride[i] - 1 : 0};
    TM_CHECK(axis.padded() >= axis.span(), "a window spans ", axis.span(),
             " elements of spatial dimension ", i, ", where the padded input has only ",
             axis.size + 2 * axis.padding);
    axes.push_back(axis);
  }
  return axes;
}

// The spatial dimensions of the result count windows, and new last ones run over each.
Tensor Windows(Tensor a, const Axes& axes, const Scalar& fill) {
  Shape low;
  Shape high;
  for (const Axis& axis : axes) {
    low.push_back(axis.padding);
    high.push_back(axis.padding + axis.overhang);
  }
  if (!AllAre(high, 0)) a = clang::pad(a, low, high, fill);
  int64_t dim = a.rank() - std::ssize(axes);
  for (const Axis& axis : axes) {
    a = clang::narrow(prims::unfold(a, dim, axis.span(), axis.stride), dim, 0, axis.windows());
    a = clang::slice(a, -1, std::nullopt, std::nullopt, axis.dilation);
    ++dim;
  }
  return a;
}

Tensor WindowsForMax(const Tensor& input, const Axes& axes) {
  TM_CHECK(axes.size() < 3 || SuggestedFormat(input) != MemoryFormat::kChannelsLast,
           "a volume without a batch must not be channels-last: call .contiguous()");
  return Windows(input, axes,
                 IsFloating(input.dtype()) ? Scalar(-std::numeric_limits<double>::infinity())
                                           : Lowest(input.dtype()));
}

// Alone among the poolings, this keeps a volume with no batch channels-last.
Tensor InMaxPoolFormat(const Tensor& input, int64_t count, const Tensor& result) {
  if (count == 3 && input.rank() == 4 && !IsContiguous(input)) {
    const Tensor batch =
        input.View(WithInserted(input.shape(), 0, 1), WithInserted(input.strides(), 0, 0), 0);
    if (IsContiguous(batch, MemoryFormat::kChannelsLast3d))
      return WithDimOrder(result, {1, 2, 3, 0});
  }
  return InFormatOf(input, count, result);
}

constexpr std::array kMaxPoolsWithIndices = {&max_pool1d_with_indices, &max_pool2d_with_indices,
                                             &max_pool3d_with_indices};

template <int64_t kCount>
Tensor MaxPool(const Tensor& self, SymInts kernel_size, SymInts stride, SymInts padding,
               SymInts dilation, bool ceil_mode) {
  if (IsDifferentiated(self)) {
    const auto& pool = *kMaxPoolsWithIndices[kCount - 1];
    return std::get<0>(pool(self, kernel_size, stride, padding, dilation, ceil_mode));
  }
  const Axes axes = AxesOf(self, kCount, kernel_size, stride, padding, dilation, ceil_mode);
  const Tensor windows = WindowsForMax(self, axes);
  Tensor result = clang::amax(windows, SpatialDims(windows, kCount));
  // Where it needs no indices for a gradient, eager has a simpler kernel for sequences.
  if (kCount == 1 && self.device().is_cpu() && !result.requires_grad()) {
    CheckDType(self.dtype(), kFloats);
    return result;
  }
  return InMaxPoolFormat(self, kCount, result);
}

template <int64_t kCount>
TensorPair MaxPoolWithIndices(const Tensor& self, SymInts kernel_size, SymInts stride,
                              SymInts padding, SymInts dilation, bool ceil_mode) {
  const Axes axes = AxesOf(self, kCount, kernel_size, stride, padding, dilation, ceil_mode);
  const Tensor windows = WindowsForMax(self, axes);
  const auto [values, indices] = MaxWithPositions(
      windows, Windows(FlatPositions(self, kCount), axes, -1), SpatialDims(windows, kCount));
  return {InMaxPoolFormat(self, kCount, values), InMaxPoolFormat(self, kCount, indices)};
}

constexpr std::array kMaxPools = {&max_pool1d, &max_pool2d, &max_pool3d};

template <int64_t kCount, bool kAlwaysIndices = false>
Value FunctionalMaxPool(const Tensor& input, SymInts kernel_size, std::optional<SymInts> stride,
                        SymInts padding, SymInts dilation, bool ceil_mode, bool return_indices) {
  const SymInts steps = stride.value_or(SymInts());
  if (kAlwaysIndices || return_indices) {
    return (*kMaxPoolsWithIndices[kCount - 1])(input, kernel_size, steps, padding, dilation,
                                               ceil_mode);
  }
  return (*kMaxPools[kCount - 1])(input, kernel_size, steps, padding, dilation, ceil_mode);
}

// How many elements each window averages.
Operand WindowSizes(const Axes& axes, bool count_include_pad, Device device) {
  SymInt uniform = 1;
  MaybeTensor varying;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    const SymInt margin = count_include_pad ? axis.padding : 0;
    if (axis.overhang.Is(0) && Provable(margin == axis.padding)) {
      uniform *= axis.kernel;
      continue;
    }
    const Shape column = WithSize(Shape(axes.size() - i, 1), 0, axis.windows());
    const Tensor start = clang::positions(column, 0, device) * axis.stride - axis.padding;
    const Tensor length =
        clang::minimum(start + axis.kernel, axis.size + margin) - clang::maximum(start, -margin);
    varying = varying ? *varying * length : length;
  }
  if (!varying) return uniform;
  return uniform.Is(1) ? *varying : *varying * uniform;
}

template <int64_t kCount>
Tensor AvgPool(const Tensor& self, SymInts kernel_size, std::optional<SymInts> stride,
               SymInts padding, bool ceil_mode, bool count_include_pad,
               std::optional<SymInt> divisor_override) {
  TM_CHECK(!divisor_override || Require(*divisor_override != 0), "divisor_override must not be 0");
  TM_CHECK_INDEX(kCount != 2 || self.rank() >= 3, "input must have channels, a height and a width");
  const Axes axes =
      AxesOf(self, kCount, kernel_size, stride.value_or(SymInts()), padding, {1}, ceil_mode);
  if (kCount == 3) {
    for (const Axis& axis : axes) {
      TM_CHECK(axis.size >= axis.kernel, "the volume, ", self.shape().last(3),
               ", must be no smaller than kernel_size even if it is padded");
    }
  }
  const Tensor windows = Windows(clang::Widen(self), axes, 0);
  const Tensor sums = clang::sum(windows, SpatialDims(windows, kCount));
  const Operand divisor =
      divisor_override ? *divisor_override : WindowSizes(axes, count_include_pad, self.device());
  // Integers round towards zero.
  const Tensor result = IsFloating(self.dtype())
                            ? clang::convert(sums / divisor, self.dtype())
                            : clang::floor_divide(sums - clang::fmod(sums, divisor), divisor);
  return kCount == 3 ? WithFormat(result, MemoryFormat::kContiguous)
                     : InFormatOf(self, kCount, result);
}

template <int64_t kCount>
Tensor AvgPoolBackward(const Tensor& grad_output, const Tensor& self, SymInts kernel_size,
                       SymInts stride, SymInts padding, bool ceil_mode, bool count_include_pad,
                       std::optional<SymInt> divisor_override) {
  TM_CHECK(!divisor_override || Require(*divisor_override != 0), "divisor_override must not be 0");
  const Axes axes = AxesOf(self, kCount, kernel_size, stride, padding, {1}, ceil_mode);
  Shape windows;
  for (const Axis& axis : axes) windows.push_back(axis.windows());
  CheckGradient(grad_output, self, WithSpatial(self, windows));
  const Operand divisor =
      divisor_override ? *divisor_override : WindowSizes(axes, count_include_pad, self.device());
  Tensor sums = IsFloating(self.dtype())
                    ? clang::Widen(grad_output) / divisor
                    : clang::floor_divide(grad_output - clang::fmod(grad_output, divisor), divisor);
  int64_t dim = self.rank() - kCount;
  for (const Axis& axis : axes) {
    const Tensor spread =
        clang::expand(clang::unsqueeze(sums, {-1}), Joined(sums.shape(), {axis.kernel}));
    const Shape padded = WithSize(sums.shape(), dim, axis.padded());
    sums = clang::narrow(clang::UnfoldAdjoint(spread, padded, dim, axis.stride), dim, axis.padding,
                         axis.size);
    ++dim;
  }
  return WithFormat(clang::convert(sums, self.dtype()),
                    kCount == 2 ? SuggestedFormat(self) : MemoryFormat::kContiguous);
}

Tensor AvgPool1d(const Tensor& self, SymInts kernel_size, std::optional<SymInts> stride,
                 SymInts padding, bool ceil_mode, bool count_include_pad) {
  return AvgPool<1>(self, kernel_size, stride, padding, ceil_mode, count_include_pad, std::nullopt);
}

template <int64_t kCount>
Tensor LpPool(const Tensor& input, const Scalar& norm_type, SymInts kernel_size,
              std::optional<SymInts> stride, bool ceil_mode) {
  if (norm_type.is_constant() && std::isinf(norm_type.real())) {
    const bool positive = norm_type.real() > 0;
    const Tensor sizes = clang::abs(input);
    const Tensor largest = (*kMaxPools[kCount - 1])(
        positive ? sizes : -sizes, kernel_size, stride.value_or(SymInts()), {0}, {1}, ceil_mode);
    return positive ? largest : -largest;
  }
  const Tensor powers = pow(input, norm_type);
  Tensor means = kCount == 1 ? avg_pool1d(powers, kernel_size, stride, {0}, ceil_mode)
                             : (kCount == 2 ? nn::avg_pool2d : nn::avg_pool3d)(
                                   powers, kernel_size, stride, {0}, ceil_mode);
  TM_CHECK_AS(kZeroDivision, norm_type != Scalar(0), "norm_type must not be 0");
  // The root is steepest at 0, where eager gives no gradient.
  if (IsDifferentiated(means)) means = clang::where(clang::eq(means, 0), 0, means);
  return pow(means * Product(PerDim(kernel_size, kCount, "kernel_size")), Scalar(1.0) / norm_type);
}

Tensor Unpool(const Tensor& self, const Tensor& indices, SymInts output_size, int64_t count) {
  TM_CHECK(indices.dtype() == kInt64, "indices must be int64, not ", indices.dtype());
  TM_CHECK(std::ssize(output_size) == count, "output_size must have ", count, " sizes, not ",
           output_size);
  CheckImageRank(self, count);
  CheckSameShape(self, indices, "input and indices");
  CheckLastNotEmpty(self, self.rank() - 1);
  CheckShape(output_size);
  const Tensor planes = clang::flatten(self, -count);
  const Tensor zeros =
      clang::Full(WithSize(planes.shape(), planes.rank() - 1, Product(output_size)), 0, self);
  const Tensor result =
      Regrouped(clang::scatter(zeros, -1, clang::flatten(indices, -count), planes),
                WithSpatial(self, output_size));
  return count == 2 ? InFormatOf(self, count, result) : result;
}

Tensor MaxUnpool2d(const Tensor& self, const Tensor& indices, SymInts output_size) {
  return Unpool(self, indices, output_size, 2);
}

Tensor MaxUnpool3d(const Tensor& self, const Tensor& indices, SymInts output_size, SymInts stride,
                   SymInts padding) {
  TM_CHECK(stride.size() == 3 && padding.size() == 3,
           "stride and padding must each have 3 entries");
  TM_CHECK(stride[0] > 0 & stride[1] > 0 & stride[2] > 0, "stride ", stride, " must be positive");
  return Unpool(self, indices, output_size, 3);
}

template <int64_t kCount>
Tensor FunctionalMaxUnpool(const Tensor& input, const Tensor& indices, SymInts kernel_size,
                           std::optional<SymInts> stride, SymInts padding,
                           std::optional<SymInts> output_size) {
  const Shape kernel = PerDim(kernel_size, kCount, "kernel_size");
  const Shape steps = stride ? PerDim(*stride, kCount, "stride") : kernel;
  const Shape margins = PerDim(padding, kCount, "padding");
  TM_CHECK_VALUE(!output_size || output_size->size() == kCount || output_size->size() == kCount + 2,
                 "output_size must have ", kCount, " or ", kCount + 2, " sizes, not ", output_size);
  Shape sizes;
  for (int64_t i = 0; i < kCount; ++i) {
    const SymInt natural = (input.size(i - kCount) - 1) * steps[i] + kernel[i] - 2 * margins[i];
    const SymInt size = output_size ? output_size->last(kCount)[i] : natural;
    TM_CHECK_VALUE(!output_size || Require(size > natural - steps[i] & size < natural + steps[i]),
                   "output size ", size, " must differ from ", natural,
                   " by less than the stride (", steps[i], ")");
    TM_CHECK_VALUE(size >= 0, "the output size in spatial dimension ", i, " would be ", size);
    sizes.push_back(size);
  }
  if (kCount == 3) return max_unpool3d(input, indices, sizes, steps, margins);
  if (kCount == 2) return max_unpool2d(input, indices, sizes);
  const Tensor column = clang::unsqueeze(input, {-1});
  return clang::squeeze(max_unpool2d(column, clang::unsqueeze(indices, {-1}), {sizes[0], 1}), {-1});
}

constexpr DTypeSet kAveraged = kFloats | kInt64;

template <const auto& kBackward>
Tensor MaxPoolGradient(const Backward& out, const Tensor& self, SymInts kernel_size, SymInts stride,
                       SymInts padding, SymInts dilation, bool ceil_mode) {
  return kBackward(out.grad, self, kernel_size, stride, padding, dilation, ceil_mode,
                   out.values[1]);
}

template <const auto& kBackward>
Tensor AvgPoolGradient(const Backward& out, const Tensor& self, SymInts kernel_size,
                       std::optional<SymInts> stride, SymInts padding, bool ceil_mode,
                       bool count_include_pad, std::optional<SymInt> divisor_override) {
  return kBackward(out.grad, self, kernel_size, stride.value_or(SymInts()), padding, ceil_mode,
                   count_include_pad, divisor_override);
}

}  // namespace

TM_TORCH_FAMILY(pooling);

#define TM_MAX "(self, kernel_size, stride=[], padding=0, dilation=1, ceil_mode=False)"
TM_OP(max_pool1d, MaxPool<1>, "max_pool1d" TM_MAX, kOwnLayout, kReals);
TM_OP(max_pool2d, MaxPool<2>, "max_pool2d" TM_MAX, kOwnLayout, kReals);
TM_OP(max_pool3d, MaxPool<3>, "max_pool3d" TM_MAX, kOwnLayout, kReals);
TM_OP(max_pool1d_with_indices, MaxPoolWithIndices<1>, "max_pool1d_with_indices" TM_MAX, kOwnLayout,
      kReals);
TM_OP(max_pool2d_with_indices, MaxPoolWithIndices<2>, "aten::max_pool2d_with_indices" TM_MAX,
      kOwnLayout, kReals);
TM_OP(max_pool3d_with_indices, MaxPoolWithIndices<3>, "aten::max_pool3d_with_indices" TM_MAX,
      kOwnLayout, kReals);

#define TM_FUNCTIONAL_MAX                                                      \
  "(input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, " \
  "return_indices=False)"
TM_OP(nn::max_pool1d, FunctionalMaxPool<1>, "nn::max_pool1d" TM_FUNCTIONAL_MAX, kOwnLayout, kReals);
TM_OP(nn::max_pool2d, FunctionalMaxPool<2>, "nn::max_pool2d" TM_FUNCTIONAL_MAX, kOwnLayout, kReals);
TM_OP(nn::max_pool3d, FunctionalMaxPool<3>, "nn::max_pool3d" TM_FUNCTIONAL_MAX, kOwnLayout, kReals);
TM_OP(nn::max_pool1d_with_indices, (FunctionalMaxPool<1, true>),
      "nn::max_pool1d_with_indices" TM_FUNCTIONAL_MAX, kOwnLayout, kReals);
TM_OP(nn::max_pool2d_with_indices, (FunctionalMaxPool<2, true>),
      "nn::max_pool2d_with_indices" TM_FUNCTIONAL_MAX, kOwnLayout, kReals);
TM_OP(nn::max_pool3d_with_indices, (FunctionalMaxPool<3, true>),
      "nn::max_pool3d_with_indices" TM_FUNCTIONAL_MAX, kOwnLayout, kReals);

#define TM_AVG "(self, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True"
TM_OP(avg_pool1d, AvgPool1d, "avg_pool1d" TM_AVG ")", kFunctional | kOwnLayout, kAveraged);
TM_OP(nn::avg_pool2d, AvgPool<2>, "nn::avg_pool2d" TM_AVG ", divisor_override=None)",
      kOwnLayout | kOut | kExactOut, kAveraged);
TM_OP(nn::avg_pool3d, AvgPool<3>, "nn::avg_pool3d" TM_AVG ", divisor_override=None)",
      kOwnLayout | kOut | kExactOut, kAveraged - kHalves);

#define TM_LP "(input, norm_type, kernel_size, stride=None, ceil_mode=False)"
TM_OP(nn::lp_pool1d, LpPool<1>, "nn::lp_pool1d" TM_LP, kOwnLayout, kCommonDTypes);
TM_OP(nn::lp_pool2d, LpPool<2>, "nn::lp_pool2d" TM_LP, kOwnLayout, kCommonDTypes);
TM_OP(nn::lp_pool3d, LpPool<3>, "nn::lp_pool3d" TM_LP, kOwnLayout, kCommonDTypes);

TM_OP(max_unpool2d, MaxUnpool2d, "aten::max_unpool2d(self, indices, output_size)", kOwnLayout,
      kFloats);
TM_OP(max_unpool3d, MaxUnpool3d, "aten::max_unpool3d(self, indices, output_size, stride, padding)",
      kPlain, kFloats);

#define TM_UNPOOL "(input, indices, kernel_size, stride=None, padding=0, output_size=None)"
TM_OP(nn::max_unpool1d, FunctionalMaxUnpool<1>, "nn::max_unpool1d" TM_UNPOOL, kOwnLayout, kFloats);
TM_OP(nn::max_unpool2d, FunctionalMaxUnpool<2>, "nn::max_unpool2d" TM_UNPOOL, kOwnLayout, kFloats);
TM_OP(nn::max_unpool3d, FunctionalMaxUnpool<3>, "nn::max_unpool3d" TM_UNPOOL, kPlain, kFloats);

#define TM_AVG_BACKWARD                                                              \
  "(grad_output, self, kernel_size, stride, padding, ceil_mode, count_include_pad, " \
  "divisor_override)"
TM_OP(avg_pool2d_backward, AvgPoolBackward<2>, "aten::avg_pool2d_backward" TM_AVG_BACKWARD,
      kOwnLayout, kAveraged);
TM_OP(avg_pool3d_backward, AvgPoolBackward<3>, "aten::avg_pool3d_backward" TM_AVG_BACKWARD,
      kOwnLayout, kAveraged - kHalves);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, max_pool3d, nn::avg_pool3d, max_unpool2d,
        max_unpool3d, nn::max_unpool1d, nn::max_unpool2d, nn::max_unpool3d);
TM_RULE(CudaRules, {.lacks = kInts}, max_pool1d, max_pool2d, max_pool3d, max_pool1d_with_indices,
        max_pool2d_with_indices, max_pool3d_with_indices, avg_pool1d, nn::avg_pool2d);
TM_RULE(CudaRules, {.adds = kHalves, .lacks = kInt64}, nn::avg_pool3d, avg_pool3d_backward);

// Of equal maxima, only the one that the indices name gets the gradient.
TM_GRADIENT(max_pool1d_with_indices,
            [](const Backward& out, const Tensor& self, SymInts, SymInts, SymInts, SymInts, bool) {
              return clang::GatherAdjoint(out.grad, self.shape(), -1, out.values[1]);
            });
TM_GRADIENT(max_pool2d_with_indices, MaxPoolGradient<max_pool2d_with_indices_backward>);
TM_GRADIENT(max_pool3d_with_indices, MaxPoolGradient<max_pool3d_with_indices_backward>);
TM_GRADIENT(nn::avg_pool2d, AvgPoolGradient<avg_pool2d_backward>);
TM_GRADIENT(nn::avg_pool3d, AvgPoolGradient<avg_pool3d_backward>);

}  // namespace tensormeta::torch
