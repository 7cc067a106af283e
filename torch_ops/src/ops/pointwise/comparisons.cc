#include "tensormeta/torch_ops/comparisons.h"

#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "nested/rules.h"
#include "pointwise.h"

namespace tensormeta::torch {
namespace {

Tensor Constantly(bool answer, const Tensor& self) {
  return clang::full(self.shape(), answer, kBool, self.device());
}

Tensor IsNan(const Tensor& self) { return clang::IsNan(self); }

// Eager combines the tests of the two parts in place, in that of the real part.
Tensor OfBothParts(const Tensor& self, Tensor (*test)(const Tensor&), const BinaryOp& combine) {
  const Tensor real = test(clang::real(self));
  return WithStrides(combine(real, test(clang::imag(self))), real.strides());
}

Tensor IsInfinite(const Tensor& self) {
  if (!IsInexact(self.dtype())) return WithStrides(Constantly(false, self), PreservedStrides(self));
  if (IsComplex(self.dtype())) return OfBothParts(self, IsInfinite, clang::bitwise_or);
  return clang::eq(clang::abs(self), kInfinity);
}

template <int kSign>
Tensor IsSignedInfinity(const Tensor& self) {
  CheckNotComplex(self);
  CheckDType(self.dtype(), kAnyReal);
  return IsInexact(self.dtype()) ? clang::eq(self, kSign * kInfinity) : Constantly(false, self);
}

Tensor IsFinite(const Tensor& self) {
  if (!IsInexact(self.dtype())) return WithStrides(Constantly(true, self), PreservedStrides(self));
  if (IsComplex(self.dtype())) return OfBothParts(self, IsFinite, clang::bitwise_and);
  const Tensor bounded = clang::lt(clang::abs(clang::Widen(self)), kInfinity);
  // Eager multiplies this by self == self, which has the first say in the layout.
  const Operand operand = self;
  const Tensor is_number = ElementwiseResult({&operand}, self.dtype());
  return WithStrides(bounded, ElementwiseStrides(self.shape(), {&is_number, &bounded}));
}

Tensor IsReal(const Tensor& self) {
  return IsComplex(self.dtype()) ? clang::eq(clang::imag(self), 0) : Constantly(true, self);
}

Tensor IsClose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  CheckSameDType(self, other, "input and other");
  TM_CHECK(rtol >= 0 && atol >= 0, "rtol (", rtol, ") and atol (", atol, ") must not be negative");
  Tensor close = clang::eq(self, other);
  if (equal_nan && IsInexact(self.dtype())) {
    const Tensor missing = IsNan(self);
    close = close | (missing & IsNan(other));
  }
  if (rtol == 0 && atol == 0) return close;
  const DType dtype = Checked(InexactType(self.dtype()), kInexacts | kComplex32);
  const Tensor wanted = clang::convert(other, dtype);
  const Tensor error = clang::abs(clang::convert(self, dtype) - wanted);
  const Tensor within = clang::le(error, clang::abs(wanted * rtol) + atol);
  return close | (IsFinite(error) & within);
}

template <const BinaryOp& extreme>
Tensor Extreme(const Tensor& self, const Tensor& other) {
  CheckNotComplex(self);
  CheckNotComplex(other, "other");
  return extreme(self, other);
}

template <const BinaryOp& extreme>
Tensor ExtremeOfNumbers(const Tensor& self, const Tensor& other) {
  const DType dtype = ResultType(self, other);
  if (!kFloats.Has(dtype)) return Extreme<extreme>(self, other);
  const auto formula = [](const Tensor& a, const Tensor& b) {
    const Tensor left = clang::where(IsNan(a), b, a);
    return extreme(left, clang::where(IsNan(b), a, b));
  };
  return Fuse(dtype, formula, self, other);
}

void CheckHasBound(bool has_bound) { TM_CHECK(has_bound, "min or max must be given"); }

Tensor ClampToTensors(const Tensor& self, const MaybeTensor& min, const MaybeTensor& max) {
  CheckHasBound(min || max);
  if (!max) return clang::maximum(self, *min);
  if (!min) return clang::minimum(self, *max);
  const DType dtype = Checked(ResultType(Tensors{self, *min, *max}), kReals);
  return Fuse(dtype, clang::Clamp, self, *min, *max);
}

Tensor ClampToNumbers(const Tensor& self, std::optional<Scalar> min, std::optional<Scalar> max) {
  CheckHasBound(min || max);
  CheckDType(self.dtype(), kAnyReal);
  DType dtype = self.dtype();
  for (const std::optional<Scalar>& bound : {min, max}) {
    if (!bound) continue;
    CheckNotComplex(*bound, "a bound");
    if (bound->kind() > KindOf(dtype)) dtype = DefaultType(bound->kind());
  }
  Checked(dtype, kReals);
  if (min) CheckFits(*min, dtype, "min");
  if (max) CheckFits(*max, dtype, "max");
  const Tensor x = clang::convert(self, dtype);
  const Tensor raised = min ? clang::maximum(x, *min) : x;
  return AsUnary(max ? clang::minimum(raised, *max) : raised, self);
}

Tensor ClampMin(const Tensor& self, const Operand& min) {
  return min.is_tensor() ? clang::maximum(self, min) : ClampToNumbers(self, min.number(), {});
}

Tensor ClampMax(const Tensor& self, const Operand& max) {
  return max.is_tensor() ? clang::minimum(self, max) : ClampToNumbers(self, {}, max.number());
}

Tensor Where(const Tensor& condition, const Operand& self, const Operand& other) {
  const DType dtype = ResultType(self, other);
  for (const Operand* branch : {&self, &other}) {
    if (!branch->is_tensor()) CheckFillValue(branch->number(), dtype, 1);
  }
  const bool bytes = condition.dtype() == kUInt8;
  return clang::where(bytes ? clang::convert(condition, kBool) : condition, self, other);
}

Tensor WhereMethod(const Tensor& self, const Tensor& condition, const Operand& other) {
  return Where(condition, self, other);
}

constexpr Trait kBinaryFunction = kMethod | kOut | kOwnLayout;
constexpr Trait kTestWithOut = kMethod | kOut | kExactOut | kElementwise;
constexpr DTypeSet kWithInfinity = kAnyNumber | kComplex32 | kFloat8E5M2;

// At a bound, the input takes the gradient. Where the bounds cross, `max` does.
Gradients ClampGradient(const Backward& out, const Tensor& self, const std::optional<Operand>& min,
                        const std::optional<Operand>& max) {
  const auto of_self = [&] {
    const Tensor above = min ? clang::where(clang::ge(self, *min), out.grad, 0) : out.grad;
    return max ? clang::where(clang::le(self, *max), above, 0) : above;
  };
  const auto of_min = [&] {
    const Tensor below = clang::where(clang::lt(self, *min), out.grad, 0);
    return max ? clang::where(clang::lt(*min, *max), below, 0) : below;
  };
  const auto of_max = [&] {
    const Tensor is_above = clang::gt(self, *max);
    return clang::where(min ? is_above | clang::lt(*max, *min) : is_above, out.grad, 0);
  };
  return out.Each(of_self, of_min, of_max);
}

template <const BinaryOp& keeps, const BinaryOp& replaces>
Gradients OneBoundGradient(const Backward& out, const Tensor& self, const Operand& bound) {
  return out.Each([&] { return clang::where(keeps(self, bound), out.grad, 0); },
                  [&] { return clang::where(replaces(self, bound), out.grad, 0); });
}

// The first operand wins a tie, and against NaN.
template <const BinaryOp& wins>
Gradients NumberExtremeGradient(const Backward& out, const Tensor& self, const Tensor& other) {
  const Tensor is_ahead = wins(self, other);
  const Tensor is_first = is_ahead | IsNan(other);
  return out.Each([&] { return clang::where(is_first, out.grad, 0); },
                  [&] { return clang::where(is_first, 0, out.grad); });
}

}  // namespace

TM_TORCH_FAMILY(comparisons);

TM_OP(eq, Binary<clang::eq>, "eq(self, other)", kPointwise);
TM_OP(ne, Binary<clang::ne>, "ne(self, other)", kPointwise);
TM_OP(lt, Binary<clang::lt>, "lt(self, other)", kPointwise);
TM_OP(le, Binary<clang::le>, "le(self, other)", kPointwise);
TM_OP(gt, Binary<clang::gt>, "gt(self, other)", kPointwise);
TM_OP(ge, Binary<clang::ge>, "ge(self, other)", kPointwise);

TM_OP(isnan, IsNan, "isnan(self)", kMethod | kOwnLayout);
TM_OP(isinf, IsInfinite, "isinf(self)", kMethod | kOwnLayout, kWithInfinity);
TM_OP(isposinf, IsSignedInfinity<1>, "isposinf(self)", kTestWithOut);
TM_OP(isneginf, IsSignedInfinity<-1>, "isneginf(self)", kTestWithOut);
TM_OP(isfinite, IsFinite, "isfinite(self)", kMethod | kOwnLayout, kWithInfinity | kFloat8E8M0FNU);
TM_OP(isreal, IsReal, "isreal(self)", kMethod | kLikeInput);
TM_OP(signbit, Unary<clang::signbit>, "signbit(self)", kTestWithOut, kAnyReal);
TM_OP(isclose, IsClose, "isclose(self, other, rtol=1e-05, atol=1e-08, equal_nan=False)",
      kMethod | kElementwise);

TM_OP(maximum, Extreme<clang::maximum>, "maximum(self, other)", kBinaryFunction);
TM_OP(minimum, Extreme<clang::minimum>, "minimum(self, other)", kBinaryFunction);
TM_OP(fmax, ExtremeOfNumbers<clang::maximum>, "fmax(self, other)", kBinaryFunction);
TM_OP(fmin, ExtremeOfNumbers<clang::minimum>, "fmin(self, other)", kBinaryFunction);

TM_OP(clamp_tensor, ClampToTensors, "clamp.Tensor(self, min=None, max=None)", kPointwise);
TM_OP(clamp, ClampToNumbers, "clamp(self, min=None, max=None)", kSameType);
TM_OP(clamp_min, ClampMin, "clamp_min(self, min)", kPointwise);
TM_OP(clamp_max, ClampMax, "clamp_max(self, max)", kPointwise);

TM_OP(where, Where, "where.self(condition, self, other)", kOut | kExactOut | kOwnLayout);
TM_OP(where_method, WhereMethod, "Tensor::where(self, condition, other)", kOwnLayout);

TM_ALIAS("not_equal", "ne");
TM_ALIAS("less", "lt");
TM_ALIAS("less_equal", "le");
TM_ALIAS("greater", "gt");
TM_ALIAS("greater_equal", "ge");
TM_ALIAS("clip", "clamp");

TM_ALIAS("Tensor.__eq__", "Tensor.eq");
TM_ALIAS("Tensor.__ne__", "Tensor.ne");
TM_ALIAS("Tensor.__lt__", "Tensor.lt");
TM_ALIAS("Tensor.__le__", "Tensor.le");
TM_ALIAS("Tensor.__gt__", "Tensor.gt");
TM_ALIAS("Tensor.__ge__", "Tensor.ge");

TM_RULE(NestedRules, nested::Elementwise, this_family);

TM_RULE(BatchingRules, batching::Pointwise, this_family);

TM_GRADIENT(clamp, [](const Backward& out, const Tensor& self, std::optional<Scalar> min,
                      std::optional<Scalar> max) { return ClampGradient(out, self, min, max); });
TM_GRADIENT(clamp_tensor,
            [](const Backward& out, const Tensor& self, const MaybeTensor& min,
               const MaybeTensor& max) { return ClampGradient(out, self, min, max); });
TM_GRADIENT(clamp_min, OneBoundGradient<clang::ge, clang::lt>);
TM_GRADIENT(clamp_max, OneBoundGradient<clang::le, clang::gt>);
TM_GRADIENT(fmax, NumberExtremeGradient<clang::ge>);
TM_GRADIENT(fmin, NumberExtremeGradient<clang::le>);

}  // namespace tensormeta::torch
