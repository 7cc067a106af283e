#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Casts the operands as autocast would, and calls `run`. An op that autocast does not list runs as
// it is, and so do the torch ops that it calls, each by its own rule.
Value RunUnderAutocast(const OpBase& op, Values args, OpFamily::Wrapper run);

}  // namespace tensormeta::torch
