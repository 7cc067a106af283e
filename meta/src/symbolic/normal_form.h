// What the files that build expressions in normal form share.
#pragma once

#include "symbolic/expr.h"

namespace tensormeta::algebra {

// Interns a sum, after merging it into its min or max where that is shorter: n - min(n, 1) is
// max(n - 1, 0). Without this, each slice of a slice would double the size of its length.
SymInt InternSum(Polynomial sum);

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

}  // namespace tensormeta::algebra
