// Rebuilding expressions with other parts.
#pragma once

#include "tensormeta/meta/sym_int.h"

namespace tensormeta::algebra {

// An equal expression, with the current trace's equalities and bounds applied.
SymInt Rewrite(SymInt value);
SymBool Rewrite(SymBool condition);

}  // namespace tensormeta::algebra
