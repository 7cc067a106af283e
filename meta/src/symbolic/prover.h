// Proves conditions from the declarations and from what the current trace has learned.
#pragma once

#include "symbolic/polynomial.h"

namespace tensormeta::algebra {

// False means "not known". The effort is bounded. `value` should have been through Rewrite.
bool ProveNotNegative(const Polynomial& value);

}  // namespace tensormeta::algebra
