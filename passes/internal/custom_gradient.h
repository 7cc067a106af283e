// Where a program gives a gradient of its own, as autograd.Function and hooks do.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta {

// Code that a backward pass calls, and whose ops it records.
class CustomGradient : public Object {
 public:
  // An undefined tensor is no gradient, among the cotangents and among the results. There is a
  // result for each of `needed`.
  virtual TensorList Apply(Tensors cotangents, Tensors saved,
                           absl::Span<const bool> needed) const = 0;
};

// Both are composites, so lowering removes them. `rule` holds a CustomGradient.
namespace autograd {

// `values` again, as a function of `operands` whose derivative is `rule`. That may read the
// tensors in `saved`, and the run-time numbers in `numbers`.
extern const Op<TensorList(Tensors values, Tensors operands, Tensors saved, const Value& rule,
                           const Value& numbers)>
    function;

// From now on the gradient of `a` passes through `rule`, which may leave it by giving none.
extern const Op<Value(const Tensor& a, const Value& rule)> hook;

}  // namespace autograd

// The front end's answer for a leaf of the custom layer, with arguments as for ApplyGradientRule.
// Nothing if the op has no derivative.
using CustomOpGradient = std::optional<TensorList> (*)(const OpBase& op, Values args,
                                                       const Value& result, Tensors cotangents,
                                                       absl::Span<const bool> needed);
extern CustomOpGradient custom_op_gradient;

}  // namespace tensormeta
