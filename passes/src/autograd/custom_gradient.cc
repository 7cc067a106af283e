#include "passes/internal/custom_gradient.h"

#include "tensormeta/prims/views.h"

namespace tensormeta {

CustomOpGradient custom_op_gradient = nullptr;

namespace autograd {
namespace {

void CheckRule(const Value& rule) {
  TM_CHECK_TYPE(rule.object<CustomGradient>() != nullptr, "expected a gradient rule, but got ",
                rule);
}

TensorList Function(Tensors values, Tensors /*operands*/, Tensors /*saved*/, const Value& rule,
                    const Value& /*numbers*/) {
  CheckRule(rule);
  TensorList results;
  for (const Tensor& value : values) {
    results.push_back(prims::detach(value)
                          .SetFlag(Tensor::kRequiresGrad, true)
                          .SetFlag(Tensor::kHasGradFn, true));
  }
  return results;
}

Value Hook(const Tensor& /*a*/, const Value& rule) {
  CheckRule(rule);
  return {};
}

}  // namespace

TM_FAMILY(autograd, Layer::kCustom);
TM_OP(function, Function, "autograd::function(values, operands, saved, rule, numbers)", kView);
TM_OP(hook, Hook, "autograd::hook(a, rule)");

}  // namespace autograd
}  // namespace tensormeta
