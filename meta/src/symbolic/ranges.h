// The intervals in which expressions lie.
#pragma once

#include "symbolic/expr.h"

namespace tensormeta::algebra {

// For a node that is being interned, from its children.
Interval DeclaredRange(const Expr& expr);
double TypicalValue(const Expr& expr);

// By the declarations alone.
Interval DeclaredRange(const Polynomial& polynomial);

// With what the current trace has learned.
Interval RangeOf(const Expr* expr);
Interval RangeOf(const Polynomial& polynomial);

}  // namespace tensormeta::algebra
