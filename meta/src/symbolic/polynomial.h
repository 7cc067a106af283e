// Polynomials over atoms: symbols, and integer expressions such as a // b that do not expand.
#pragma once

#include <concepts>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "symbolic/interval.h"
#include "tensormeta/meta/sym_int.h"

namespace tensormeta::algebra {

// Sorted by Compare. A power repeats its atom.
using Factors = absl::InlinedVector<const Expr*, 4>;

struct Term {
  Wide coefficient = 0;
  Factors factors;

  // The atom, if this is a multiple of just one.
  const Expr* lone_atom() const { return factors.size() == 1 ? factors[0] : nullptr; }
  bool operator==(const Term&) const = default;
};

// The greatest term that divides both. Its coefficient is positive.
Term Gcd(const Term& a, const Term& b);

// The terms are distinct and not zero, in order of falling degree, so the constant is last.
class Polynomial {
 public:
  Polynomial() = default;
  Polynomial(Wide constant);
  // Where Wide is a class, an integer would otherwise be two conversions away.
  template <std::integral T>
  Polynomial(T constant) : Polynomial(Wide{constant}) {}
  explicit Polynomial(const Expr* atom) : terms_{{1, {atom}}} {}
  explicit Polynomial(SymInt value);
  // From terms in any order.
  static Polynomial Of(std::vector<Term> terms);

  const std::vector<Term>& terms() const { return terms_; }
  bool is_zero() const { return terms_.empty(); }
  bool is_constant() const { return is_zero() || terms_[0].factors.empty(); }
  Wide constant() const;
  size_t variable_term_count() const { return terms_.size() - (constant() != 0 ? 1 : 0); }
  // The atom that is the only variable term, up to its coefficient. Otherwise null.
  const Expr* lone_atom() const;
  // The gcd of the coefficients of the variable terms.
  Wide Content() const;
  // Divides by a factor of Content(), rounding the constant down.
  Polynomial DividedBy(Wide divisor) const;
  // The Gcd of all terms.
  Term CommonFactor() const;
  // Each atom, once, the deepest first.
  std::vector<const Expr*> Atoms() const;
  // The terms that have `atom`, each divided by it once.
  Polynomial CoefficientOf(const Expr* atom) const;
  Polynomial Replace(const Expr* atom, const Polynomial& value) const;
  bool FitsInt64() const;

  bool operator==(const Polynomial&) const = default;

 private:
  std::vector<Term> terms_;
};

Polynomial operator+(const Polynomial& a, const Polynomial& b);
Polynomial operator-(const Polynomial& a, const Polynomial& b);
Polynomial operator-(const Polynomial& a);
Polynomial operator*(const Polynomial& a, const Polynomial& b);

// a == quotient * b + remainder, with all that the first term of `b` divides in the quotient.
struct Division {
  Polynomial quotient;
  Polynomial remainder;
};
Division Divide(const Polynomial& a, const Polynomial& b);
std::optional<Polynomial> ExactQuotient(const Polynomial& a, const Polynomial& b);

// A total order that is the same in every run. Negative if `a` comes first.
int Compare(const Polynomial& a, const Polynomial& b);

}  // namespace tensormeta::algebra
