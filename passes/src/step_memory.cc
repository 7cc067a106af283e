#include "passes/internal/step_memory.h"

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta {
namespace {

// How a trace uses one storage.
struct Uses {
  Tensor tensor;
  bool is_input = false;
  bool is_captured = false;
  bool is_output = false;
  // The position of the node that makes it.
  std::optional<size_t> made;
  bool touched[3] = {};
  bool in_checkpoint = false;
  const Node* backward_writer = nullptr;
};

class UseFinder {
 public:
  UseFinder(const Trace& trace, const std::vector<StepMemory::Part>& parts) {
    for (const Input& input : trace.inputs()) {
      ForEachTensor(input.value, [&](const Tensor& a) { Of(a).is_input = true; });
    }
    for (const Input& weight : trace.captured()) {
      ForEachTensor(weight.value, [&](const Tensor& a) { Of(a).is_captured = true; });
    }
    for (size_t i = 0; i < parts.size(); ++i) Visit(*trace.nodes()[i], i, parts[i]);
    for (const Value& output : trace.outputs()) {
      ForEachTensor(output, [&](const Tensor& a) { Of(a).is_output = true; });
    }
  }

  // In the order in which they appear.
  std::vector<Uses> all;

 private:
  Uses& Of(const Tensor& a) {
    const auto [found, is_new] = positions_.try_emplace(&a.storage(), all.size());
    if (is_new) all.push_back({a});
    return all[found->second];
  }

  void Visit(const Node& node, size_t position, StepMemory::Part part) {
    ForEachOperand(node, [&](const Tensor& operand) {
      Uses& uses = Of(operand);
      uses.touched[part] = true;
      uses.in_checkpoint |= node.stage.checkpoint != 0;
    });
    ForEachTensor(node.result, [&](const Tensor& result) {
      if (!positions_.contains(&result.storage())) Of(result).made = position;
    });
    if (part == StepMemory::kBackward && node.op->Has(kMutates)) {
      ForEachTensor(node.result, [&](const Tensor& target) { Of(target).backward_writer = &node; });
    }
  }

  absl::flat_hash_map<const Storage*, size_t> positions_;
};

std::optional<StepMemory::Role> RoleOf(const Uses& uses,
                                       const std::vector<StepMemory::Part>& parts) {
  using enum StepMemory::Part;
  using enum StepMemory::Role;
  if (uses.is_input) return std::nullopt;
  if (uses.is_captured) {
    if (uses.tensor.Has(Tensor::kRequiresGrad) || uses.in_checkpoint) return kWeight;
    if (uses.backward_writer != nullptr) return kGradient;
    const bool only_updated =
        uses.touched[kUpdate] && !uses.touched[kForward] && !uses.touched[kBackward];
    return only_updated ? kOptimizerState : kWeight;
  }
  if (!uses.made) return std::nullopt;
  const StepMemory::Part made_in = parts[*uses.made];
  if (made_in == kForward && uses.touched[kBackward]) return kSaved;
  if (made_in == kBackward && (uses.is_output || uses.touched[kUpdate])) return kGradient;
  // What the update only returns, such as a norm, it does not read again.
  if (made_in == kUpdate && uses.is_output && uses.touched[kUpdate]) return kOptimizerState;
  return std::nullopt;
}

}  // namespace

StepMemory MeasureStep(const Trace& trace) {
  const Nodes nodes = trace.nodes();
  size_t update = nodes.size();
  while (update > 0 && nodes[update - 1]->stage.phase != Phase::kBackward) --update;
  StepMemory step;
  if (update == 0) return step;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const bool is_backward = nodes[i]->stage.phase == Phase::kBackward;
    step.parts.push_back(i >= update   ? StepMemory::kUpdate
                         : is_backward ? StepMemory::kBackward
                                       : StepMemory::kForward);
  }

  std::vector<SymInt> new_state(nodes.size());
  const UseFinder finder(trace, step.parts);
  for (const Uses& uses : finder.all) {
    const std::optional<StepMemory::Role> role = RoleOf(uses, step.parts);
    if (!role) continue;
    step.held.push_back({*role, uses.tensor, uses.made ? nodes[*uses.made] : uses.backward_writer});
    if (*role == StepMemory::kOptimizerState && uses.made) {
      new_state[*uses.made] += uses.tensor.storage_bytes();
    }
  }
  step.totals = LiveBytes(trace);
  SymInt besides = WeightBytes(trace) + Sum(new_state);
  for (size_t i = 0; i < nodes.size(); ++i) {
    besides -= new_state[i];
    step.totals[i] += besides;
  }
  return step;
}

}  // namespace tensormeta
