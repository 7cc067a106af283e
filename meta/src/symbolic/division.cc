// Floor division and remainders of symbolic integers. A rule may give a value where the divisor is
// 0, so callers for whom that is an error require that it is not.
#include <optional>
#include <utility>
#include <vector>

#include "symbolic/facts.h"
#include "symbolic/memo.h"
#include "symbolic/normal_form.h"
#include "symbolic/prover.h"
#include "symbolic/ranges.h"
#include "symbolic/rewrite.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace algebra {
namespace {

Polynomial Atom(Kind kind, const Polynomial& a, const Polynomial& b) {
  return Polynomial(Intern(kind, NumberKind::kInt, {Intern(a), Intern(b)}));
}

// a / b as factor * (whole * divisor + rest) / (factor * divisor), less a constant `dropped` from
// `a` that is too small to reach the next multiple of `factor`.
struct Fraction {
  Polynomial factor;
  Polynomial whole;
  Polynomial rest;
  Polynomial divisor;
  Polynomial dropped;
};

Fraction ReduceByConstant(const Polynomial& a, Wide b) {
  if (b < 0) {
    Fraction negated = ReduceByConstant(-a, -b);
    negated.factor = -negated.factor;
    negated.dropped = -negated.dropped;
    return negated;
  }
  const Division parts = Divide(a - a.constant(), b);
  const Wide constant = FloorRemainder(a.constant(), b);
  const Wide factor = Gcd(parts.remainder.Content(), b);
  return {.factor = factor,
          .whole = parts.quotient + FloorQuotient(a.constant(), b),
          .rest = (parts.remainder + constant).DividedBy(factor),
          .divisor = b / factor,
          .dropped = constant % factor};
}

Fraction Reduce(const Polynomial& a, const Polynomial& b) {
  TM_CHECK_AS(kZeroDivision, !b.is_zero(), "an integer is divided by zero");
  if (b.is_constant()) return ReduceByConstant(a, b.constant());
  Division parts = Divide(a, b);
  if (parts.remainder.is_zero()) return {.factor = b, .whole = parts.quotient, .divisor = 1};
  if (parts.remainder.terms().size() >= a.terms().size() && !parts.remainder.is_constant()) {
    parts = {0, a};
  }
  Term shared = Gcd(parts.remainder.CommonFactor(), b.CommonFactor());
  if (b.terms()[0].coefficient < 0) shared.coefficient = -shared.coefficient;
  const Polynomial factor = Polynomial::Of({shared});
  const Polynomial rest = Divide(parts.remainder, factor).quotient;
  const Polynomial divisor = Divide(b, factor).quotient;
  if (!divisor.is_constant()) return {factor, parts.quotient, rest, divisor, 0};
  Fraction inner = ReduceByConstant(rest, divisor.constant());
  return {factor * inner.factor, parts.quotient + inner.whole, inner.rest, inner.divisor,
          factor * inner.dropped};
}

// a // b, if it is the same for all inputs.
std::optional<Wide> ConstantQuotient(const Polynomial& a, const Polynomial& b) {
  const Interval range = Quotients(RangeOf(a), RangeOf(b));
  if (range.is_point()) return range.lo;
  for (const Wide candidate : {0, -1}) {
    if (!range.Contains(candidate)) continue;
    const Polynomial rest = a - b * candidate;
    if (ProveNotNegative(b - rest - 1) && ProveNotNegative(rest)) return candidate;
  }
  return std::nullopt;
}

Polynomial Quotient(const Polynomial& a, const Polynomial& b);

// (n // d + k) // b is (n + k*d) // (d*b) for a positive b.
std::optional<Polynomial> FoldNested(const Polynomial& a, const Polynomial& b) {
  if (RangeOf(b).lo < 1) return std::nullopt;
  for (const Term& term : a.terms()) {
    const Expr* inner = term.lone_atom();
    if (inner == nullptr || inner->kind != Kind::kFloorDiv || term.coefficient != 1) continue;
    const Polynomial others = a - Polynomial(inner);
    const Polynomial divisor = inner->expanded(1);
    if (!others.is_constant() && !divisor.is_constant()) continue;
    const Polynomial numerator = inner->expanded(0) + others * divisor;
    const Polynomial product = divisor * b;
    if (numerator.FitsInt64() && product.FitsInt64()) return Quotient(numerator, product);
  }
  return std::nullopt;
}

// a // (n // d) is (a*d) // n where d divides n.
std::optional<Polynomial> InvertExactDivisor(const Polynomial& a, const Polynomial& b) {
  for (const Expr* factor : b.CommonFactor().factors) {
    if (factor->kind != Kind::kFloorDiv || !IsExactDivision(factor)) continue;
    return ExactQuotient(a * factor->expanded(1), b.CoefficientOf(factor) * factor->expanded(0));
  }
  return std::nullopt;
}

Polynomial Quotient(const Polynomial& a, const Polynomial& b) {
  const Fraction fraction = Reduce(a, b);
  const Polynomial& whole = fraction.whole;
  const Polynomial& rest = fraction.rest;
  const Polynomial& divisor = fraction.divisor;
  if (rest.is_zero()) return whole;
  if (const auto constant = ConstantQuotient(rest, divisor)) return whole + *constant;
  if (divisor.is_constant()) {
    // So that -(-n // 2) and (n + 1) // 2 are one expression.
    if (rest.terms()[0].coefficient < 0) return whole - Quotient(divisor - 1 - rest, divisor);
    const Polynomial variable = rest - rest.constant();
    if (rest.constant() != 0 && Remainder(variable, divisor).is_zero()) {
      return whole + Quotient(variable, divisor);
    }
  }
  if (const auto folded = FoldNested(rest, divisor)) return whole + *folded;
  if (const auto exact = InvertExactDivisor(rest, divisor)) return whole + *exact;
  return whole + Atom(Kind::kFloorDiv, rest, divisor);
}

// Something simpler that leaves the same remainder by `divisor`, or `value` itself.
Polynomial Congruent(Polynomial value, const Polynomial& divisor) {
  for (const Expr* atom : value.Atoms()) {
    if (atom->kind != Kind::kMod) continue;
    const Polynomial coefficient = value.CoefficientOf(atom);
    if (coefficient.is_constant() && ExactQuotient(coefficient * atom->expanded(1), divisor)) {
      value = value.Replace(atom, atom->expanded(0));
    }
  }
  if (const Facts* facts = CurrentFacts()) {
    for (const Multiple& known : facts->multiples()) {
      const Division parts = Divide(value, known.value);
      if (parts.remainder.variable_term_count() < value.variable_term_count() &&
          ExactQuotient(parts.quotient * known.divisor, divisor)) {
        value = parts.remainder;
      }
    }
  }
  if (!divisor.is_constant()) return value;
  std::vector<Term> terms = value.terms();
  for (Term& term : terms) term.coefficient %= divisor.constant();
  return Polynomial::Of(std::move(terms));
}

Polynomial Modulo(const Polynomial& a, const Polynomial& b) {
  Polynomial remainder = Remainder(a, b);
  if (remainder.is_constant()) return remainder;
  if (const auto constant = ConstantQuotient(a, b)) return a - b * *constant;
  const Fraction fraction = Reduce(a, b);
  if (const auto constant = ConstantQuotient(fraction.rest, fraction.divisor)) {
    return a - b * (fraction.whole + *constant);
  }
  return InvertExactDivisor(fraction.rest, fraction.divisor) ? Polynomial() : remainder;
}

// A remainder in terms of its quotient, or one half of a number in terms of the other half.
std::optional<Polynomial> Restated(const Expr* atom) {
  if (atom->kind != Kind::kFloorDiv && atom->kind != Kind::kMod) return std::nullopt;
  const Polynomial a = atom->expanded(0);
  const Polynomial b = atom->expanded(1);
  if (atom->kind == Kind::kMod) return a - b * Quotient(a, b);
  if (!b.is_constant() || b.constant() % 2 != 0) return std::nullopt;
  const Polynomial whole = Quotient(a, b.constant() / 2);
  return whole - Quotient(whole + 1, 2);
}

SymInt Remembered(Question question, SymInt a, SymInt b,
                  Polynomial (*rule)(const Polynomial&, const Polynomial&)) {
  return Memo<SymInt>::Get(question, CurrentEpoch(), a.word(), b.word(), [=] {
    // A divisor that is known to be 0 may stand in a branch that is not taken.
    const SymInt divisor = Rewrite(b);
    return Intern(rule(Polynomial(Rewrite(a)), Polynomial(divisor.Is(0) ? b : divisor)));
  });
}

}  // namespace

Polynomial Remainder(const Polynomial& a, const Polynomial& b) {
  const Fraction outer = Reduce(a, b);
  if (outer.rest.is_zero()) return outer.dropped;
  const Fraction inner = Reduce(Congruent(outer.rest, outer.divisor), outer.divisor);
  const Polynomial atom = inner.rest.is_zero() ? 0 : Atom(Kind::kMod, inner.rest, inner.divisor);
  return outer.factor * (inner.factor * atom + inner.dropped) + outer.dropped;
}

std::optional<SymInt> MergeDivisions(const Polynomial& sum) {
  for (const Expr* atom : sum.Atoms()) {
    const std::optional<Polynomial> other = Restated(atom);
    if (!other) continue;
    const Polynomial merged = sum.Replace(atom, *other);
    if (merged.variable_term_count() < sum.variable_term_count() && merged.FitsInt64()) {
      return InternSum(merged);
    }
  }
  return std::nullopt;
}

bool IsExactDivision(const Expr* quotient) {
  return Remainder(quotient->expanded(0), quotient->expanded(1)).is_zero();
}

}  // namespace algebra

SymInt symbolic::FloorDiv(SymInt a, SymInt b) {
  if (b.Is(1)) return a;
  if (BothConstant(a, b) && !b.Is(0)) {
    return algebra::Narrow(algebra::FloorQuotient(a.word(), b.word()));
  }
  return algebra::Remembered(algebra::Question::kFloorDiv, a, b, algebra::Quotient);
}

SymInt symbolic::Mod(SymInt a, SymInt b) {
  if (BothConstant(a, b) && !b.Is(0)) {
    return algebra::Narrow(algebra::FloorRemainder(a.word(), b.word()));
  }
  return algebra::Remembered(algebra::Question::kMod, a, b, algebra::Modulo);
}

}  // namespace tensormeta
