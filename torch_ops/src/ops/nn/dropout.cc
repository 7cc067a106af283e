#include "tensormeta/torch_ops/dropout.h"

#include <cmath>

#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"
#include "family.h"
#include "nested/rules.h"
#include "tensormeta/clang_ops/random.h"
#include "tensormeta/torch_ops/distributions.h"

namespace tensormeta::torch {
namespace {

// What is dropped: elements or whole channels, to 0 or to the value at which SELU saturates.
enum class Unit : uint8_t { kElement, kChannel };
enum class Fill : uint8_t { kZero, kSaturation };

Tensor KeepMask(SymInts shape, double p, Device device) {
  return clang::ge(clang::uniform(shape, kFloat32, device), p);
}

void CheckRescalable(const Tensor& input) {
  CheckDType(input.dtype(), kCommonDTypes | kComplex32);
  TM_CHECK(IsInexact(input.dtype()), "only a floating tensor can be rescaled, and input is ",
           input.dtype());
}

// This is never `input` itself.
Tensor Dropped(const Tensor& input, double p, Unit unit, Fill fill) {
  if (p == 1) return input * clang::Full({}, 0, input);
  CheckRescalable(input);
  CheckDType(input.dtype(), kFloats);
  Shape shape = ToShape(input.shape());
  if (unit == Unit::kChannel) {
    TM_CHECK(input.rank() >= 2, "input must be [batch, channels, ...]");
    shape = Joined(input.shape().first(2), Shape(input.rank() - 2, 1));
  }
  // A backward pass reads the mask, so a run calls the parts. Torch's own op keeps eager's draws.
  const Tensor is_kept =
      IsDifferentiated(input) && !IsOnCuda(input)
          ? bernoulli_p(clang::empty(shape, input.dtype(), input.device()), 1 - p)
          : KeepMask(shape, p, input.device());
  const auto laid_out = [&](const Tensor& result) {
    if (unit == Unit::kChannel || input.Has(Tensor::kRowMajor)) return result;
    // Eager's mask is laid out as the input is, and orders the dimensions that are expanded.
    const Tensor mask = Tensor::Strided(shape, PreservedStrides(input), kBool, input.device());
    return WithStrides(result, ElementwiseStrides(shape, {&input, &mask}));
  };
  // CUDA's kernel saves its mask as bool.
  if (unit == Unit::kElement && fill == Fill::kZero && IsOnCuda(input) && IsDifferentiated(input)) {
    return laid_out(input * is_kept * (1 / (1 - p)));
  }
  const Tensor keep = clang::convert(is_kept, input.dtype());
  if (fill == Fill::kZero) return laid_out(input * (keep / (1 - p)));
  // An affine map then restores the mean and the variance.
  constexpr double kSaturation = 1.7580993408473766;
  const double scale = 1 / std::sqrt((kSaturation * kSaturation * p + 1) * (1 - p));
  return laid_out(input * (keep * scale) + (keep + (p - 1)) * (kSaturation * scale));
}

template <Unit kUnit, Fill kFill, bool kWrites = false>
Tensor Dropout(const Tensor& input, double p, bool train) {
  TM_CHECK(p >= 0 && p <= 1, "p must be between 0 and 1, not ", p);
  if (p == 0 || !train || input.numel().Is(0)) return input;
  const Tensor result = Dropped(input, p, kUnit, kFill);
  return kWrites ? WriteInPlace(input, result) : result;
}

template <const auto& kOp>
Tensor FunctionalDropout(const Tensor& input, double p, bool training, bool inplace) {
  TM_CHECK_VALUE(!(p < 0 || p > 1), "p must be between 0 and 1, not ", p);
  const Tensor result = kOp(input, p, training);
  return inplace && !result.Is(input) ? WriteInPlace(input, result) : result;
}

// Takes an input of any other rank than `kRank` to have no batch.
template <int64_t kRank>
Tensor ChannelDropout(const Tensor& input, double p, bool training, bool inplace) {
  const auto drop = FunctionalDropout<feature_dropout>;
  if (input.rank() == kRank) return drop(input, p, training, inplace);
  const Tensor result = drop(clang::unsqueeze(input, {0}), p, training, inplace);
  TM_CHECK(kRank != 3 || input.rank() == 2,
           "input must have 3 dimensions, or 2 without a batch, not ", input.rank());
  return inplace ? input : clang::squeeze(result, {0});
}

TensorPair NativeDropout(const Tensor& input, double p, std::optional<bool> train) {
  // The mask of an empty input has the input's dtype.
  if (Guard(input.numel() == 0)) return {input, clang::Full(input.shape(), 0, input)};
  const Shape strides = PreservedStrides(input);
  if (!train.value_or(true)) {
    const Tensor all = clang::full(input.shape(), true, kBool, input.device());
    return {clang::clone(input), WithStrides(all, strides)};
  }
  TM_CHECK(p >= 0 && p <= 1, "p must be between 0 and 1, not ", p);
  CheckRescalable(input);
  const Tensor keep = WithStrides(KeepMask(input.shape(), p, input.device()), strides);
  return {input * keep * (p == 1 ? 0.0 : 1 / (1 - p)), keep};
}

Tensor NativeDropoutBackward(const Tensor& grad_output, const Tensor& mask, double scale) {
  return grad_output * mask * scale;
}

using enum Unit;
using enum Fill;
constexpr Trait kDrops = kView | kRandom;
constexpr Trait kDropsInPlace = kMutates | kRandom;

}  // namespace

TM_TORCH_FAMILY(dropout);

TM_OP(dropout, (Dropout<kElement, kZero>), "dropout(input, p, train)", kDrops);
TM_OP(feature_dropout, (Dropout<kChannel, kZero>), "feature_dropout(input, p, train)", kDrops);
TM_OP(alpha_dropout, (Dropout<kElement, kSaturation>), "alpha_dropout(input, p, train)", kDrops);
TM_OP(feature_alpha_dropout, (Dropout<kChannel, kSaturation>),
      "feature_alpha_dropout(input, p, train)", kDrops);
TM_OP(dropout_, (Dropout<kElement, kZero, true>), "dropout_(self, p, train)", kDropsInPlace);
TM_OP(feature_dropout_, (Dropout<kChannel, kZero, true>), "feature_dropout_(self, p, train)",
      kDropsInPlace);
TM_OP(alpha_dropout_, (Dropout<kElement, kSaturation, true>), "alpha_dropout_(self, p, train)",
      kDropsInPlace);
TM_OP(feature_alpha_dropout_, (Dropout<kChannel, kSaturation, true>),
      "feature_alpha_dropout_(self, p, train)", kDropsInPlace);
TM_OP(native_dropout, NativeDropout, "native_dropout(input, p, train)", kDrops);
TM_OP(native_dropout_backward, NativeDropoutBackward,
      "aten::native_dropout_backward(grad_output, mask, scale)", kOwnLayout);

TM_OP(nn::dropout, FunctionalDropout<torch::dropout>,
      "nn::dropout(input, p=0.5, training=True, inplace=False)", kDrops);
TM_OP(nn::dropout1d, ChannelDropout<3>, "nn::dropout1d(input, p=0.5, training=True, inplace=False)",
      kDrops);
TM_OP(nn::dropout2d, FunctionalDropout<torch::feature_dropout>,
      "nn::dropout2d(input, p=0.5, training=True, inplace=False)", kDrops);
TM_OP(nn::dropout3d, ChannelDropout<5>, "nn::dropout3d(input, p=0.5, training=True, inplace=False)",
      kDrops);
TM_OP(nn::alpha_dropout, FunctionalDropout<torch::alpha_dropout>,
      "nn::alpha_dropout(input, p=0.5, training=False, inplace=False)", kDrops);
TM_OP(nn::feature_alpha_dropout, FunctionalDropout<torch::feature_alpha_dropout>,
      "nn::feature_alpha_dropout(input, p=0.5, training=False, inplace=False)", kDrops);

TM_RULE(NestedRules, nested::Unchanged, dropout, alpha_dropout, dropout_, alpha_dropout_,
        native_dropout, nn::dropout, nn::alpha_dropout);
TM_RULE(CudaRules, {.lacks = kInts | kBool}, native_dropout_backward);

TM_GRADIENT(native_dropout, [](const Backward& out, const Tensor& /*input*/, double p,
                               std::optional<bool> train) {
  const double scale = p == 1 ? 0 : 1 / (1 - p);
  return native_dropout_backward(out.grad, out.values[1], train.value_or(true) ? scale : 1);
});

}  // namespace tensormeta::torch
