#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "replayer.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/simplify.h"

namespace tensormeta {
namespace {

// Equal calls have equal keys: the op, the new operands, and the writes so far to each of them.
using Key = std::pair<const OpBase*, std::vector<std::pair<const void*, int64_t>>>;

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
    std::vector<Earlier>& candidates = seen_[KeyOf(node)];
    for (const Earlier& earlier : candidates) {
      if (Identical(earlier.args, args) && CanStandFor(*earlier.node, node)) {
        Replace(node, [&] { return Translate(earlier.node->result); });
        return;
      }
    }
    Replay(node);
    candidates.push_back({&node, std::move(args)});
  }

 private:
  bool IsMergeable(const Node& node) const {
    // A composite may hide a symbol that later nodes read, and that its result would not give.
    bool mergeable = !node.result.is_none() && (IsLeaf(node) || SymbolsMade(node).empty());
    mergeable &= !HoldsParts(node.result) && std::ranges::none_of(node.args, HoldsParts);
    ForEachLeaf(node, [&](const Node& leaf) {
      mergeable &= !leaf.op->Has(kRandom) && leaf.op->layer() != Layer::kCustom;
    });
    ForEachWrite(node, [&](const Tensor& target) { mergeable &= !AliasesOperand(node, target); });
    ForEachTensor(node.result, [&](const Tensor& result) {
      mergeable &= AliasesOperand(node, result) || !IsWritten(result);
    });
    return mergeable;
  }

  bool CanStandFor(const Node& earlier, const Node& node) const {
    bool is_output = false;
    ForEachTensor(node.result, [&](const Tensor& result) {
      is_output |= IsExposed(result) && !AliasesOperand(node, result);
    });
    // Under autocast, equal arguments may give other types.
    return !is_output && earlier.grad_enabled == node.grad_enabled &&
           HaveSameTypes(earlier.result, node.result);
  }

  Key KeyOf(const Node& node) {
    Key key{node.op, {}};
    ForEachOperand(node, [&](const Tensor& operand) {
      key.second.emplace_back(Lookup(operand).id(), writes_[&operand.storage()]);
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
