#pragma once

#include "absl/types/span.h"
#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// The in-place and out= forms that the ops of `families` declare. They live for ever.
const OpFamily& DeriveForms(absl::Span<const OpFamily* const> families);

// The body of an op that is `kOp` under another name, or with other defaults.
template <const auto& kOp, class R, class... A>
R Calls(A... args) {
  return kOp(args...);
}

// Calls `op`, and stores its result in its first operand.
Value RunInPlace(const OpBase& op, Values args);

// For out= forms that are written by hand: resizes `out`, checks it and stores `result` in it.
// `op` is the plain op, which gave `result` for `operands`.
Tensor WriteOut(const OpBase& op, Values operands, const Tensor& out, const Tensor& result);

}  // namespace tensormeta::torch
