// Python's arithmetic on numbers of any kind, constant or symbolic.
#include "tensormeta/meta/scalar.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <utility>

#include "symbolic/normal_form.h"
#include "symbolic/ranges.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace {

using algebra::Kind;
using algebra::Polynomial;
using algebra::Wide;
using Complex = std::complex<double>;

constexpr double kTwoTo63 = 0x1p63;

Wide WideOf(const Scalar& constant) {
  if (constant.is_above_int64()) return static_cast<uint64_t>(constant.integer());
  return constant.integer();
}

Scalar FromWide(Wide value) {
  if (value > algebra::kGreatest && value <= std::numeric_limits<uint64_t>::max()) {
    return Scalar::Unsigned(static_cast<uint64_t>(value));
  }
  return algebra::Narrow(value);
}

Complex ComplexOf(const Scalar& constant) { return {constant.real(), constant.imag()}; }
Scalar FromComplex(Complex value) { return Scalar::Complex(value.real(), value.imag()); }

bool BothConstant(const Scalar& a, const Scalar& b) { return a.is_constant() && b.is_constant(); }
bool BothIntegral(const Scalar& a, const Scalar& b) { return a.is_integral() && b.is_integral(); }

void CheckReal(const Scalar& value, const char* purpose) {
  TM_CHECK_TYPE(!value.is_complex(), "the complex number ", value, " cannot be ", purpose);
}

// A bool takes part in arithmetic as an int.
Scalar Numeric(const Scalar& value) { return value.is_bool() ? Scalar(ToSymInt(value)) : value; }

// An operation whose result is a float, or complex if an operand is.
template <class Function>
Scalar Inexact(Kind kind, const Scalar& a, const Scalar& b, Function function) {
  const NumberKind type = std::max({a.kind(), b.kind(), NumberKind::kFloat});
  if (!BothConstant(a, b)) return Intern(kind, type, {Numeric(a), Numeric(b)})->value();
  if (type == NumberKind::kFloat) return function(a.real(), b.real());
  return FromComplex(function(ComplexOf(a), ComplexOf(b)));
}

template <class Function>
Scalar Arithmetic(Kind kind, const Scalar& a, const Scalar& b, Function function) {
  if (!BothIntegral(a, b)) return Inexact(kind, a, b, function);
  if (!BothConstant(a, b)) return function(ToSymInt(a), ToSymInt(b));
  return FromWide(kind == Kind::kMultiply ? algebra::CheckedMul(WideOf(a), WideOf(b))
                                          : function(WideOf(a), WideOf(b)));
}

// numerator / denominator, where the denominator is a power of two.
struct Dyadic {
  Polynomial numerator;
  Wide denominator = 1;
};

// Floats hold halves and quarters of sizes exactly, so n * 0.5 can be reasoned about in integers.
// This takes sizes to be far below 2**53. Integers that may be hugely negative are not sizes.
std::optional<Dyadic> AsDyadic(const Scalar& value) {
  constexpr int64_t kFinest = 1024;
  static constexpr int64_t kLargestCoefficient = int64_t{1} << 32;
  if (value.is_complex()) return std::nullopt;
  if (value.is_constant()) {
    const double scaled = value.real() * kFinest;
    if (scaled != std::floor(scaled) || std::abs(value.real()) > kLargestCoefficient) {
      return std::nullopt;
    }
    const Wide common = algebra::Gcd(static_cast<Wide>(scaled), kFinest);
    return Dyadic{static_cast<Wide>(scaled) / common, kFinest / common};
  }
  if (value.is_integral()) {
    const Polynomial integer(ToSymInt(value));
    for (const Expr* atom : integer.Atoms()) {
      if (!algebra::IsInformative(atom->range.lo)) return std::nullopt;
    }
    return Dyadic{integer};
  }
  const Expr& expr = algebra::Live(value.expr());
  if (expr.kind == Kind::kToFloat) return AsDyadic(expr.operands[0]);
  if (expr.kind < Kind::kAdd || expr.kind > Kind::kDivide) return std::nullopt;
  const std::optional<Dyadic> a = AsDyadic(expr.operands[0]);
  const std::optional<Dyadic> b = a ? AsDyadic(expr.operands[1]) : std::nullopt;
  if (!b) return std::nullopt;
  Dyadic result{a->numerator * b->denominator, a->denominator * b->denominator};
  if (expr.kind == Kind::kMultiply) {
    result.numerator = a->numerator * b->numerator;
  } else if (expr.kind == Kind::kDivide) {
    const Wide divisor = b->numerator.is_constant() ? b->numerator.constant() : 0;
    if (divisor <= 0 || (divisor & (divisor - 1)) != 0) return std::nullopt;
    result.denominator = a->denominator * divisor;
  } else {
    const Polynomial other = b->numerator * a->denominator;
    result.numerator = result.numerator + (expr.kind == Kind::kAdd ? other : -other);
  }
  const bool small = std::ranges::all_of(result.numerator.terms(), [](const algebra::Term& term) {
    return algebra::Magnitude(term.coefficient) <= kLargestCoefficient;
  });
  return small && result.denominator <= kFinest ? std::optional(result) : std::nullopt;
}

// A float as a quotient of integers. A rounded quotient of exact values has the same floor.
std::optional<std::pair<SymInt, SymInt>> AsQuotient(const Scalar& value) {
  const bool divides = value.expr()->kind == Kind::kDivide;
  const std::optional<Dyadic> a = AsDyadic(divides ? value.expr()->operands[0] : value);
  const std::optional<Dyadic> b = AsDyadic(divides ? value.expr()->operands[1] : 1);
  if (!a || !b || algebra::DeclaredRange(b->numerator).Contains(0)) return std::nullopt;
  return std::pair(Intern(a->numerator * b->denominator), Intern(b->numerator * a->denominator));
}

// kFloor, kCeil or kTruncate.
SymInt Round(Kind kind, const Scalar& value) {
  CheckReal(value, "converted to an integer");
  if (value.is_integral()) return ToSymInt(value);
  if (value.is_constant()) {
    const double real = value.real();
    TM_CHECK_VALUE(!std::isnan(real), "nan cannot be converted to an integer");
    TM_CHECK_AS(kOverflow, -kTwoTo63 <= real && real < kTwoTo63, real,
                " overflows a 64-bit integer");
    if (kind == Kind::kTruncate) return static_cast<int64_t>(real);
    return static_cast<int64_t>(kind == Kind::kFloor ? std::floor(real) : std::ceil(real));
  }
  if (const auto quotient = AsQuotient(value)) {
    const auto [a, b] = *quotient;
    const SymInt floor = FloorDiv(a, b);
    if (kind == Kind::kFloor) return floor;
    const SymInt ceil = -FloorDiv(-a, b);
    return kind == Kind::kCeil ? ceil : Select(a * b < 0, ceil, floor);
  }
  return SymInt(Intern(kind, NumberKind::kInt, {value}));
}

// kFloatLess, kFloatAtMost or kFloatEqual, of `difference` against 0.
SymBool CompareWithZero(Kind kind, const Polynomial& difference) {
  if (kind == Kind::kFloatEqual) return IsZero(difference);
  return kind == Kind::kFloatLess ? IsPositive(-difference) : IsNotNegative(-difference);
}

template <class T>
bool CompareConstants(Kind kind, T a, T b) {
  if (kind == Kind::kFloatEqual) return a == b;
  return kind == Kind::kFloatLess ? a < b : a <= b;
}

// Python compares an int with a float exactly, and so does this for any exact value.
std::optional<SymBool> CompareWithFloat(Kind kind, const Scalar& value, double constant,
                                        bool constant_first) {
  std::optional<Dyadic> exact;
  if (value.is_integral()) {
    exact = Dyadic{value.is_constant() ? Polynomial(WideOf(value)) : Polynomial(ToSymInt(value))};
  } else {
    exact = AsDyadic(value);
  }
  if (!exact) return std::nullopt;
  const double scaled = constant * static_cast<double>(exact->denominator);
  const double limit = value.is_above_int64() ? 2 * kTwoTo63 : kTwoTo63;
  if (!(-limit <= scaled && scaled < limit)) {
    return constant_first ? CompareConstants(kind, constant, 0.0)
                          : CompareConstants(kind, 0.0, constant);
  }
  // Doubled, so that a constant between two integers is the odd number between their doubles.
  const Wide twice = static_cast<Wide>(std::floor(scaled)) + static_cast<Wide>(std::ceil(scaled));
  const Polynomial difference = exact->numerator * 2 - twice;
  return CompareWithZero(kind, constant_first ? -difference : difference);
}

SymBool Comparison(Kind kind, const Scalar& a, const Scalar& b) {
  if (a.is_complex() || b.is_complex()) {
    if (kind != Kind::kFloatEqual) CheckReal(a.is_complex() ? a : b, "ordered");
    if (BothConstant(a, b)) return ComplexOf(a) == ComplexOf(b);
  } else if (BothIntegral(a, b)) {
    if (BothConstant(a, b)) return CompareConstants(kind, WideOf(a), WideOf(b));
    if (a.is_above_int64() || b.is_above_int64()) {
      return CompareConstants(kind, a.is_above_int64(), b.is_above_int64());
    }
    const SymInt x = ToSymInt(a);
    const SymInt y = ToSymInt(b);
    if (kind == Kind::kFloatEqual) return x == y;
    return kind == Kind::kFloatLess ? x < y : x <= y;
  } else if (BothConstant(a, b)) {
    const auto is_exact = [](const Scalar& x) {
      return x.is_float() || std::abs(x.real()) < 0x1p53;
    };
    if (is_exact(a) && is_exact(b)) return CompareConstants(kind, a.real(), b.real());
    return *(a.is_float() ? CompareWithFloat(kind, b, a.real(), true)
                          : CompareWithFloat(kind, a, b.real(), false));
  } else if (b.is_constant() && b.is_float()) {
    if (const auto result = CompareWithFloat(kind, a, b.real(), false)) return *result;
  } else if (a.is_constant() && a.is_float()) {
    if (const auto result = CompareWithFloat(kind, b, a.real(), true)) return *result;
  } else if (const auto x = AsDyadic(a), y = AsDyadic(b); x && y) {
    return CompareWithZero(kind, x->numerator * y->denominator - y->numerator * x->denominator);
  }
  return SymBool(Intern(kind, NumberKind::kBool, {Numeric(a), Numeric(b)}));
}

}  // namespace

SymInt ToSymInt(const Scalar& value) {
  if (!value.is_integral()) return Round(Kind::kTruncate, value);
  if (value.is_constant()) return algebra::Narrow(WideOf(value));
  return value.is_int() ? SymInt(value.expr()) : Select(SymBool(value.expr()), 1, 0);
}

SymBool ToSymBool(const Scalar& value) {
  if (value.is_constant()) return !value.Is(0);
  return value.is_bool() ? SymBool(value.expr()) : value != 0;
}

Scalar ToFloat(const Scalar& value) {
  CheckReal(value, "converted to a float");
  if (value.is_float()) return value;
  const Scalar integer = Numeric(value);
  if (integer.is_constant()) return integer.real();
  return Intern(Kind::kToFloat, NumberKind::kFloat, {integer})->value();
}

SymInt FloorToInt(const Scalar& value) { return Round(Kind::kFloor, value); }

SymInt CeilToInt(const Scalar& value) { return Round(Kind::kCeil, value); }

Scalar operator+(const Scalar& a, const Scalar& b) {
  return Arithmetic(Kind::kAdd, a, b, std::plus<>());
}

Scalar operator-(const Scalar& a, const Scalar& b) {
  return Arithmetic(Kind::kSubtract, a, b, std::minus<>());
}

Scalar operator*(const Scalar& a, const Scalar& b) {
  return Arithmetic(Kind::kMultiply, a, b, std::multiplies<>());
}

Scalar operator/(const Scalar& a, const Scalar& b) {
  return Inexact(Kind::kDivide, a, b, std::divides<>());
}

Scalar operator-(const Scalar& a) {
  if (a.is_integral()) return Scalar(0) - a;
  if (!a.is_constant()) return Intern(Kind::kNegate, a.kind(), {a})->value();
  return a.is_float() ? Scalar(-a.real()) : FromComplex(-ComplexOf(a));
}

Scalar algebra::PowerOfType(NumberKind type, const Scalar& base, const Scalar& exponent) {
  if (type != NumberKind::kInt) {
    return Inexact(Kind::kPower, base, exponent,
                   [](auto x, auto y) { return y == 0.0 ? decltype(x)(1.0) : std::pow(x, y); });
  }
  if (!exponent.is_constant()) {
    return Intern(Kind::kPower, type, {Numeric(base), Numeric(exponent)})->value();
  }
  TM_CHECK_VALUE(WideOf(exponent) >= 0, "an integer power has the negative exponent ", exponent);
  Scalar result = 1;
  Scalar square = base;
  for (Wide bits = WideOf(exponent); bits != 0; bits /= 2) {
    if (bits % 2 != 0) result = result * square;
    if (bits > 1) square = square * square;
  }
  return result;
}

Scalar Power(const Scalar& base, const Scalar& exponent) {
  // The sign of an integer exponent decides the type of the result.
  const bool exact = BothIntegral(base, exponent) && Guard(exponent >= 0);
  return algebra::PowerOfType(exact ? NumberKind::kInt : NumberKind::kFloat, base, exponent);
}

Scalar SquareRoot(const Scalar& value) {
  if (!value.is_constant()) {
    const NumberKind type = std::max(value.kind(), NumberKind::kFloat);
    return Intern(Kind::kSquareRoot, type, {Numeric(value)})->value();
  }
  return value.is_complex() ? FromComplex(std::sqrt(ComplexOf(value))) : std::sqrt(value.real());
}

SymBool operator==(const Scalar& a, const Scalar& b) { return Comparison(Kind::kFloatEqual, a, b); }

SymBool operator!=(const Scalar& a, const Scalar& b) { return !(a == b); }

SymBool operator<(const Scalar& a, const Scalar& b) { return Comparison(Kind::kFloatLess, a, b); }

SymBool operator<=(const Scalar& a, const Scalar& b) {
  return Comparison(Kind::kFloatAtMost, a, b);
}

bool Identical(const Scalar& a, const Scalar& b) {
  if (a.kind() != b.kind() || a.is_constant() != b.is_constant()) return false;
  return a.is_constant() ? algebra::Compare(a, b) == 0 : a.expr() == b.expr();
}

}  // namespace tensormeta
