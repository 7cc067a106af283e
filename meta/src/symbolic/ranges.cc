#include "symbolic/ranges.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "symbolic/facts.h"

namespace tensormeta::algebra {
namespace {

using ChildRange = Interval (*)(const Expr*);

constexpr Interval kNotNegative{0, kInfinity};
constexpr Interval kAnyInt64{kLeast, kGreatest};
// Large enough to order strides, and small enough that kMaxRank of them multiply to a double.
constexpr size_t kOrdinarySize = 4096;

Interval Declared(const Expr* expr) { return expr->range; }

Interval PolynomialRange(const Polynomial& polynomial, ChildRange range_of) {
  Interval sum = Interval::Point(0);
  for (const Term& term : polynomial.terms()) {
    Interval product = Interval::Point(term.coefficient);
    for (size_t i = 0; i < term.factors.size(); ++i) {
      const Interval factor = range_of(term.factors[i]);
      const bool squared = i + 1 < term.factors.size() && term.factors[i + 1] == term.factors[i];
      product = product * (squared ? Square(factor) : factor);
      if (squared) ++i;
    }
    sum = sum + product;
  }
  return sum;
}

Interval NodeRange(const Expr& expr, ChildRange range_of) {
  const auto operand = [&](size_t i) {
    const Scalar& value = expr.operands[i];
    if (!value.is_constant()) return range_of(value.expr());
    if (value.is_integral() && !value.is_above_int64()) return Interval::Point(value.integer());
    return std::signbit(value.real()) ? Interval() : kNotNegative;
  };
  switch (expr.kind) {
    case Kind::kSymbol:
      if (expr.type != NumberKind::kInt) return {};
      return {expr.symbol->range.min.value_or(kLeast), expr.symbol->range.max.value_or(kGreatest)};
    case Kind::kPolynomial:
      return PolynomialRange(expr.polynomial, range_of);
    case Kind::kFloorDiv:
      return Quotients(operand(0), operand(1));
    case Kind::kMod:
      return Remainders(operand(0), operand(1));
    case Kind::kMin:
    case Kind::kMax: {
      const bool flip = expr.kind == Kind::kMax;
      Interval least{kInfinity, kInfinity};
      for (size_t i = 0; i < expr.operands.size(); ++i) {
        const Interval next = flip ? -operand(i) : operand(i);
        least = {std::min(least.lo, next.lo), std::min(least.hi, next.hi)};
      }
      return flip ? -least : least;
    }
    case Kind::kSelect:
      return Hull(operand(1), operand(2));
    case Kind::kFloor:
    case Kind::kCeil:
    case Kind::kTruncate:
      return operand(0).lo >= 0 ? Interval{0, kGreatest} : kAnyInt64;
    case Kind::kPower:
      if (operand(0).lo >= 1) return {expr.type == NumberKind::kInt ? 1 : 0, kInfinity};
      [[fallthrough]];
    case Kind::kToFloat:
    case Kind::kSquareRoot:
      return operand(0).lo >= 0 ? kNotNegative : Interval();
    case Kind::kAdd:
    case Kind::kMultiply:
    case Kind::kDivide:
      return operand(0).lo >= 0 && operand(1).lo >= 0 ? kNotNegative : Interval();
    default:
      return {};
  }
}

double TypicalAtom(const Expr& atom) {
  const auto operand = [&atom](size_t i) {
    const Scalar& value = atom.operands[i];
    return std::abs(value.is_constant() ? value.real() : value.expr()->typical);
  };
  switch (atom.kind) {
    case Kind::kFloorDiv:
      return operand(0) / std::max(operand(1), 1.0);
    case Kind::kMin:
      return std::min(operand(0), operand(1));
    case Kind::kMax:
      return std::max(operand(0), operand(1));
    default:
      // Symbols differ, so that the difference of two is not taken for an empty size.
      return static_cast<double>(kOrdinarySize + atom.hash % kOrdinarySize);
  }
}

}  // namespace

Interval DeclaredRange(const Expr& expr) { return NodeRange(expr, Declared); }

Interval DeclaredRange(const Polynomial& polynomial) {
  return PolynomialRange(polynomial, Declared);
}

double TypicalValue(const Expr& expr) {
  if (expr.type != NumberKind::kInt) return 0;
  if (expr.kind != Kind::kPolynomial) {
    const double ordinary = std::max(TypicalAtom(expr), kOrdinarySize / 16.0);
    return std::min(std::max(ordinary, static_cast<double>(expr.range.lo)),
                    static_cast<double>(expr.range.hi));
  }
  double sum = 0;
  for (const Term& term : expr.polynomial.terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const Expr* factor : term.factors) product *= factor->typical;
    sum += product;
  }
  // Where n - k is a size, k is the smaller one.
  return expr.range.hi > 0 ? std::abs(sum) : sum;
}

Interval RangeOf(const Expr* expr) {
  Facts* facts = CurrentFacts();
  if (facts == nullptr) return expr->range;
  if (const Interval* cached = facts->CachedRange(expr)) return *cached;
  const Interval range = Intersection(NodeRange(*expr, RangeOf), facts->BoundsOf(expr));
  facts->CacheRange(expr, range);
  return range;
}

Interval RangeOf(const Polynomial& polynomial) { return PolynomialRange(polynomial, RangeOf); }

}  // namespace tensormeta::algebra
