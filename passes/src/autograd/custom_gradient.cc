#include "passes/internal/custom_gradient.h"

#include <algorithm>

#include "passes/internal/batched_gradient.h"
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
    // The child says that it requires grad, since a replay calls nothing else.
    results.push_back(prims::detach(value, true).SetFlag(Tensor::kHasGradFn, true));
  }
  return results;
}

Value Hook(const Tensor& /*a*/, const Value& rule) {
  CheckRule(rule);
  return {};
}

TensorList BatchFunction(const Batch& batch, Tensors values, Tensors operands, Tensors saved,
                         const Value& rule, const Value& numbers) {
  TM_CHECK_AS(kUnsupported,
              std::ranges::all_of(values, [&](const Tensor& a) { return batch.Has(a); }),
              "vmap cannot batch ", rule, ", since a result of it is the same for every example");
  const auto if_batched = [&](Tensors tensors) {
    TensorList all;
    for (const Tensor& a : tensors) all.push_back(batch.IfBatched(a));
    return all;
  };
  return function(batch(values), if_batched(operands), if_batched(saved),
                  Value::Make<BatchedGradient>(batch, rule, operands, saved), numbers);
}

}  // namespace

TM_FAMILY(autograd, Layer::kCustom);
TM_OP(function, Function, "autograd::function(values, operands, saved, rule, numbers)", kView);
TM_OP(hook, Hook, "autograd::hook(a, rule)");

TM_BATCHING(function, BatchFunction);
TM_NO_RULE(BatchingRules, "a hook is for one tensor, not one example: register it outside vmap",
           hook);

}  // namespace autograd
}  // namespace tensormeta
