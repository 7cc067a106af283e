#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Casts the operands as autocast would, and calls the op on those. An op that autocast does not
// list goes to `run` as it is, and the torch ops that it calls each follow their own rule.
Value RunUnderAutocast(const OpBase& op, Values args, OpFamily::Wrapper run);
// A leaf that would promote integers to the default dtype is called on converted operands too.
Value RunLeafUnderDefaultDType(const OpBase& op, Values args, OpFamily::Wrapper run);

}  // namespace tensormeta::torch
