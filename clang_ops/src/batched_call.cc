#include "batched_call.h"

#include <algorithm>
#include <vector>

#include "clang_ops/internal/gradient.h"
#include "clang_ops/internal/vmap.h"
#include "meta/internal/op_reference.h"

namespace tensormeta {
namespace {

const OpBase& Referent(const Value& op) {
  const auto* reference = op.object<OpReference>();
  TM_CHECK_TYPE(reference != nullptr, "op must be an op, not ", op);
  return reference->op();
}

std::vector<Value> ExampleArguments(VmapRecorder& vmap, const Value& args, Ints in_batch) {
  size_t count = 0;
  ForEachTensor(args, [&](const Tensor& /*a*/) { ++count; });
  TM_CHECK(args.is_list() && count == in_batch.size(),
           "args must be a list, and in_batch must have an entry for each tensor in it");
  const int64_t* flag = in_batch.data();
  return MapTensors(args, [&](const Tensor& a) { return *flag++ != 0 ? vmap.Example(a) : a; })
      .Items();
}

Value BatchedCall(const Value& op, const Value& args, Ints in_batch, SymInt batch_size,
                  std::string_view randomness) {
  VmapRecorder vmap(batch_size, ParseRandomness(randomness));
  std::vector<Value> examples = ExampleArguments(vmap, args, in_batch);
  const auto suits = [](const Value& arg, const Param& param) { return HasType(arg, param.type); };
  TM_CHECK_TYPE(std::ranges::equal(examples, Referent(op).schema().params, suits),
                "args must have a value of the declared type for each parameter of ", op);
  const Value result = Referent(op).Call(absl::MakeSpan(examples));
  Value all = MapTensors(result, [&](const Tensor& a) { return vmap.Stacked(a); });
  vmap.Finish();
  return all;
}

bool HasGradientRule(const Value& op, const Value& args, Ints in_batch, SymInt /*batch_size*/,
                     std::string_view /*randomness*/) {
  const int64_t* flag = in_batch.data();
  const Value examples = MapTensors(args, [&](const Tensor& a) {
    return *flag++ != 0 ? a.View(a.shape().subspan(1), a.strides().subspan(1), a.offset()) : a;
  });
  return FindGradientRule(Referent(op), examples.Items()) != nullptr;
}

Gradients GradientsOfExamples(const Backward& out, const Value& op, const Value& args,
                              Ints in_batch, SymInt batch_size, std::string_view randomness) {
  VmapRecorder vmap(batch_size, ParseRandomness(randomness));
  const std::vector<Value> examples = ExampleArguments(vmap, args, in_batch);
  std::vector<Value> results;
  TensorList cotangents;
  for (size_t i = 0; i < out.values.size(); ++i) {
    results.emplace_back(out.values[i].defined() ? vmap.Example(out.values[i]) : Tensor());
    if (!out.values[i].defined()) continue;
    cotangents.push_back(out.grads[i].defined() ? vmap.Example(out.grads[i]) : Tensor());
  }
  Gradients gradients = ApplyGradientRule(*FindGradientRule(Referent(op), examples), Referent(op),
                                          examples, Value::List(results), cotangents, out.needed());
  for (Tensor& gradient : gradients.tensors) {
    if (gradient.defined()) gradient = vmap.Stacked(gradient);
  }
  vmap.Finish();
  return gradients;
}

Gradients BatchedCallGradient(const Backward& out, const Value& op, const Value& args,
                              Ints in_batch, SymInt batch_size, std::string_view randomness) {
  Gradients gradients = GradientsOfExamples(out, op, args, in_batch, batch_size, randomness);
  // That of a tensor that the examples share is the sum of theirs.
  Tensor* gradient = gradients.tensors.data();
  ForEachTensor(args, [&](const Tensor& operand) {
    if (gradient->defined()) *gradient = AsGradientOf(*gradient, operand);
    ++gradient;
  });
  return gradients;
}

}  // namespace

Arguments BatchedCallArguments(const Batch& batch, const OpBase& op, Values args) {
  Dims in_batch;
  const Value all = MapTensors(Value::List(args), [&](const Tensor& a) {
    in_batch.push_back(batch.Has(a) ? 1 : 0);
    return batch.IfBatched(a);
  });
  return {Value::Make<OpReference>(op), all, in_batch, batch.size(),
          kRandomnessNames[static_cast<size_t>(batch.randomness())]};
}

// It belongs to no layer, so lowering to any of them replaces it.
TM_FAMILY(batched_call, Layer::kCustom);
TM_OP(batched_call, BatchedCall, "vmap::call(op, args, in_batch, batch_size, randomness)");
TM_GRADIENT_IF(batched_call, HasGradientRule, BatchedCallGradient);

}  // namespace tensormeta
