// Elementwise ops of several operands.
#include <cmath>
#include <functional>

#include "family.h"
#include "folding.h"

namespace tensormeta::onnx {
namespace {

TensorPair Operands(const Tensor& a, const Tensor& b) {
  CheckSameDType(a, b, "the inputs");
  return Stretch(a, b);
}

// Symbolic floats are followed only while float32 would not round them.
template <class Function>
Element Exactly(const Scalar& a, const Scalar& b) {
  if (a.is_constant() && b.is_constant()) return Function()(a, b);
  return IsExact(a) && IsExact(b) ? Element(Function()(a, b)) : std::nullopt;
}

template <const BinaryOp& op>
Tensor OnBits(const Tensor& a, const Tensor& b) {
  const auto [x, y] = Operands(a, b);
  if (!kWideUnsigned.Has(a.dtype())) return op(x, y);
  const Tensor left = Carried(x);
  return convert(op(left, Carried(y)), a.dtype());
}

template <const BinaryOp& op, class Function>
Tensor Arithmetic(const Tensor& a, const Tensor& b) {
  return Folded(OnBits<op>(a, b), a, b, Exactly<Function>);
}

template <const BinaryOp& op, class Function>
Tensor Comparison(const Tensor& a, const Tensor& b) {
  const auto [x, y] = Operands(a, b);
  const Tensor left = Ordered(x);
  return Folded(op(left, Ordered(y)), a, b, Exactly<Function>);
}

// Shifts the bits of a uint64 that int64 carries, bringing in zeros.
Tensor ShiftInZeros(const Tensor& a, const Tensor& amount) {
  const Tensor halved = clang::shift_right(a, 1) & std::numeric_limits<int64_t>::max();
  const Tensor shifted = clang::shift_right(halved, amount - 1);
  return clang::where(clang::eq(amount, 0), a, shifted);
}

// Of two uint64 values that int64 carries. Halving first keeps the division signed.
Tensor UnsignedQuotient(const Tensor& a, const Tensor& b) {
  const Tensor halved = ShiftInZeros(a, Full({}, 1, a));
  const Tensor doubled = clang::floor_divide(halved, b) * 2;
  const Tensor estimate = clang::where(clang::lt(b, 0), 0, doubled);
  const Tensor rest = Ordered(convert(a - estimate * b, kUInt64));
  return estimate + convert(clang::ge(rest, Ordered(convert(b, kUInt64))), kInt64);
}

bool IsNeverNegative(const Tensor& a) {
  if (!IsSigned(a.dtype())) return true;
  const auto known = KnownValues(a);
  return known && std::ranges::all_of(*known, [](const Scalar& x) { return Provable(x >= 0); });
}

Element TruncatedQuotient(const Scalar& a, const Scalar& b) {
  const SymInt x = ToSymInt(a);
  const SymInt y = ToSymInt(b);
  if (!Require(y != 0)) return std::nullopt;
  const SymBool same_signs = (x >= 0 & y > 0) | (x <= 0 & y < 0);
  if (Provable(same_signs)) return FloorDiv(x, y);
  const SymInt ceiling = -FloorDiv(-x, y);
  return Provable((x <= 0 & y > 0) | (x >= 0 & y < 0))
             ? ceiling
             : Select(same_signs, FloorDiv(x, y), ceiling);
}

Tensor Div(const Tensor& a, const Tensor& b) {
  const auto [x, y] = Operands(a, b);
  if (IsFloating(a.dtype())) return Folded(x / y, a, b, Exactly<std::divides<>>);
  const Tensor left = Carried(x);
  const Tensor right = Carried(y);
  if (a.dtype() == kUInt64) return convert(UnsignedQuotient(left, right), kUInt64);
  const bool floors = IsNeverNegative(a) && IsNeverNegative(b);
  const Tensor quotient =
      clang::floor_divide(floors ? left : left - clang::fmod(left, right), right);
  return Folded(convert(quotient, a.dtype()), a, b, TruncatedQuotient);
}

Tensor Modulo(const Tensor& a, const Tensor& b, bool fmod) {
  const auto [x, y] = Operands(a, b);
  const Tensor left = Carried(x);
  const Tensor right = Carried(y);
  if (a.dtype() == kUInt64) return convert(left - UnsignedQuotient(left, right) * right, kUInt64);
  const Tensor rest = convert((fmod ? clang::fmod : clang::remainder)(left, right), a.dtype());
  return Folded(rest, a, b, [&](const Scalar& p, const Scalar& q) -> Element {
    const Element quotient = p.is_int() ? TruncatedQuotient(p, q) : std::nullopt;
    if (!quotient) return std::nullopt;
    return fmod ? p - *quotient * q : Scalar(Mod(ToSymInt(p), ToSymInt(q)));
  });
}

Tensor Pow(const Tensor& x, const Tensor& y) {
  CheckDType(y.dtype(), kNumeric, "Y");
  const auto [base, exponent] = Stretch(x, y);
  DType dtype = x.dtype();
  if (y.dtype() != dtype)
    dtype = IsFloating(dtype) ? ComputeType(dtype) : IsFloating(y.dtype()) ? kFloat64 : kInt64;
  const Tensor wide = convert(base, dtype);
  const Tensor result = convert(clang::pow(wide, convert(exponent, dtype)), x.dtype());
  // Libraries round other powers differently.
  return Folded(result, x, y, [](const Scalar& a, const Scalar& b) -> Element {
    if (!IsExact(a) || !b.is_constant() || !IsExact(b) || b.real() < 0 || b.real() > 64 ||
        std::floor(b.real()) != b.real()) {
      return std::nullopt;
    }
    const Scalar power = Power(a, static_cast<int64_t>(b.real()));
    return IsExact(power) ? Element(power) : std::nullopt;
  });
}

template <bool kGreatest>
Tensor Extreme(const Tensor& a, const Tensor& b) {
  const auto [x, y] = Operands(a, b);
  const Tensor left = Ordered(x);
  const Tensor result = (kGreatest ? clang::maximum : clang::minimum)(left, Ordered(y));
  return Folded(FromOrdered(result, a.dtype()), a, b,
                [](const Scalar& p, const Scalar& q) -> Element {
                  if (Provable(p <= q)) return kGreatest ? q : p;
                  return Provable(q <= p) ? Element(kGreatest ? p : q) : std::nullopt;
                });
}

template <Tensor (*kCombine)(const Tensor&, const Tensor&)>
Tensor Combined(Tensors inputs) {
  TM_CHECK_VALUE(!inputs.empty(), "there must be at least one input");
  Tensor result = inputs[0];
  for (const Tensor& a : inputs.subspan(1)) result = kCombine(result, a);
  return result;
}

constexpr auto kAdd = Arithmetic<clang::add, std::plus<>>;

Tensor Mean(Tensors inputs) { return Combined<kAdd>(inputs) / std::ssize(inputs); }

Tensor Clip(const Tensor& input, const std::optional<Operand>& min,
            const std::optional<Operand>& max) {
  const auto bound = [&](const Operand& given, std::string_view name) {
    return given.is_tensor() ? AsScalar(given.tensor(), name) : Full({}, given.number(), input);
  };
  const Tensor raised = min ? Extreme<true>(input, bound(*min, "min")) : input;
  return max ? Extreme<false>(raised, bound(*max, "max")) : raised;
}

Tensor BitShift(const Tensor& a, const Tensor& b, std::string_view direction) {
  const bool left = Choice("direction", direction, {"LEFT", "RIGHT"}) == 0;
  const auto [x, y] = Operands(a, b);
  const Tensor bits = convert(x, kInt64);
  const Tensor amount = convert(y, kInt64);
  // A shift that is negative or too far leaves only the sign, as one by 64 does.
  const Tensor too_far = clang::ne(amount & ~int64_t{63}, 0);
  const Tensor limited = clang::where(too_far, 63, amount);
  if (!left && IsSigned(a.dtype())) return convert(clang::shift_right(bits, limited), a.dtype());
  const Tensor shifted = left ? clang::shift_left(bits, limited) : ShiftInZeros(bits, limited);
  return convert(clang::where(too_far, 0, shifted), a.dtype());
}

Tensor Where(const Tensor& condition, const Tensor& x, const Tensor& y) {
  CheckSameDType(x, y, "X and Y");
  const Shape shape = Broadcast(Broadcast(x.shape(), y.shape()), condition.shape());
  const Tensor chooser = Stretch(condition, shape);
  const Tensor first = Carried(Stretch(x, shape));
  return convert(clang::where(chooser, first, Carried(Stretch(y, shape))), x.dtype());
}

Tensor PRelu(const Tensor& x, const Tensor& slope) {
  CheckSameDType(x, slope, "X and slope");
  const Tensor factor = StretchOneWay(slope, x.shape(), "slope");
  if (!IsSigned(x.dtype())) return x;
  const Tensor scaled = x * factor;
  return clang::where(clang::lt(x, 0), scaled, x);
}

}  // namespace

TM_ONNX_FAMILY(arithmetic);
TM_ONNX_OP(kAdd, "Add(A, B)", kNumeric);
TM_ONNX_OP(Arithmetic<clang::sub, std::minus<>>, "Sub(A, B)", kNumeric);
TM_ONNX_OP(Arithmetic<clang::mul, std::multiplies<>>, "Mul(A, B)", kNumeric);
TM_ONNX_OP(Div, "Div(A, B)", kNumeric);
TM_ONNX_OP(Modulo, "Mod(A, B, *, fmod=False)", kNumeric);
TM_ONNX_OP(Pow, "Pow(X, Y)", kFloats | kInt32 | kInt64);
TM_ONNX_OP(PRelu, "PRelu(X, slope)", kNumeric);
TM_ONNX_OP(Clip, "Clip(input, min=None, max=None)", kNumeric);
TM_ONNX_OP(Where, "Where(condition, X, Y)", kBool);

TM_ONNX_OP(Combined<kAdd>, "Sum(*inputs)", kFloats);
TM_ONNX_OP(Mean, "Mean(*inputs)", kFloats);
TM_ONNX_OP(Combined<Extreme<true>>, "Max(*inputs)", kNumeric);
TM_ONNX_OP(Combined<Extreme<false>>, "Min(*inputs)", kNumeric);

TM_ONNX_OP(Comparison<clang::eq, std::equal_to<>>, "Equal(A, B)", kNumeric | kBool);
TM_ONNX_OP(Comparison<clang::lt, std::less<>>, "Less(A, B)", kNumeric);
TM_ONNX_OP(Comparison<clang::le, std::less_equal<>>, "LessOrEqual(A, B)", kNumeric);
TM_ONNX_OP(Comparison<clang::gt, std::greater<>>, "Greater(A, B)", kNumeric);
TM_ONNX_OP(Comparison<clang::ge, std::greater_equal<>>, "GreaterOrEqual(A, B)", kNumeric);

TM_ONNX_OP(OnBits<clang::bitwise_and>, "And(A, B)", kBool);
TM_ONNX_OP(OnBits<clang::bitwise_or>, "Or(A, B)", kBool);
TM_ONNX_OP(OnBits<clang::ne>, "Xor(A, B)", kBool);
TM_ONNX_OP(OnBits<clang::bitwise_and>, "BitwiseAnd(A, B)", kIntegers);
TM_ONNX_OP(OnBits<clang::bitwise_or>, "BitwiseOr(A, B)", kIntegers);
TM_ONNX_OP(OnBits<clang::bitwise_xor>, "BitwiseXor(A, B)", kIntegers);
TM_ONNX_OP(BitShift, "BitShift(X, Y, *, direction)", kIntegers);

}  // namespace tensormeta::onnx
