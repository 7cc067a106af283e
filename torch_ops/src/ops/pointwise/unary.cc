#include "tensormeta/torch_ops/unary.h"

#include <cmath>
#include <numbers>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "cuda_rules.h"
#include "nested/rules.h"
#include "pointwise.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/torch_ops/arithmetic.h"

namespace tensormeta::torch {
namespace {

using std::numbers::pi;

Tensor Sinc(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) {
    const Tensor angle = x * pi;
    return clang::where(clang::eq(x, 0), 1, clang::sin(angle) / angle);
  });
}

Tensor Rescaled(const Tensor& self, double factor) {
  CheckNotComplex(self);
  return clang::convert(self, Checked(InexactType(self.dtype()), kFloats)) * factor;
}

Tensor DegreesToRadians(const Tensor& self) { return Rescaled(self, pi / 180); }

Tensor RadiansToDegrees(const Tensor& self) { return Rescaled(self, 180 / pi); }

Tensor Logit(const Tensor& self, std::optional<double> eps) {
  return Fuse(self, [&](Tensor p) {
    if (eps && *eps >= 0) p = clang::where(clang::lt(p, *eps), *eps, clang::minimum(p, 1 - *eps));
    return clang::log(p / (1 - p));
  });
}

Tensor Negative(const Tensor& self) {
  TM_CHECK(self.dtype() != kBool, "a bool tensor cannot be negated: use ~ or logical_not");
  return -self;
}

Tensor Positive(const Tensor& self) {
  TM_CHECK(self.dtype() != kBool, "a bool tensor has no unary plus");
  return self;
}

Tensor Sign(const Tensor& self) {
  TM_CHECK_AS(kNotImplemented, !IsComplex(self.dtype()), "a complex number has no sign: use sgn");
  return clang::sign(self);
}

Tensor Direction(const Tensor& self) {
  if (!IsComplex(self.dtype())) return clang::sign(self);
  return Fuse(self,
              [](const Tensor& z) { return clang::where(clang::eq(z, 0), 0, z / clang::abs(z)); });
}

Tensor Square(const Tensor& self) { return pow(self, 2); }

template <const UnaryOp& to_whole>
Tensor Rounded(const Tensor& self) {
  return IsInteger(self.dtype()) ? self : to_whole(self);
}

Tensor RoundToDecimals(const Tensor& self, int64_t decimals) {
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return Fuse(self, [&](const Tensor& x) {
    return decimals < 0 ? clang::round(x / scale) * scale : clang::round(x * scale) / scale;
  });
}

Tensor Fraction(const Tensor& self) { return self - clang::trunc(self); }

Tensor NanToNum(const Tensor& self, std::optional<double> nan, std::optional<double> posinf,
                std::optional<double> neginf) {
  CheckNoComplexGrad(self);
  if (!IsInexact(self.dtype())) return self;
  const double highest = Highest(self.dtype()).real();
  const auto replaced = [&](const Tensor& x) {
    Tensor y = clang::where(clang::IsNan(x), nan.value_or(0), x);
    y = clang::where(clang::eq(x, kInfinity), posinf.value_or(highest), y);
    return clang::where(clang::eq(x, -kInfinity), neginf.value_or(-highest), y);
  };
  if (!IsComplex(self.dtype())) return replaced(self);
  const Tensor real = replaced(clang::real(self));
  return clang::complex(real, replaced(clang::imag(self)));
}

TensorPair Frexp(const Tensor& self) {
  TM_CHECK(IsFloating(self.dtype()), "input must be floating point, not ", self.dtype());
  CheckDType(self.dtype(), kFloats);
  const Shape strides = PreservedStrides(self);
  return {Tensor::Strided(self.shape(), strides, self.dtype(), self.device()),
          Tensor::Strided(self.shape(), strides, kInt32, self.device())};
}

constexpr Trait kLikeSelf = kMethod | kInPlace | kOut | kLikeInput;
constexpr Trait kRounding = kMethod | kInPlace | kOut | kExactOut | kElementwise;
constexpr DTypeSet kRoundable = kReals | kWideUnsigned;

// The slope is 0 at 0, where the formula has none.
Tensor SincGradient(const Backward& out, const Tensor& self) {
  const Tensor is_zero = clang::eq(self, 0);
  const Tensor x = clang::where(is_zero, 1, self);
  const Tensor angle = x * pi;
  const Tensor ratio = clang::sin(angle) / angle;
  return out.grad * Conj(clang::where(is_zero, 0, (clang::cos(angle) - ratio) / x));
}

// Only a change across the direction turns it.
Tensor DirectionGradient(const Backward& out, const Tensor& self) {
  if (!IsComplex(self.dtype())) return ZerosLike(self);
  const Tensor is_zero = clang::eq(self, 0);
  const Tensor length = clang::abs(clang::where(is_zero, 1, self));
  const Tensor along = out.value * clang::real(out.grad * Conj(out.value));
  return clang::where(is_zero, 0, (out.grad - along) / length);
}

}  // namespace

TM_TORCH_FAMILY(unary);

TM_OP(acos, Unary<clang::acos>, "acos(self)", kPointwise, kAnyNumber);
TM_OP(acosh, Unary<clang::acosh>, "acosh(self)", kPointwise, kAnyNumber);
TM_OP(asin, Unary<clang::asin>, "asin(self)", kPointwise, kAnyNumber);
TM_OP(asinh, Unary<clang::asinh>, "asinh(self)", kPointwise, kAnyNumber);
TM_OP(atan, Unary<clang::atan>, "atan(self)", kPointwise, kAnyNumber);
TM_OP(atanh, Unary<clang::atanh>, "atanh(self)", kPointwise, kAnyNumber);
TM_OP(cos, Unary<clang::cos>, "cos(self)", kPointwise, kAnyNumber);
TM_OP(cosh, Unary<clang::cosh>, "cosh(self)", kPointwise, kAnyNumber);
TM_OP(exp, Unary<clang::exp>, "exp(self)", kPointwise, kAnyNumber);
TM_OP(exp2, Unary<clang::exp2>, "exp2(self)", kPointwise, kAnyNumber);
TM_OP(expm1, Unary<clang::expm1>, "expm1(self)", kPointwise, kAnyNumber);
TM_OP(log, Unary<clang::log>, "log(self)", kPointwise, kAnyNumber);
TM_OP(log10, Unary<clang::log10>, "log10(self)", kPointwise, kAnyNumber);
TM_OP(log1p, Unary<clang::log1p>, "log1p(self)", kPointwise, kAnyNumber);
TM_OP(log2, Unary<clang::log2>, "log2(self)", kPointwise, kAnyNumber);
TM_OP(reciprocal, Unary<clang::reciprocal>, "reciprocal(self)", kPointwise, kAnyNumber);
TM_OP(rsqrt, Unary<clang::rsqrt>, "rsqrt(self)", kPointwise, kAnyNumber);
TM_OP(sigmoid, Unary<clang::sigmoid>, "sigmoid(self)", kPointwise, kAnyNumber);
TM_OP(sin, Unary<clang::sin>, "sin(self)", kPointwise, kAnyNumber);
TM_OP(sinh, Unary<clang::sinh>, "sinh(self)", kPointwise, kAnyNumber);
TM_OP(sqrt, Unary<clang::sqrt>, "sqrt(self)", kPointwise, kAnyNumber);
TM_OP(tan, Unary<clang::tan>, "tan(self)", kPointwise, kAnyNumber);
TM_OP(tanh, Unary<clang::tanh>, "tanh(self)", kPointwise, kAnyNumber);
TM_OP(sinc, Sinc, "sinc(self)", kPointwise, kAnyNumber);
TM_OP(deg2rad, DegreesToRadians, "deg2rad(self)", kLikeSelf);
TM_OP(rad2deg, RadiansToDegrees, "rad2deg(self)", kLikeSelf);
TM_OP(logit, Logit, "logit(self, eps=None)", kPointwise, kAnyReal);

TM_OP(neg, Negative, "neg(self)", kSameType);
TM_OP(positive, Positive, "positive(self)", kMethod | kView);
TM_OP(sign, Sign, "sign(self)", kSameType);
TM_OP(sgn, Direction, "sgn(self)", kSameType);
TM_OP(square, Square, "square(self)", kPointwise, kCommonDTypes);
TM_OP(ceil, Rounded<clang::ceil>, "ceil(self)", kRounding, kRoundable);
TM_OP(floor, Rounded<clang::floor>, "floor(self)", kRounding, kRoundable);
TM_OP(round, Rounded<clang::round>, "round(self)", kRounding, kRoundable);
TM_OP(trunc, Rounded<clang::trunc>, "trunc(self)", kRounding, kRoundable);
TM_OP(round_decimals, RoundToDecimals, "round.decimals(self, *, decimals)", kSameType, kFloats);
TM_OP(frac, Fraction, "frac(self)", kSameType, kFloats);

TM_OP(nan_to_num, NanToNum, "nan_to_num(self, nan=None, posinf=None, neginf=None)",
      kLikeSelf | kExactOut, kAnyNumber);
TM_OP(frexp, Frexp, "frexp.Tensor(self) -> (mantissa, exponent)",
      kMethod | kOut | kExactOut | kLeaf);

TM_ALIAS("arccos", "acos");
TM_ALIAS("arccosh", "acosh");
TM_ALIAS("arcsin", "asin");
TM_ALIAS("arcsinh", "asinh");
TM_ALIAS("arctan", "atan");
TM_ALIAS("arctanh", "atanh");
TM_ALIAS("negative", "neg");
TM_ALIAS("fix", "trunc");
TM_ALIAS("special::expit", "sigmoid");
TM_ALIAS("special::exp2", "exp2");
TM_ALIAS("special::expm1", "expm1");
TM_ALIAS("special::log1p", "log1p");
TM_ALIAS("special::logit", "logit");
TM_ALIAS("special::round", "round");
TM_ALIAS("special::sinc", "sinc");
TM_ALIAS("Tensor.__neg__", "Tensor.neg");
TM_ALIAS("Tensor.__pos__", "Tensor.positive");

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, acos, asin, cosh, exp, expm1, log, log10,
        log1p, log2, reciprocal, rsqrt, sinh, tan);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_RULE(NestedRules, nested::Elementwise, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);
TM_RULE(CudaRules, {.widens = kComplex32}, acos, acosh, asin, asinh, atan, atanh, cos, cosh, exp,
        log, rsqrt, sigmoid, sin, sinh, sqrt, tan, tanh);

TM_RULE(BatchingRules, batching::Pointwise, this_family);

TM_GRADIENT(sigmoid, [](const Backward& out) { return sigmoid_backward(out.grad, out.value); });
TM_GRADIENT(tanh, [](const Backward& out) { return tanh_backward(out.grad, out.value); });
TM_GRADIENT(logit, [](const Backward& out, const Tensor& self, std::optional<double> eps) {
  return logit_backward(out.grad, self, eps);
});
TM_GRADIENT(sinc, SincGradient);
TM_GRADIENT(sgn, DirectionGradient);
TM_GRADIENT(frexp, [](const Backward& out) {
  return out.grad / clang::exp2(clang::convert(out.values[1], ComputeType(out.grad.dtype())));
});

}  // namespace tensormeta::torch
