#include "tensormeta/prims/elementwise.h"

#include <algorithm>
#include <cmath>

#include "folding.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/checks.h"

namespace tensormeta::prims {
namespace {

// Null stands for a number.
Tensor Result(const Tensor& like, DType dtype, std::initializer_list<const Tensor*> operands) {
  bool all_row_major = true;
  for (const Tensor* a : operands) all_row_major &= a == nullptr || a->Has(Tensor::kRowMajor);
  const Tensor* first = *operands.begin();
  if (all_row_major || (first != nullptr && DictatesRowMajor(*first))) {
    return Tensor::Contiguous(like, dtype);
  }
  return Tensor::Strided(like.shape(), ElementwiseStrides(like.shape(), operands), dtype,
                         like.device());
}

const Tensor* TensorOrNull(const Operand& a) { return a.is_tensor() ? &a.tensor() : nullptr; }

// The usual case, which is far quicker to see than to check.
bool AreAlike(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.device() == b.device() && Identical(a.shape(), b.shape());
}

// Checks that the operands agree, and returns one that is a tensor.
const Tensor& CheckAgree(const Operand& a, const Operand& b) {
  TM_CHECK_TYPE(a.is_tensor() || b.is_tensor(), "a or b must be a tensor");
  const Tensor& like = a.is_tensor() ? a.tensor() : b.tensor();
  if (a.is_tensor() && b.is_tensor()) {
    if (AreAlike(like, b.tensor())) return like;
    CheckSameShape(like, b.tensor(), "a and b");
    CheckSameDType(like, b.tensor(), "a and b");
    CheckSameDevice(like, b.tensor(), "a and b");
  } else {
    CheckNumberSuits(a.is_tensor() ? b.number() : a.number(), like.dtype());
  }
  return like;
}

Tensor Unary(const Tensor& a) { return Result(a, a.dtype(), {&a}); }

Tensor Magnitude(const Tensor& a) { return Result(a, RealType(a.dtype()), {&a}); }

Tensor Predicate(const Tensor& a) { return Result(a, kBool, {&a}); }

Tensor Binary(const Operand& a, const Operand& b) {
  const Tensor& like = CheckAgree(a, b);
  return Result(like, like.dtype(), {TensorOrNull(a), TensorOrNull(b)});
}

Tensor Comparison(const Operand& a, const Operand& b) {
  return Result(CheckAgree(a, b), kBool, {TensorOrNull(a), TensorOrNull(b)});
}

Tensor Complex(const Operand& a, const Operand& b) {
  const Tensor& like = CheckAgree(a, b);
  return Result(like, ComplexType(like.dtype()), {TensorOrNull(a), TensorOrNull(b)});
}

Tensor Where(const Tensor& condition, const Operand& a, const Operand& b) {
  CheckDType(condition.dtype(), kBool, "condition");
  const Tensor& like = CheckAgree(a, b);
  CheckSameShape(condition, like, "condition and the branches");
  CheckSameDevice(condition, like, "condition and the branches");
  return Result(like, like.dtype(), {&condition, TensorOrNull(a), TensorOrNull(b)});
}

constexpr DTypeSet kBits = kInts | kWideUnsigned | kBool;

using namespace folding;

template <SymInt (*kDivide)(SymInt, SymInt)>
Element Divided(const Scalar& a, const Scalar& b) {
  return Provable(b != 0) ? Element(kDivide(ToSymInt(a), ToSymInt(b))) : std::nullopt;
}

template <class Function>
Rule Operator() {
  return Pairwise([](const Scalar& a, const Scalar& b) { return Element(Function()(a, b)); });
}

Element Negated(const Call& call, Ints position) { return -*call.At(0, position); }

Element Absolute(const Call& call, Ints position) {
  const Scalar a = *call.At(0, position);
  return a.is_float() ? Element() : Greater(a, -a);
}

Element Inverted(const Call& call, Ints position) {
  const Scalar a = *call.At(0, position);
  return a.is_bool() ? Scalar(!ToSymBool(a)) : Scalar(-1) - a;
}

Element Chosen(const Call& call, Ints position) {
  return Choose(ToSymBool(*call.At(0, position)), *call.At(1, position), *call.At(2, position));
}

// A double has so many more bits that rounding it to float32 gives float32's own result.
template <class Function>
std::optional<double> Rounded(double a, double b, DType /*dtype*/) {
  return Function()(a, b);
}

// Eager may fuse a product with the sum that follows, so only an exact one is known.
std::optional<double> ExactProduct(double a, double b, DType dtype) {
  const double product = dtype == kFloat32 ? static_cast<float>(a * b) : a * b;
  return std::fma(a, b, -product) == 0 ? std::optional(product) : std::nullopt;
}

Element Minus(const Scalar& a, const Scalar& b) { return a - b; }

Element NotForIntegers(const Scalar& /*a*/, const Scalar& /*b*/) { return std::nullopt; }

folding::Rule Whole(double (*round)(double)) {
  return [round](const folding::Call& call, Ints position) -> Element {
    const Scalar a = *call.At(0, position);
    if (!a.is_float()) return a;
    return a.is_constant() ? Element(round(a.real())) : std::nullopt;
  };
}

}  // namespace

TM_FAMILY(elementwise, Layer::kPrims);

TM_OP(neg, Unary, "neg(a)", kPlain, kNumbers | kComplex32);
TM_OP(bitwise_not, Unary, "bitwise_not(a)", kPlain, kInts | kBool);
TM_OP(ceil, Unary, "ceil(a)", kPlain, kReals);
TM_OP(floor, Unary, "floor(a)", kPlain, kReals);
TM_OP(round, Unary, "round(a)", kPlain, kReals);
TM_OP(trunc, Unary, "trunc(a)", kPlain, kReals);
TM_OP(sign, Unary, "sign(a)", kPlain, kReals | kBool);
TM_OP(acos, Unary, "acos(a)", kPlain, kInexacts);
TM_OP(acosh, Unary, "acosh(a)", kPlain, kInexacts);
TM_OP(asin, Unary, "asin(a)", kPlain, kInexacts);
TM_OP(asinh, Unary, "asinh(a)", kPlain, kInexacts);
TM_OP(atan, Unary, "atan(a)", kPlain, kInexacts);
TM_OP(atanh, Unary, "atanh(a)", kPlain, kInexacts);
TM_OP(cos, Unary, "cos(a)", kPlain, kInexacts);
TM_OP(cosh, Unary, "cosh(a)", kPlain, kInexacts);
TM_OP(exp, Unary, "exp(a)", kPlain, kInexacts);
TM_OP(exp2, Unary, "exp2(a)", kPlain, kInexacts);
TM_OP(expm1, Unary, "expm1(a)", kPlain, kInexacts);
TM_OP(log, Unary, "log(a)", kPlain, kInexacts);
TM_OP(log10, Unary, "log10(a)", kPlain, kInexacts);
TM_OP(log1p, Unary, "log1p(a)", kPlain, kInexacts);
TM_OP(log2, Unary, "log2(a)", kPlain, kInexacts);
TM_OP(reciprocal, Unary, "reciprocal(a)", kPlain, kInexacts);
TM_OP(rsqrt, Unary, "rsqrt(a)", kPlain, kInexacts);
TM_OP(sigmoid, Unary, "sigmoid(a)", kPlain, kInexacts);
TM_OP(sin, Unary, "sin(a)", kPlain, kInexacts);
TM_OP(sinh, Unary, "sinh(a)", kPlain, kInexacts);
TM_OP(sqrt, Unary, "sqrt(a)", kPlain, kInexacts);
TM_OP(tan, Unary, "tan(a)", kPlain, kInexacts);
TM_OP(tanh, Unary, "tanh(a)", kPlain, kInexacts);
TM_OP(erf, Unary, "erf(a)", kPlain, kFloats);
TM_OP(erfc, Unary, "erfc(a)", kPlain, kFloats);
TM_OP(erfinv, Unary, "erfinv(a)", kPlain, kFloats);
TM_OP(lgamma, Unary, "lgamma(a)", kPlain, kFloats);
TM_OP(digamma, Unary, "digamma(a)", kPlain, kFloats);
TM_OP(bessel_i0, Unary, "bessel_i0(a)", kPlain, kFloats);
TM_OP(abs, Magnitude, "abs(a)", kPlain, kNumbers | kComplex32 | (kFloat8s - kFloat8E8M0FNU));
TM_OP(signbit, Predicate, "signbit(a)", kPlain, kFloats);

TM_OP(add, Binary, "add(a, b)", kPlain, kCommonDTypes | kComplex32);
TM_OP(mul, Binary, "mul(a, b)", kPlain, kAllDTypes - kFloat4E2M1FNX2);
TM_OP(sub, Binary, "sub(a, b)", kPlain, kNumbers | kComplex32);
TM_OP(div, Binary, "div(a, b)", kPlain, kInexacts);
TM_OP(pow, Binary, "pow(a, b)", kPlain, kNumbers);
TM_OP(floor_divide, Binary, "floor_divide(a, b)", kPlain, kReals);
TM_OP(fmod, Binary, "fmod(a, b)", kPlain, kReals);
TM_OP(remainder, Binary, "remainder(a, b)", kPlain, kReals);
TM_OP(maximum, Binary, "maximum(a, b)", kPlain, kReals | kBool);
TM_OP(minimum, Binary, "minimum(a, b)", kPlain, kReals | kBool);
TM_OP(atan2, Binary, "atan2(a, b)", kPlain, kFloats);
TM_OP(hypot, Binary, "hypot(a, b)", kPlain, kFloats);
TM_OP(nextafter, Binary, "nextafter(a, b)", kPlain, kFloats);
TM_OP(gcd, Binary, "gcd(a, b)", kPlain, kInts);
TM_OP(bitwise_and, Binary, "bitwise_and(a, b)", kPlain, kBits);
TM_OP(bitwise_or, Binary, "bitwise_or(a, b)", kPlain, kBits);
TM_OP(bitwise_xor, Binary, "bitwise_xor(a, b)", kPlain, kBits);
TM_OP(shift_left, Binary, "shift_left(a, b)", kPlain, kInts);
TM_OP(shift_right, Binary, "shift_right(a, b)", kPlain, kInts);
TM_OP(complex, Complex, "complex(a, b)", kPlain, kFullFloats | kFloat16);

TM_OP(eq, Comparison, "eq(a, b)", kPlain, kAllDTypes);
TM_OP(ne, Comparison, "ne(a, b)", kPlain, kAllDTypes);
TM_OP(lt, Comparison, "lt(a, b)", kPlain, kReals | kBool);
TM_OP(le, Comparison, "le(a, b)", kPlain, kReals | kBool);
TM_OP(gt, Comparison, "gt(a, b)", kPlain, kReals | kBool);
TM_OP(ge, Comparison, "ge(a, b)", kPlain, kReals | kBool);

TM_OP(where, Where, "where(condition, a, b)");

TM_RULE(FoldingRules, Negated, neg);
TM_RULE(FoldingRules, Absolute, abs);
TM_RULE(FoldingRules, Inverted, bitwise_not);
TM_RULE(FoldingRules, Pairwise(Plus, Rounded<std::plus<>>), add);
TM_RULE(FoldingRules, Pairwise(Minus, Rounded<std::minus<>>), sub);
TM_RULE(FoldingRules, Pairwise(Times, ExactProduct), mul);
TM_RULE(FoldingRules, Pairwise(NotForIntegers, Rounded<std::divides<>>), div);
TM_RULE(FoldingRules, Whole([](double a) { return std::floor(a); }), floor);
TM_RULE(FoldingRules, Whole([](double a) { return std::ceil(a); }), ceil);
TM_RULE(FoldingRules, Whole([](double a) { return std::trunc(a); }), trunc);
TM_RULE(FoldingRules, Whole([](double a) { return std::nearbyint(a); }), round);
TM_RULE(FoldingRules, Pairwise(Divided<FloorDiv>), floor_divide);
TM_RULE(FoldingRules, Pairwise(Divided<Mod>), remainder);
TM_RULE(FoldingRules, Pairwise(Greater), maximum);
TM_RULE(FoldingRules, Pairwise(Lesser), minimum);
TM_RULE(FoldingRules, Pairwise(Both), bitwise_and);
TM_RULE(FoldingRules, Pairwise(Either), bitwise_or);
TM_RULE(FoldingRules, Operator<std::equal_to<>>(), eq);
TM_RULE(FoldingRules, Operator<std::not_equal_to<>>(), ne);
TM_RULE(FoldingRules, Operator<std::less<>>(), lt);
TM_RULE(FoldingRules, Operator<std::less_equal<>>(), le);
TM_RULE(FoldingRules, Operator<std::greater<>>(), gt);
TM_RULE(FoldingRules, Operator<std::greater_equal<>>(), ge);
TM_RULE(FoldingRules, Chosen, where);
TM_NO_RULE(FoldingRules, kNotForSizes, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::prims
