#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "replayer.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/simplify.h"

namespace tensormeta {
namespace {

// Equal calls have equal keys: the op, grad mode, the arguments as text, and the new operands with
// the writes so far to each.
using Key =
    std::tuple<const OpBase*, bool, std::string, std::vector<std::pair<const void*, int64_t>>>;

struct Earlier {
  const Node* node;
  Value args;
};

class Merger : public Replayer {
 public:
  using Replayer::Replayer;

  void Visit(const Node& node) {
    if (!IsMergeable(node)) {
      Replay(node);
      ForEachWrite(node, [&](const Tensor& target) { ++writes_[&target.storage()]; });
      return;
    }
    Value args = Value::List(TranslateAll(node.args));
    std::vector<Earlier>& candidates = seen_[KeyOf(node, args)];
    const auto earlier = std::ranges::find_if(
        candidates, [&](const Earlier& other) { return Identical(other.args, args); });
    if (earlier == candidates.end()) {
      candidates.push_back({&node, std::move(args)});
    } else if (!MakesOutput(node)) {
      Replace(node, [&] { return Translate(earlier->node->result); });
      return;
    }
    // This may enter graphs, and so move `candidates`.
    Replay(node);
  }

 private:
  // Nothing in a graph can stand for a node outside it.
  void ReplayBody(const Graph& graph) override {
    const Scoped outside(seen_, {});
    for (const Node* node : graph.nodes()) Visit(*node);
  }

  bool IsMergeable(const Node& node) const {
    if (HasGraphs(node)) return false;
    // A composite may hide a symbol that later nodes read, and that its result would not give.
    bool mergeable = !node.result.is_none() && (IsLeaf(node) || SymbolsMade(node).empty());
    mergeable &= !HoldsParts(node.result) && std::ranges::none_of(node.args, HoldsParts);
    ForEachLeafWithin(node, [&](const Node& leaf) {
      mergeable &= (IsAssertion(leaf) || !leaf.op->Has(kRandom | kEffect)) &&
                   leaf.op->layer() != Layer::kCustom;
    });
    ForEachWrite(node, [&](const Tensor& target) { mergeable &= !AliasesOperand(node, target); });
    ForEachTensor(node.result, [&](const Tensor& result) {
      mergeable &= AliasesOperand(node, result) || !IsWritten(result);
    });
    return mergeable;
  }

  bool MakesOutput(const Node& node) const {
    bool is_output = false;
    ForEachTensor(node.result, [&](const Tensor& result) {
      is_output |= IsExposed(result) && !AliasesOperand(node, result);
    });
    return is_output;
  }

  Key KeyOf(const Node& node, const Value& args) {
    Key key{node.op, node.grad_enabled, Text(args), {}};
    ForEachOperand(node, [&](const Tensor& operand) {
      std::get<3>(key).emplace_back(Lookup(operand).id(), writes_[&operand.storage()]);
    });
    return key;
  }

  absl::flat_hash_map<Key, std::vector<Earlier>> seen_;
  absl::flat_hash_map<const Storage*, int64_t> writes_;
};

}  // namespace

Trace EliminateCommonSubexpressions(const Trace& trace) {
  Merger merger(trace);
  for (const Node* node : trace.nodes()) merger.Visit(*node);
  return merger.Finish();
}

}  // namespace tensormeta
