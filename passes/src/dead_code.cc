#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graph_editor.h"
#include "passes/internal/verification.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/simplify.h"

namespace tensormeta {
namespace {

// What the rest of a program needs, as one walks it backwards.
class Liveness {
 public:
  explicit Liveness(GraphEditor& editor) : editor_(editor) {}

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
      if (!keep(*nodes[i]) && !IsNeeded(*nodes[i])) continue;
      const Node& node = *Pruned(*nodes[i]);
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
  // Without what its graphs do not need.
  const Node* Pruned(const Node& node) {
    if (!HasGraphs(node)) return &node;
    Liveness inside(editor_);
    const Node* pruned = editor_.WithGraphs(node, [&](const Graph& graph) {
      inside.Need(graph.outputs());
      return inside.Select(graph.nodes(), HasEffect);
    });
    TensorList captured = ReadResult<TensorList>(node.args.back());
    const auto is_dead = [&](const Tensor& a) { return !inside.live_.contains(a.id()); };
    if (!IsLeaf(node) || std::erase_if(captured, is_dead) == 0) return pruned;
    return editor_.WithCaptured(*pruned, captured);
  }

  bool IsNeeded(const Node& node) const {
    bool needed = false;
    ForEachNewResult(node, [&](const Tensor& result) { needed |= live_.contains(result.id()); });
    ForEachWrite(node,
                 [&](const Tensor& target) { needed |= storages_.contains(&target.storage()); });
    for (const Symbol* symbol : SymbolsMade(node)) needed |= live_.contains(symbol);
    return needed;
  }

  GraphEditor& editor_;
  // Tensor ids and symbols.
  absl::flat_hash_set<const void*> live_;
  absl::flat_hash_set<const Storage*> storages_;
};

bool IsRandom(const Node& node) {
  bool draws = false;
  ForEachLeafWithin(node, [&](const Node& leaf) { draws |= leaf.op->Has(kRandom); });
  return draws;
}

}  // namespace

Trace EliminateDeadCode(const Trace& trace) {
  GraphEditor editor;
  Liveness liveness(editor);
  for (const Value& output : trace.outputs()) liveness.Need(output);
  for (const Input& input : trace.inputs()) liveness.Need(input.value);
  for (const Input& weight : trace.captured()) liveness.Need(weight.value);
  for (const ValueGuard& guard : trace.value_guards()) liveness.Need(guard.condition);
  for (const LayoutGuard& guard : trace.layout_guards()) liveness.Need(guard.tensor.shape());
  return editor.Finish(trace, liveness.Select(trace.nodes(), HasEffect));
}

std::optional<Trace> SliceFor(const Trace& trace, const Symbol& symbol) {
  std::vector<const Node*> leaves;
  for (const Node* node : trace.nodes()) {
    ForEachLeaf(*node, [&](const Node& leaf) { leaves.push_back(&leaf); });
  }
  GraphEditor editor;
  const auto select = [&](bool all_random) {
    Liveness liveness(editor);
    liveness.Need(symbol.value);
    return liveness.Select(leaves, [&](const Node& leaf) { return all_random && IsRandom(leaf); });
  };
  std::vector<const Node*> slice = select(false);
  if (slice.empty()) return std::nullopt;
  // A draw depends on those before it.
  if (std::ranges::any_of(slice, [](const Node* leaf) { return IsRandom(*leaf); })) {
    slice = select(true);
  }
  const Scoped fragment(makes_fragment, true);
  return editor.Finish(trace, std::move(slice));
}

}  // namespace tensormeta
