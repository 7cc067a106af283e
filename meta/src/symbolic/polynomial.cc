#include "symbolic/polynomial.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>

#include "symbolic/expr.h"

namespace tensormeta::algebra {
namespace {

// Long division may be cut short at any step, and is of no use when it runs long.
constexpr size_t kMaxDivisionSteps = 64;

bool AtomBefore(const Expr* a, const Expr* b) { return Compare(a, b) < 0; }

// No rule looks inside a rounded float or a power.
size_t VisibleDepth(const Expr* atom) { return atom->kind >= Kind::kFloor ? 1 : atom->depth; }

int CompareFactors(const Factors& a, const Factors& b) {
  if (a.size() != b.size()) return a.size() > b.size() ? -1 : 1;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return Compare(a[i], b[i]);
  }
  return 0;
}

bool TermBefore(const Term& a, const Term& b) { return CompareFactors(a.factors, b.factors) < 0; }

std::optional<Term> DivideTerm(const Term& a, const Term& b) {
  if (a.coefficient % b.coefficient != 0) return std::nullopt;
  Term quotient{a.coefficient / b.coefficient, {}};
  std::set_difference(a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(),
                      std::back_inserter(quotient.factors), AtomBefore);
  if (quotient.factors.size() + b.factors.size() != a.factors.size()) return std::nullopt;
  return quotient;
}

Division DivideByTerm(const Polynomial& a, const Term& b) {
  std::vector<Term> quotient;
  std::vector<Term> remainder;
  for (const Term& term : a.terms()) {
    if (std::optional<Term> part = DivideTerm(term, b)) {
      quotient.push_back(*std::move(part));
    } else {
      remainder.push_back(term);
    }
  }
  return {Polynomial::Of(std::move(quotient)), Polynomial::Of(std::move(remainder))};
}

size_t FactorCount(const Polynomial& a) {
  size_t count = 0;
  for (const Term& term : a.terms()) count += std::max<size_t>(term.factors.size(), 1);
  return count;
}

}  // namespace

Term Gcd(const Term& a, const Term& b) {
  Term common{Gcd(a.coefficient, b.coefficient), {}};
  std::set_intersection(a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(),
                        std::back_inserter(common.factors), AtomBefore);
  return common;
}

Polynomial::Polynomial(Wide constant) {
  if (constant != 0) terms_.push_back({constant, {}});
}

Polynomial::Polynomial(SymInt value) {
  if (value.is_constant()) {
    if (!value.Is(0)) terms_.push_back({value.word(), {}});
  } else if (Live(value.expr()).kind == Kind::kPolynomial) {
    terms_ = value.expr()->polynomial.terms_;
  } else {
    terms_.push_back({1, {value.expr()}});
  }
}

Polynomial Polynomial::Of(std::vector<Term> terms) {
  if (!std::is_sorted(terms.begin(), terms.end(), TermBefore)) {
    std::stable_sort(terms.begin(), terms.end(), TermBefore);
  }
  Polynomial sum;
  sum.terms_.reserve(terms.size());
  for (Term& term : terms) {
    if (!sum.is_zero() && sum.terms_.back().factors == term.factors) {
      sum.terms_.back().coefficient = CheckedAdd(sum.terms_.back().coefficient, term.coefficient);
    } else {
      sum.terms_.push_back(std::move(term));
    }
    if (sum.terms_.back().coefficient == 0) sum.terms_.pop_back();
  }
  return sum;
}

Wide Polynomial::constant() const {
  return !is_zero() && terms_.back().factors.empty() ? terms_.back().coefficient : 0;
}

const Expr* Polynomial::lone_atom() const {
  return variable_term_count() == 1 ? terms_[0].lone_atom() : nullptr;
}

Wide Polynomial::Content() const {
  Wide content = 0;
  for (const Term& term : terms_) {
    if (!term.factors.empty()) content = Gcd(content, term.coefficient);
  }
  return content;
}

Polynomial Polynomial::DividedBy(Wide divisor) const {
  Polynomial result = *this;
  for (Term& term : result.terms_) term.coefficient = FloorQuotient(term.coefficient, divisor);
  if (!is_zero() && result.terms_.back().coefficient == 0) result.terms_.pop_back();
  return result;
}

Term Polynomial::CommonFactor() const {
  if (is_zero()) return {1, {}};
  Term common = terms_[0];
  for (const Term& term : terms_) common = Gcd(common, term);
  return common;
}

std::vector<const Expr*> Polynomial::Atoms() const {
  std::vector<const Expr*> atoms;
  for (const Term& term : terms_)
    atoms.insert(atoms.end(), term.factors.begin(), term.factors.end());
  std::sort(atoms.begin(), atoms.end(), [](const Expr* a, const Expr* b) {
    if (VisibleDepth(a) != VisibleDepth(b)) return VisibleDepth(a) > VisibleDepth(b);
    // A quotient comes before a remainder, in terms of which the prover states it.
    return a->kind != b->kind ? a->kind < b->kind : AtomBefore(b, a);
  });
  atoms.erase(std::unique(atoms.begin(), atoms.end()), atoms.end());
  return atoms;
}

Polynomial Polynomial::CoefficientOf(const Expr* atom) const {
  return DivideByTerm(*this, {1, {atom}}).quotient;
}

Polynomial Polynomial::Replace(const Expr* atom, const Polynomial& value) const {
  // Horner's rule, on the coefficients of the powers of `atom`.
  std::vector<Polynomial> coefficients;
  for (Polynomial rest = *this; !rest.is_zero();) {
    Division parts = DivideByTerm(rest, {1, {atom}});
    coefficients.push_back(std::move(parts.remainder));
    rest = std::move(parts.quotient);
  }
  Polynomial result;
  for (size_t i = coefficients.size(); i-- > 0;) result = result * value + coefficients[i];
  return result;
}

bool Polynomial::FitsInt64() const {
  return std::all_of(terms_.begin(), terms_.end(),
                     [](const Term& term) { return algebra::FitsInt64(term.coefficient); });
}

Polynomial operator+(const Polynomial& a, const Polynomial& b) {
  std::vector<Term> terms;
  terms.reserve(a.terms().size() + b.terms().size());
  std::merge(a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(),
             std::back_inserter(terms), TermBefore);
  return Polynomial::Of(std::move(terms));
}

Polynomial operator-(const Polynomial& a) { return a.DividedBy(-1); }

Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + -b; }

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  CheckExprSize(FactorCount(a) * b.terms().size());
  CheckExprSize(FactorCount(b) * a.terms().size());
  std::vector<Term> terms;
  terms.reserve(a.terms().size() * b.terms().size());
  for (const Term& x : a.terms()) {
    for (const Term& y : b.terms()) {
      terms.push_back({CheckedMul(x.coefficient, y.coefficient), {}});
      std::merge(x.factors.begin(), x.factors.end(), y.factors.begin(), y.factors.end(),
                 std::back_inserter(terms.back().factors), AtomBefore);
    }
  }
  return Polynomial::Of(std::move(terms));
}

Division Divide(const Polynomial& a, const Polynomial& b) {
  Division result{0, a};
  for (size_t step = 0; step < kMaxDivisionSteps && !b.is_zero(); ++step) {
    const Polynomial part = DivideByTerm(result.remainder, b.terms()[0]).quotient;
    if (part.is_zero()) break;
    result = {result.quotient + part, result.remainder - part * b};
  }
  return result;
}

std::optional<Polynomial> ExactQuotient(const Polynomial& a, const Polynomial& b) {
  if (b.is_zero()) return std::nullopt;
  Division division = Divide(a, b);
  if (!division.remainder.is_zero()) return std::nullopt;
  return std::move(division.quotient);
}

int Compare(const Polynomial& a, const Polynomial& b) {
  if (a.terms().size() != b.terms().size()) return a.terms().size() < b.terms().size() ? -1 : 1;
  for (size_t i = 0; i < a.terms().size(); ++i) {
    const Term& x = a.terms()[i];
    const Term& y = b.terms()[i];
    if (const int order = CompareFactors(x.factors, y.factors)) return order;
    if (x.coefficient != y.coefficient) return x.coefficient < y.coefficient ? -1 : 1;
  }
  return 0;
}

}  // namespace tensormeta::algebra
