#include "tensormeta/passes/dataflow.h"

#include <utility>

#include "tensormeta/passes/nodes.h"

namespace tensormeta {
namespace {

const void* KeyOf(const Value& value) {
  if (value.is_tensor()) return value.tensor().id();
  return value.is_number() ? AsSymbol(value.number()) : nullptr;
}

}  // namespace

Dataflow::Dataflow(Trace trace) : trace_(std::move(trace)) {
  for (const Node* node : trace_.nodes()) Link(*node, nullptr);
  for (const Input& input : trace_.inputs()) constant_.emplace(KeyOf(input.value), false);
  for (const Input& weight : trace_.captured()) {
    constant_.emplace(KeyOf(weight.value), !IsWritten(weight.value.tensor()));
  }
  for (const Node* node : trace_.nodes()) {
    ForEachLeafWithin(*node, [&](const Node& leaf) { FoldConstants(leaf); });
  }
}

void Dataflow::Link(const Node& node, const std::unordered_set<const void*>* outer) {
  ForEachGraph(node, [&](const Graph& graph) {
    std::unordered_set<const void*> taken;
    for (const Tensor& captured : graph.captured()) taken.insert(captured.id());
    for (const Value& symbol : graph.parts()) taken.insert(KeyOf(symbol));
    for (const Tensor& param : graph.params()) constant_.emplace(param.id(), false);
    for (const Node* inner : graph.nodes()) Link(*inner, &taken);
  });
  const auto use = [&](const void* key) {
    if (outer != nullptr && outer->contains(key)) return;
    std::vector<const Node*>& users = users_[key];
    if (users.empty() || users.back() != &node) users.push_back(&node);
  };
  ForEachOperand(node, [&](const Tensor& operand) { use(operand.id()); });
  for (const Value& arg : node.args) {
    ForEachSymbolic(arg, [&](const Scalar& number) {
      for (const Symbol* symbol : FreeSymbols(number)) use(symbol);
    });
  }
  ForEachNewResult(node, [&](const Tensor& result) { producers_.emplace(result.id(), &node); });
  for (const Symbol* symbol : SymbolsMade(node)) producers_.emplace(symbol, &node);
  ForEachWrite(node, [&](const Tensor& target) { written_.insert(&target.storage()); });
}

void Dataflow::FoldConstants(const Node& leaf) {
  bool constant = !leaf.op->Has(kRandom | kEffect) && !(HasGraphs(leaf) && HasEffect(leaf));
  ForEachOperand(leaf, [&](const Tensor& operand) { constant &= IsConstant(operand) == true; });
  for (const Value& arg : leaf.args) {
    ForEachSymbolic(arg, [&](const Scalar& /*number*/) { constant = false; });
  }
  ForEachNewResult(leaf, [&](const Tensor& result) {
    constant_.emplace(result.id(), constant && !IsWritten(result));
  });
}

const Node* Dataflow::Producer(const Value& value) const {
  const auto found = producers_.find(KeyOf(value));
  return found == producers_.end() ? nullptr : found->second;
}

Nodes Dataflow::Users(const Value& value) const {
  const auto found = users_.find(KeyOf(value));
  return found == users_.end() ? Nodes() : Nodes(found->second);
}

std::optional<bool> Dataflow::IsConstant(const Tensor& tensor) const {
  const auto found = constant_.find(tensor.id());
  if (found == constant_.end()) return std::nullopt;
  return found->second;
}

}  // namespace tensormeta
