#include "tensormeta/clang_ops/elementwise.h"

#include <algorithm>

#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/clang_ops/creation.h"
#include "tensormeta/clang_ops/operands.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/elementwise.h"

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

}  // namespace tensormeta::clang
