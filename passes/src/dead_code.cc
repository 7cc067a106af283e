#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/simplify.h"

namespace tensormeta {
namespace {

// What the rest of a program needs, as one walks it backwards.
class Liveness {
 public:
  void Need(const Value& value) {
    ForEachTensor(value, [&](const Tensor& tensor) {
      live_.insert(tensor.id());
      storages_.insert(&tensor.storage());
    });
    ForEachSymbol(value, [&](const Symbol& symbol) { live_.insert(&symbol); });
  }

  // The nodes that are needed or for which `keep` is true, in order.
  std::vector<const Node*> Select(Nodes nodes, absl::FunctionRef<bool(const Node&)> keep) {
    std::vector<const Node*> kept;
    for (size_t i = nodes.size(); i-- > 0;) {
      const Node& node = *nodes[i];
      if (!keep(node) && !IsNeeded(node)) continue;
      kept.push_back(&node);
      for (const Value& arg : node.args) Need(arg);
      // A decomposition may read more than its arguments, such as a value known to be a symbol.
      ForEachLeaf(node, [&](const Node& leaf) {
        for (const Value& arg : leaf.args) Need(arg);
      });
    }
    std::ranges::reverse(kept);
    return kept;
  }

 private:
  bool IsNeeded(const Node& node) const {
    bool needed = false;
    ForEachNewResult(node, [&](const Tensor& result) { needed |= live_.contains(result.id()); });
    ForEachWrite(node,
                 [&](const Tensor& target) { needed |= storages_.contains(&target.storage()); });
    for (const Symbol* symbol : SymbolsMade(node)) needed |= live_.contains(symbol);
    return needed;
  }

  // Tensor ids and symbols.
  absl::flat_hash_set<const void*> live_;
  absl::flat_hash_set<const Storage*> storages_;
};

bool IsRandom(const Node& node) { return node.op->Has(kRandom); }

}  // namespace

Trace EliminateDeadCode(const Trace& trace) {
  Liveness liveness;
  for (const Value& output : trace.outputs()) liveness.Need(output);
  for (const Input& input : trace.inputs()) liveness.Need(input.value);
  for (const Input& weight : trace.captured()) liveness.Need(weight.value);
  for (const ValueGuard& guard : trace.value_guards()) liveness.Need(guard.condition);
  for (const LayoutGuard& guard : trace.layout_guards()) liveness.Need(guard.tensor.shape());
  return trace.WithNodes(liveness.Select(trace.nodes(), HasEffect));
}

std::optional<Trace> SliceFor(const Trace& trace, const Symbol& symbol) {
  std::vector<const Node*> leaves;
  for (const Node* node : trace.nodes()) {
    ForEachLeaf(*node, [&](const Node& leaf) { leaves.push_back(&leaf); });
  }
  const auto select = [&](bool all_random) {
    Liveness liveness;
    liveness.Need(symbol.value);
    return liveness.Select(leaves, [&](const Node& leaf) { return all_random && IsRandom(leaf); });
  };
  std::vector<const Node*> slice = select(false);
  if (slice.empty()) return std::nullopt;
  // A draw depends on those before it.
  if (std::ranges::any_of(slice, [](const Node* leaf) { return IsRandom(*leaf); })) {
    slice = select(true);
  }
  return trace.WithNodes(std::move(slice));
}

}  // namespace tensormeta
