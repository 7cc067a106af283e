#include "tensormeta/torch_ops/binary.h"

#include <limits>
#include <numbers>

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"
#include "nested/rules.h"
#include "pointwise.h"

namespace tensormeta::torch {
namespace {

// Eager does not convert integers for these.
template <const BinaryOp& op>
Tensor OfFloats(const Tensor& self, const Tensor& other) {
  Checked(ResultType(self, other), kFloats);
  return op(self, other);
}

// In three steps, since neither 2^n nor its root need be finite where the result is.
Tensor TimesPowerOfTwo(const Tensor& self, const Tensor& exponent) {
  const Tensor x = clang::Widen(self);
  const int most = 3 * (x.dtype() == kFloat64 ? std::numeric_limits<double>::max_exponent - 2
                                              : std::numeric_limits<float>::max_exponent - 2);
  const Tensor n = clang::minimum(clang::maximum(clang::convert(exponent, x.dtype()), -most), most);
  const Tensor third = clang::round(n / 3);
  const Tensor step = clang::exp2(third);
  const Tensor partly = x * step * step;
  return partly * clang::exp2(n - third * 2);
}

Tensor Ldexp(const Tensor& self, const Tensor& other) {
  if (IsFloating(self.dtype()) && !IsInexact(other.dtype())) {
    CheckDType(other.dtype(), kInts, "other");
    const Operand x = self;
    const Operand n = other;
    const Tensor like = ElementwiseResult({&x, &n}, Checked(self.dtype(), kFloats));
    const Tensor result = clang::convert(TimesPowerOfTwo(self, other), self.dtype());
    const bool grew = !Identical(result.shape(), self.shape());
    return WithStrides(result, PreservedStrides(grew ? like : self));
  }
  if (IsInexact(self.dtype()) && self.dtype() != kFloat32) {
    return self * clang::pow(clang::Full({}, 2, self), other);
  }
  // For these dtypes eager raises a number to the power, which gives a contiguous result.
  return self * WithFormat(clang::pow(2.0, other), MemoryFormat::kContiguous);
}

// log(e^a + e^b), for real or complex operands.
Tensor LogOfSum(const Tensor& a, const Tensor& b) {
  const Tensor left = clang::real(a);
  const Tensor right = clang::real(b);
  const Tensor ordered = clang::ge(left, right);
  const Tensor high = clang::where(ordered, a, b);
  const Tensor low = clang::where(ordered, b, a);
  // Subtracting equal infinities would give NaN.
  const Tensor gap = clang::where(clang::eq(a, b), 0, low - high);
  return high + clang::log1p(clang::exp(gap));
}

Tensor LogAddExp(const Tensor& self, const Tensor& other) {
  return Fuse(Checked(ResultType(self, other), kInexacts), LogOfSum, self, other);
}

Tensor LogAddExp2(const Tensor& self, const Tensor& other) {
  const auto formula = [](const Tensor& a, const Tensor& b) {
    const Tensor gap = clang::where(clang::eq(a, b), 0, -clang::abs(a - b));
    const Tensor excess = clang::log1p(clang::exp2(gap)) * std::numbers::log2e;
    return clang::maximum(a, b) + excess;
  };
  return Fuse(Checked(ResultType(self, other), kFloats), formula, self, other);
}

Tensor Heaviside(const Tensor& self, const Tensor& values) {
  CheckNotComplex(self);
  CheckSameDType(self, values, "input and values");
  const auto formula = [](const Tensor& x, const Tensor& at_zero) {
    const Tensor step = Replacing(x, clang::convert(clang::gt(x, 0), x.dtype()));
    return clang::where(clang::eq(x, 0), at_zero, step);
  };
  return Fuse(Checked(self.dtype(), kReals | kBool), formula, self, values);
}

Tensor CopySign(const Tensor& self, const Operand& other) {
  const auto formula = [](const Tensor& x, const Tensor& sign) {
    const Tensor magnitude = clang::abs(x);
    const Tensor negative = clang::signbit(sign);
    return clang::where(negative, -magnitude, magnitude);
  };
  return Fuse(InexactResultType(self, other), formula, self, other);
}

// x * log(y), which is 0 where x is, unless y is NaN.
template <const UnaryOp& log>
Tensor TimesLog(const Operand& self, const Operand& other) {
  CheckHasTensor(self, other);
  const auto formula = [](const Tensor& x, const Tensor& y) {
    const Tensor product = x * log(y);
    const Tensor zero = clang::eq(x, 0);
    return clang::where(zero & clang::eq(y, y), 0, product);
  };
  return Fuse(InexactResultType(self, other), formula, self, other);
}

constexpr Trait kNoInPlace = kMethod | kOut | kOwnLayout;

// Each operand's share is a sigmoid of how far it is ahead.
template <bool kBase2>
Gradients LogAddExpGradient(const Backward& out, const Tensor& self, const Tensor& other) {
  const auto share = [&](const Tensor& own, const Tensor& rival) {
    const Tensor lead = own - rival;
    return out.grad * Conj(clang::sigmoid(kBase2 ? lead * std::numbers::ln2 : lead));
  };
  return out.Each([&] { return share(self, other); }, [&] { return share(other, self); });
}

// `kShift` is what the logarithm adds to its operand.
template <const BinaryOp& op, int kShift>
Gradients TimesLogGradient(const Backward& out, const Operand& self, const Operand& other) {
  const Tensor y = other.is_tensor() ? other.tensor() : clang::Full({}, other.number(), out.grad);
  const auto of_factor = [&] {
    const Tensor is_zero = clang::eq(self, 0);
    const Tensor is_flat = is_zero & clang::le(y, -kShift);
    return clang::where(is_flat, 0, op(out.grad, y));
  };
  return out.Each(of_factor, [&] {
    const Tensor scaled = out.grad * self;
    return scaled / (kShift == 0 ? y : y + kShift);
  });
}

}  // namespace

TM_TORCH_FAMILY(binary);

TM_OP(atan2, (Binary<clang::atan2, Tensor, Tensor>), "atan2(self, other)", kPointwise);
TM_OP(hypot, OfFloats<clang::hypot>, "hypot(self, other)", kPointwise);
TM_OP(nextafter, OfFloats<clang::nextafter>, "nextafter(self, other)", kPointwise);
TM_OP(ldexp, Ldexp, "ldexp(self, other)", kPointwise);
TM_OP(logaddexp, LogAddExp, "logaddexp(self, other)", kNoInPlace);
TM_OP(logaddexp2, LogAddExp2, "logaddexp2(self, other)", kNoInPlace);
TM_OP(heaviside, Heaviside, "heaviside(self, values)", kSameType);
TM_OP(copysign, CopySign, "copysign(self, other)", kPointwise);
TM_OP(xlogy, TimesLog<clang::log>, "xlogy(self, other)", kPointwise);
TM_OP(xlog1py, TimesLog<clang::log1p>, "special::xlog1py(self, other)", kOut | kOwnLayout);

TM_ALIAS("arctan2", "atan2");
TM_ALIAS("special::xlogy", "xlogy");

TM_RULE(AutocastRules, {.accelerator = Cast::kWidest}, atan2);
TM_RULE(NestedRules, nested::Elementwise, this_family);
TM_RULE(CudaRules, {.widens = kComplex32}, logaddexp);

TM_RULE(BatchingRules, batching::Pointwise, this_family);

TM_GRADIENT(logaddexp, LogAddExpGradient<false>);
TM_GRADIENT(logaddexp2, LogAddExpGradient<true>);
TM_GRADIENT(xlogy, TimesLogGradient<xlogy, 0>);
TM_GRADIENT(xlog1py, TimesLogGradient<xlog1py, 1>);
TM_GRADIENT(copysign, [](const Backward& out, const Tensor& self, const Operand& other) {
  const auto of_magnitude = [&] {
    const Tensor own = out.grad * clang::sign(self);
    return own * clang::sign(out.value);
  };
  return out.Each(of_magnitude, [&] { return ZerosLike(other.tensor()); });
});

}  // namespace tensormeta::torch
