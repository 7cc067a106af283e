#include "tensormeta/clang_ops/elementwise.h"

#include <algorithm>
#include <numbers>

#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/clang_ops/creation.h"
#include "tensormeta/clang_ops/operands.h"
#include "tensormeta/clang_ops/views.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/elementwise.h"

namespace tensormeta::prims {
extern OpFamily elementwise_family;
}

namespace tensormeta::clang {
namespace {

// Integers become floats for the prims that take no integers.
DType OperandType(const OpBase& prim, DType promoted) {
  const DType dtype = prim.dtypes().Has(kInt64) ? promoted : InexactType(promoted);
  CheckDType(dtype, prim.dtypes(), "the dtype");
  return dtype;
}

Tensor ApplyUnary(const UnaryOp& prim, const Tensor& a) {
  const DType dtype = OperandType(prim, a.dtype());
  return dtype == a.dtype() ? prim(a) : prim(convert(a, dtype));
}

// Whether `b` needs no conversion or move to go with `a`.
bool Suits(const Operand& b, const Tensor& a) {
  if (!b.is_tensor()) return b.kind() <= KindOf(a.dtype());
  return b.tensor().dtype() == a.dtype() && b.tensor().device() == a.device();
}

// Whether `shape` is evidently the result of broadcasting `smaller` with it.
bool Covers(SymInts shape, SymInts smaller) {
  return smaller.size() <= shape.size() &&
         std::equal(smaller.rbegin(), smaller.rend(), shape.rbegin(),
                    [](SymInt own, SymInt size) { return own.word() == size.word() || own.Is(1); });
}

// Whether broadcasting to `shape` puts a new dimension of size 1 before those of `a`.
bool GainsUnitDim(const Operand& a, SymInts shape) {
  return a.is_tensor() && std::ranges::any_of(shape.first(shape.size() - a.shape().size()),
                                              [](SymInt size) { return size.Is(1); });
}

// Such a dimension gets a stride, and with it a say in the order of the result, which in eager it
// does not have. `operands` are as they were before broadcasting.
Tensor InOrderOf(OperandRefs operands, Tensor result) {
  const SymInts shape = result.shape();
  if (std::ranges::none_of(operands, [&](const Operand* a) { return GainsUnitDim(*a, shape); })) {
    return result;
  }
  absl::InlinedVector<const Tensor*, 3> tensors;
  for (const Operand* a : operands) tensors.push_back(a->is_tensor() ? &a->tensor() : nullptr);
  const Shape strides = ElementwiseStrides(shape, tensors);
  return Identical(strides, result.strides()) ? result : prims::copy(result, strides);
}

// Whether a product or quotient in `dtype` may read `b` unrounded. Eager does so for a second
// operand that has one element and is on the CPU, as it does for a number.
bool MayStayUnrounded(const BinaryOp& prim, const Operand& b, DType dtype) {
  if (!kHalves.Has(dtype) || !b.is_tensor()) return false;
  const Tensor& factor = b.tensor();
  const bool scales = &prim == &prims::mul || &prim == &prims::div || &prim == &prims::floor_divide;
  return scales && factor.dtype() != dtype && ItemSize(factor.dtype()) > 1 &&
         factor.device().is_cpu() && !Provable(factor.numel() != 1);
}

Tensor ScaleUnrounded(const BinaryOp& prim, const Operand& a, const Tensor& b, DType dtype,
                      const Common& common) {
  const Operand left = ConvertOperand(a, dtype, common.device);
  Tensor right = convert(b, kFloat32);
  const Tensor as_narrow = Tensor::Strided(b.shape(), PreservedStrides(b), dtype, b.device());
  if (const SymBool single = b.numel() == 1; !Provable(single)) {
    const Tensor rounded = Widen(convert(b, dtype));
    right = where(full({}, single, kBool, b.device()), right, rounded);
  }
  const Operand wide = Conform(left, kFloat32, common);
  const Tensor result = convert(prim(wide, Conform(right, kFloat32, common)), dtype);
  const Shape strides =
      ElementwiseStrides(common.shape, {left.is_tensor() ? &left.tensor() : nullptr, &as_narrow});
  return Identical(strides, result.strides()) ? result : prims::copy(result, strides);
}

Tensor ApplyBinary(const BinaryOp& prim, const Operand& a, const Operand& b) {
  // Most calls have nothing to promote, and a first operand of the result's shape.
  if (a.is_tensor() && prim.dtypes().Has(a.tensor().dtype()) && Suits(b, a.tensor())) {
    const SymInts shape = a.shape();
    if (!b.is_tensor() || Identical(shape, b.shape())) return prim(a, b);
    if (Covers(shape, b.shape())) {
      Tensor result = prim(a, BroadcastTo(b.tensor(), shape));
      if (DictatesRowMajor(a.tensor())) return result;
      return InOrderOf({&a, &b}, std::move(result));
    }
  }
  const DType dtype = OperandType(prim, ResultType({&a, &b}));
  const Common common = CommonOf({&a, &b});
  if (!a.is_tensor() && !b.is_tensor()) {
    return prim(full({}, a.number(), dtype, common.device), b);
  }
  if (MayStayUnrounded(prim, b, dtype)) return ScaleUnrounded(prim, a, b.tensor(), dtype, common);
  const Operand left = ConvertOperand(a, dtype, common.device);
  const Operand right = ConvertOperand(b, dtype, common.device);
  const Operand wide_left = BroadcastOperand(left, common.shape);
  return InOrderOf({&left, &right}, prim(wide_left, BroadcastOperand(right, common.shape)));
}

template <const UnaryOp& prim>
Tensor Unary(const Tensor& a) {
  return ApplyUnary(prim, a);
}

template <const BinaryOp& prim>
Tensor Binary(const Operand& a, const Operand& b) {
  return ApplyBinary(prim, a, b);
}

Tensor Where(const Tensor& condition, const Operand& a, const Operand& b) {
  TM_CHECK(condition.dtype() == kBool, "condition must be bool, not ", condition.dtype());
  const Operand mask = condition;
  const DType dtype = ResultType({&a, &b});
  const Common common = CommonOf({&mask, &a, &b});
  const bool numbers = !a.is_tensor() && !b.is_tensor();
  const Operand chooser = ConvertOperand(mask, kBool, common.device);
  const Operand left = ConvertOperand(numbers ? full({}, a.number(), dtype, common.device) : a,
                                      dtype, common.device);
  const Operand right = ConvertOperand(b, dtype, common.device);
  const Tensor wide_chooser = BroadcastOperand(chooser, common.shape).tensor();
  const Operand wide_left = BroadcastOperand(left, common.shape);
  return InOrderOf({&chooser, &left, &right},
                   prims::where(wide_chooser, wide_left, BroadcastOperand(right, common.shape)));
}

constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;

Tensor AsTensor(const Operand& a, const Tensor& like) {
  return a.is_tensor() ? convert(a.tensor(), like.dtype()) : Full({}, a.number(), like);
}

Tensor AbsGradient(const Backward& out, const Tensor& a) {
  if (!IsComplex(a.dtype())) return out.grad * sign(a);
  const Tensor magnitude = abs(a);
  return out.grad * (a / where(eq(magnitude, 0), 1, magnitude));
}

// The factors of x^2 - 1 have the branch cuts of acosh, which their product does not.
Tensor AcoshGradient(const Backward& out, const Tensor& a) {
  if (!IsComplex(a.dtype())) return out.grad * rsqrt(a * a - 1);
  const Tensor above = rsqrt(a + 1);
  return out.grad * Conj(above * rsqrt(a - 1));
}

Gradients AddGradient(const Backward& out, const Operand& /*a*/, const Operand& /*b*/) {
  return out.Each(out.grad, out.grad);
}

Gradients SubGradient(const Backward& out, const Operand& /*a*/, const Operand& /*b*/) {
  return out.Each(out.grad, [&] { return -out.grad; });
}

Gradients MulGradient(const Backward& out, const Operand& a, const Operand& b) {
  return out.Each([&] { return out.grad * Conj(b); }, [&] { return out.grad * Conj(a); });
}

// As in eager it does not read the result, which may therefore be overwritten.
Gradients DivGradient(const Backward& out, const Operand& a, const Operand& b) {
  return out.Each([&] { return out.grad / Conj(b); },
                  [&] { return -(out.grad * Conj(a / b / b)); });
}

// x^0 is flat even at 0, and so is 0^y for y >= 0.
Gradients PowGradient(const Backward& out, const Operand& a, const Operand& b) {
  const auto of_base = [&] {
    if (b.is_tensor() || !b.number().is_constant() || b.number().is_complex()) {
      const Tensor power = AsTensor(b, out.value);
      const Tensor slope = power * pow(a, power - 1);
      const Tensor scaled = out.grad * Conj(slope);
      return where(eq(power, 0), 0, scaled);
    }
    const double power = b.number().real();
    if (power == 0) return ZerosLike(out.grad);
    return out.grad * Conj(power * (power == 2 ? a.tensor() : pow(a, power - 1)));
  };
  const auto of_power = [&] {
    const Tensor base = AsTensor(a, out.value);
    Tensor is_flat = eq(base, 0);
    is_flat = is_flat & ge(real(b.tensor()), 0);
    if (b.kind() == NumberKind::kComplex) is_flat = is_flat & eq(imag(b.tensor()), 0);
    return out.grad * where(is_flat, 0, Conj(out.value * log(base)));
  };
  return out.Each(of_base, of_power);
}

// Equal operands share the gradient.
template <const BinaryOp& loses>
Gradients ExtremeGradient(const Backward& out, const Operand& a, const Operand& b) {
  const Tensor half = out.grad / 2;
  const Tensor share = where(eq(a, b), half, out.grad);
  return out.Each([&] { return where(loses(a, b), 0, share); },
                  [&] { return where(loses(b, a), 0, share); });
}

Gradients Atan2Gradient(const Backward& out, const Operand& a, const Operand& b) {
  const Tensor y = AsTensor(a, out.value);
  const Tensor x = AsTensor(b, out.value);
  const Tensor y_squared = y * y;
  const Tensor squares = y_squared + x * x;
  const Tensor inverse = reciprocal(squares);
  const Tensor scaled = out.grad * where(eq(squares, 0), 0, inverse);
  return out.Each([&] { return scaled * x; }, [&] { return -(scaled * y); });
}

Gradients WhereGradient(const Backward& out, const Tensor& condition, const Operand& /*a*/,
                        const Operand& /*b*/) {
  return out.Each(
      kNoGradient, [&] { return where(condition, out.grad, 0); },
      [&] { return where(condition, 0, out.grad); });
}

}  // namespace

TM_FAMILY(elementwise, Layer::kClang);

TM_OP(abs, Unary<prims::abs>, "abs(a)");
TM_OP(neg, Unary<prims::neg>, "neg(a)");
TM_OP(bitwise_not, Unary<prims::bitwise_not>, "bitwise_not(a)");
TM_OP(ceil, Unary<prims::ceil>, "ceil(a)");
TM_OP(floor, Unary<prims::floor>, "floor(a)");
TM_OP(round, Unary<prims::round>, "round(a)");
TM_OP(trunc, Unary<prims::trunc>, "trunc(a)");
TM_OP(sign, Unary<prims::sign>, "sign(a)");
TM_OP(acos, Unary<prims::acos>, "acos(a)");
TM_OP(acosh, Unary<prims::acosh>, "acosh(a)");
TM_OP(asin, Unary<prims::asin>, "asin(a)");
TM_OP(asinh, Unary<prims::asinh>, "asinh(a)");
TM_OP(atan, Unary<prims::atan>, "atan(a)");
TM_OP(atanh, Unary<prims::atanh>, "atanh(a)");
TM_OP(cos, Unary<prims::cos>, "cos(a)");
TM_OP(cosh, Unary<prims::cosh>, "cosh(a)");
TM_OP(exp, Unary<prims::exp>, "exp(a)");
TM_OP(exp2, Unary<prims::exp2>, "exp2(a)");
TM_OP(expm1, Unary<prims::expm1>, "expm1(a)");
TM_OP(log, Unary<prims::log>, "log(a)");
TM_OP(log10, Unary<prims::log10>, "log10(a)");
TM_OP(log1p, Unary<prims::log1p>, "log1p(a)");
TM_OP(log2, Unary<prims::log2>, "log2(a)");
TM_OP(reciprocal, Unary<prims::reciprocal>, "reciprocal(a)");
TM_OP(rsqrt, Unary<prims::rsqrt>, "rsqrt(a)");
TM_OP(sigmoid, Unary<prims::sigmoid>, "sigmoid(a)");
TM_OP(sin, Unary<prims::sin>, "sin(a)");
TM_OP(sinh, Unary<prims::sinh>, "sinh(a)");
TM_OP(sqrt, Unary<prims::sqrt>, "sqrt(a)");
TM_OP(tan, Unary<prims::tan>, "tan(a)");
TM_OP(tanh, Unary<prims::tanh>, "tanh(a)");
TM_OP(erf, Unary<prims::erf>, "erf(a)");
TM_OP(erfc, Unary<prims::erfc>, "erfc(a)");
TM_OP(erfinv, Unary<prims::erfinv>, "erfinv(a)");
TM_OP(lgamma, Unary<prims::lgamma>, "lgamma(a)");
TM_OP(digamma, Unary<prims::digamma>, "digamma(a)");
TM_OP(bessel_i0, Unary<prims::bessel_i0>, "bessel_i0(a)");
TM_OP(signbit, Unary<prims::signbit>, "signbit(a)");

TM_OP(add, Binary<prims::add>, "add(a, b)");
TM_OP(mul, Binary<prims::mul>, "mul(a, b)");
TM_OP(sub, Binary<prims::sub>, "sub(a, b)");
TM_OP(div, Binary<prims::div>, "div(a, b)");
TM_OP(pow, Binary<prims::pow>, "pow(a, b)");
TM_OP(floor_divide, Binary<prims::floor_divide>, "floor_divide(a, b)");
TM_OP(fmod, Binary<prims::fmod>, "fmod(a, b)");
TM_OP(remainder, Binary<prims::remainder>, "remainder(a, b)");
TM_OP(maximum, Binary<prims::maximum>, "maximum(a, b)");
TM_OP(minimum, Binary<prims::minimum>, "minimum(a, b)");
TM_OP(atan2, Binary<prims::atan2>, "atan2(a, b)");
TM_OP(hypot, Binary<prims::hypot>, "hypot(a, b)");
TM_OP(nextafter, Binary<prims::nextafter>, "nextafter(a, b)");
TM_OP(gcd, Binary<prims::gcd>, "gcd(a, b)");
TM_OP(bitwise_and, Binary<prims::bitwise_and>, "bitwise_and(a, b)");
TM_OP(bitwise_or, Binary<prims::bitwise_or>, "bitwise_or(a, b)");
TM_OP(bitwise_xor, Binary<prims::bitwise_xor>, "bitwise_xor(a, b)");
TM_OP(shift_left, Binary<prims::shift_left>, "shift_left(a, b)");
TM_OP(shift_right, Binary<prims::shift_right>, "shift_right(a, b)");
TM_OP(complex, Binary<prims::complex>, "complex(a, b)");

TM_OP(eq, Binary<prims::eq>, "eq(a, b)");
TM_OP(ne, Binary<prims::ne>, "ne(a, b)");
TM_OP(lt, Binary<prims::lt>, "lt(a, b)");
TM_OP(le, Binary<prims::le>, "le(a, b)");
TM_OP(gt, Binary<prims::gt>, "gt(a, b)");
TM_OP(ge, Binary<prims::ge>, "ge(a, b)");

TM_OP(where, Where, "where(condition, a, b)");

// The gradient of a holomorphic function is the cotangent times the conjugate of this slope, which
// is written in terms of the operand `x` or the result `y`.
#define TM_SLOPE(op, ...)                                                            \
  TM_GRADIENT(prims::op, [](const Backward& out, [[maybe_unused]] const Tensor& x) { \
    [[maybe_unused]] const Tensor& y = out.value;                                    \
    return out.grad * Conj(__VA_ARGS__);                                             \
  })
// The same for a slope that is the reciprocal of this.
#define TM_INVERSE_SLOPE(op, ...)                                                    \
  TM_GRADIENT(prims::op, [](const Backward& out, [[maybe_unused]] const Tensor& x) { \
    [[maybe_unused]] const Tensor& y = out.value;                                    \
    return out.grad / Conj(__VA_ARGS__);                                             \
  })

TM_SLOPE(acos, -rsqrt(1 - x * x));
TM_SLOPE(asin, rsqrt(1 - x * x));
TM_SLOPE(asinh, rsqrt(x* x + 1));
TM_SLOPE(cos, -sin(x));
TM_SLOPE(cosh, sinh(x));
TM_SLOPE(erf, exp(-(x* x)) * kErfSlope);
TM_SLOPE(erfc, exp(-(x* x)) * -kErfSlope);
TM_SLOPE(erfinv, exp(pow(erfinv(x), 2)) / kErfSlope);
TM_SLOPE(exp, y);
TM_SLOPE(exp2, mul(y, std::numbers::ln2));
TM_SLOPE(expm1, y + 1);
TM_SLOPE(lgamma, digamma(x));
TM_SLOPE(reciprocal, -(y* y));
TM_SLOPE(rsqrt, pow(y, 3) * -0.5);
TM_SLOPE(sigmoid, (1 - y) * y);
TM_SLOPE(sin, cos(x));
TM_SLOPE(sinh, cosh(x));
TM_SLOPE(tan, 1 + y * y);
TM_SLOPE(tanh, 1 - y * y);
TM_INVERSE_SLOPE(atan, 1 + x * x);
TM_INVERSE_SLOPE(atanh, 1 - x * x);
TM_INVERSE_SLOPE(log, x);
TM_INVERSE_SLOPE(log10, std::numbers::ln10* x);
TM_INVERSE_SLOPE(log1p, x + 1);
TM_INVERSE_SLOPE(log2, std::numbers::ln2* x);
TM_INVERSE_SLOPE(sqrt, 2 * y);
// Those of digamma and bessel_i0 are special functions of the torch layer, where their rules are.

TM_GRADIENT(prims::abs, AbsGradient);
TM_GRADIENT(prims::acosh, AcoshGradient);
TM_GRADIENT(prims::neg, [](const Backward& out) { return -out.grad; });
TM_GRADIENT(prims::ceil, ZeroGradient);
TM_GRADIENT(prims::floor, ZeroGradient);
TM_GRADIENT(prims::round, ZeroGradient);
TM_GRADIENT(prims::trunc, ZeroGradient);
TM_GRADIENT(prims::sign, ZeroGradient);

TM_GRADIENT(prims::add, AddGradient);
TM_GRADIENT(prims::sub, SubGradient);
TM_GRADIENT(prims::mul, MulGradient);
TM_GRADIENT(prims::div, DivGradient);
TM_GRADIENT(prims::pow, PowGradient);
TM_GRADIENT(prims::maximum, ExtremeGradient<lt>);
TM_GRADIENT(prims::minimum, ExtremeGradient<gt>);
TM_GRADIENT(prims::atan2, Atan2Gradient);
TM_GRADIENT(prims::where, WhereGradient);
TM_GRADIENT(prims::floor_divide, [](const Backward& out, const Operand&, const Operand&) {
  return out.Each([&] { return ZerosLike(out.grad); }, [&] { return ZerosLike(out.grad); });
});
TM_GRADIENT(prims::fmod, [](const Backward& out, const Operand& a, const Operand& b) {
  return out.Each(out.grad, [&] { return -(out.grad * trunc(a / b)); });
});
TM_GRADIENT(prims::remainder, [](const Backward& out, const Operand& a, const Operand& b) {
  return out.Each(out.grad, [&] { return -(out.grad * floor_divide(a, b)); });
});
TM_GRADIENT(prims::hypot, [](const Backward& out, const Operand& a, const Operand& b) {
  return out.Each([&] { return out.grad * (a / out.value); },
                  [&] { return out.grad * (b / out.value); });
});
TM_GRADIENT(prims::nextafter, [](const Backward& out, const Operand& a, const Operand& b) {
  return out.Each([&] { return where(ne(a, b), out.grad, 0); },
                  [&] { return ZerosLike(out.grad); });
});
TM_GRADIENT(prims::complex, [](const Backward& out, const Operand&, const Operand&) {
  return out.Each([&] { return real(out.grad); }, [&] { return imag(out.grad); });
});
TM_NO_RULE(GradientRules, "the result is bool", prims::eq, prims::ne, prims::lt, prims::le,
           prims::gt, prims::ge, prims::signbit);
TM_NO_RULE(GradientRules, "it takes only integers", prims::bitwise_not, prims::bitwise_and,
           prims::bitwise_or, prims::bitwise_xor, prims::shift_left, prims::shift_right,
           prims::gcd);

// These save their operands as they were before promotion, which may be narrower.
TM_GRADIENT(mul, MulGradient);
TM_GRADIENT(div, DivGradient);

TM_RULE(BatchingRules, batching::SameOp, prims::elementwise_family);
TM_RULE(BatchingRules, batching::Pointwise, this_family);

}  // namespace tensormeta::clang
