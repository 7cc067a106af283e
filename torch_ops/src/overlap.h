#pragma once

#include "tensormeta/meta/error.h"
#include "tensormeta/meta/layout.h"

namespace tensormeta::torch {

// For ops that write elements in another order than they read them, so that even an operand that
// lies exactly on the target is unsafe.
inline void CheckNoOverlap(const Tensor& target, const Tensor& operand) {
  const Overlap overlap = OverlapOf(target, operand);
  TM_CHECK(overlap != Overlap::kFull && overlap != Overlap::kPartial,
           "the tensor written to overlaps an operand: call .clone() on that operand first");
}

}  // namespace tensormeta::torch
