// Rounding to the values that an integer type could hold, as quantization-aware training does.

#include "clang_ops/internal/gradient.h"
#include "pointwise.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, double scale, int64_t zero_point, int64_t quant_min,
                       int64_t quant_max)>
    fake_quantize;
extern const Op<Tensor(const Tensor& self, const Tensor& scale, const Tensor& zero_point,
                       int64_t quant_min, int64_t quant_max)>
    fake_quantize_by_tensors;
extern const Op<Tensor(const Tensor& self, const Tensor& scale, const Tensor& zero_point,
                       int64_t axis, int64_t quant_min, int64_t quant_max)>
    fake_quantize_channels;

namespace {

// Kernels compute with float32 parameters, whatever the input's dtype.
struct Grid {
  Tensor scale;
  Tensor zero_point;
  int64_t min = 0;
  int64_t max = 0;

  // Before clamping.
  Tensor Level(const Tensor& self) const {
    const Tensor scaled =
        clang::convert(self, ComputeType(self.dtype())) * clang::reciprocal(scale);
    return IsFloating(zero_point.dtype()) ? clang::round(scaled + zero_point)
                                          : clang::round(scaled) + zero_point;
  }

  Tensor Round(const Tensor& self) const {
    const Tensor level = Level(self);
    // NaN goes to the lowest level.
    const Tensor clamped = clang::minimum(clang::where(clang::gt(level, min), level, min), max);
    return clang::convert((clamped - zero_point) * scale, self.dtype());
  }

  // The straight-through estimator.
  Tensor Pass(const Tensor& self, const Tensor& grad) const {
    const Tensor level = Level(self);
    return grad * (clang::ge(level, min) & clang::le(level, max));
  }
};

void CheckLevels(int64_t quant_min, int64_t quant_max) {
  TM_CHECK(quant_min <= quant_max, "quant_min (", quant_min, ") must not exceed quant_max (",
           quant_max, ")");
}

Grid OfNumbers(const Tensor& self, double scale, int64_t zero_point, int64_t quant_min,
               int64_t quant_max) {
  CheckLevels(quant_min, quant_max);
  TM_CHECK(quant_min <= zero_point && zero_point <= quant_max, "zero_point (", zero_point,
           ") must lie between quant_min and quant_max");
  return {clang::full({}, scale, kFloat32, self.device()),
          clang::full({}, zero_point, kInt64, self.device()), quant_min, quant_max};
}

Grid OfTensors(const Tensor& scale, const Tensor& zero_point, int64_t quant_min,
               int64_t quant_max) {
  CheckLevels(quant_min, quant_max);
  TM_CHECK(scale.numel() == 1 & zero_point.numel() == 1,
           "scale and zero_point must have one element each, and are ", scale, " and ", zero_point);
  CheckDType(scale.dtype(), kReals | kBool, "scale");
  CheckDType(zero_point.dtype(), kReals | kBool, "zero_point");
  return {clang::convert(clang::reshape(scale, {}), kFloat32),
          clang::convert(clang::reshape(zero_point, {}), kInt32), quant_min, quant_max};
}

Grid OfChannels(const Tensor& self, const Tensor& scale, const Tensor& zero_point, int64_t axis,
                int64_t quant_min, int64_t quant_max) {
  CheckDType(scale.dtype(), kFloat32 | kBFloat16, "scale");
  CheckDType(zero_point.dtype(), kInt32 | kFloat32 | kFloat16, "zero_point");
  TM_CHECK(scale.rank() == 1 && zero_point.rank() == 1,
           "scale and zero_point must have one dimension, and are ", scale, " and ", zero_point);
  TM_CHECK(scale.numel() == zero_point.numel(), "scale and zero_point must have the same length");
  TM_CHECK(scale.numel() == self.size(axis), "scale must have one element for each of the ",
           self.size(axis), " channels, and has ", scale.numel());
  CheckLevels(quant_min, quant_max);
  TM_CHECK(axis >= 0, "axis (", axis, ") must not be negative");
  Shape shape(self.rank(), 1);
  shape[axis] = self.size(axis);
  return {clang::convert(clang::reshape(scale, shape), kFloat32), clang::reshape(zero_point, shape),
          quant_min, quant_max};
}

Tensor ByNumbers(const Tensor& self, double scale, int64_t zero_point, int64_t quant_min,
                 int64_t quant_max) {
  return OfNumbers(self, scale, zero_point, quant_min, quant_max).Round(self);
}

Tensor ByTensors(const Tensor& self, const Tensor& scale, const Tensor& zero_point,
                 int64_t quant_min, int64_t quant_max) {
  return OfTensors(scale, zero_point, quant_min, quant_max).Round(self);
}

Tensor ByChannels(const Tensor& self, const Tensor& scale, const Tensor& zero_point, int64_t axis,
                  int64_t quant_min, int64_t quant_max) {
  return OfChannels(self, scale, zero_point, axis, quant_min, quant_max).Round(self);
}

}  // namespace

TM_TORCH_FAMILY(fake_quantization);
TM_OP(
    fake_quantize_by_tensors, ByTensors,
    "fake_quantize_per_tensor_affine.tensor_qparams(self, scale, zero_point, quant_min, quant_max)",
    kLikeInput, kFloats);
TM_OP(fake_quantize, ByNumbers,
      "fake_quantize_per_tensor_affine(self, scale, zero_point, quant_min, quant_max)", kLikeInput,
      kFloats);
TM_OP(fake_quantize_channels, ByChannels,
      "fake_quantize_per_channel_affine(self, scale, zero_point, axis, quant_min, quant_max)",
      kLikeInput, kFloats);

TM_GRADIENT(fake_quantize, [](const Backward& out, const Tensor& self, double scale,
                              int64_t zero_point, int64_t quant_min, int64_t quant_max) {
  return OfNumbers(self, scale, zero_point, quant_min, quant_max).Pass(self, out.grad);
});
TM_GRADIENT(fake_quantize_by_tensors, [](const Backward& out, const Tensor& self,
                                         const Tensor& scale, const Tensor& zero_point,
                                         int64_t quant_min, int64_t quant_max) {
  return out.Each(
      [&] { return OfTensors(scale, zero_point, quant_min, quant_max).Pass(self, out.grad); },
      kNoGradient, kNoGradient);
});
TM_GRADIENT(fake_quantize_channels, [](const Backward& out, const Tensor& self, const Tensor& scale,
                                       const Tensor& zero_point, int64_t axis, int64_t quant_min,
                                       int64_t quant_max) {
  return out.Each(
      [&] {
        return OfChannels(self, scale, zero_point, axis, quant_min, quant_max).Pass(self, out.grad);
      },
      kNoGradient, kNoGradient);
});

}  // namespace tensormeta::torch
