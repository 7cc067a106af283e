// What the files that build expressions in normal form share.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "symbolic/expr.h"

namespace tensormeta::algebra {

// Longer sums are left as they are, so that adding to them stays cheap.
inline constexpr size_t kMaxTermsToMerge = 8;

// Interns a sum in the shortest form that the two rules below find. Without them, each slice of a
// slice would double the size of its length. The result is the same in every trace.
SymInt InternSum(Polynomial sum);
// n - min(n, 1) is max(n - 1, 0).
std::optional<SymInt> MergeExtrema(const Polynomial& sum);
// n - n // 2 is (n + 1) // 2, and n + -n % 8 is 8*((n + 7) // 8).
std::optional<SymInt> MergeDivisions(const Polynomial& sum);

// a % b, by the rules that need no proof, so that the prover may use it.
Polynomial Remainder(const Polynomial& a, const Polynomial& b);
// Whether a kFloorDiv is known to leave no remainder.
bool IsExactDivision(const Expr* quotient);

// These consult the declarations alone.
SymBool IsNotNegative(const Polynomial& value);
SymBool IsPositive(const Polynomial& value);
SymBool IsZero(const Polynomial& value);

// Of a relation: what kAtLeast and kAtMost say is not negative, and the others compare with 0.
Polynomial Slack(const Expr* relation);

// Power, with the type of the result settled, so that it never guards.
Scalar PowerOfType(NumberKind type, const Scalar& base, const Scalar& exponent);

// The term of `sum` that is a multiple of a min or a max, if there is exactly one.
const Term* OnlyExtremum(const Polynomial& sum);
// What else is not negative if `value` is not: min(a, b) - c gives a - c and b - c.
std::vector<Polynomial> ImpliedByExtremum(const Polynomial& value);

}  // namespace tensormeta::algebra
