// Expresses a write through views as a new value of the tensor that they are views of.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "tensormeta/meta/op.h"

namespace tensormeta {

// A view prim, with arguments whose first is the current value of its operand.
struct ViewStep {
  const OpBase* op = nullptr;
  std::vector<Value> args;
};

// The first step's operand, with `value` stored in the last step's result.
Tensor WriteBack(absl::Span<const ViewStep> steps, Tensor value);

}  // namespace tensormeta
