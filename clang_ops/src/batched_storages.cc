#include "batched_storages.h"

#include <algorithm>

#include "tensormeta/meta/graph.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

bool Draws(const Node& node) {
  bool draws = node.op->Has(kLeaf) && node.op->Has(kRandom);
  for (const Node* child : node.children) draws = draws || Draws(*child);
  ForEachGraph(node, [&](const Graph& graph) {
    for (const Node* inner : graph.nodes()) draws = draws || Draws(*inner);
  });
  return draws;
}

bool IsOperandStorage(const Node& node, const Tensor& a) {
  bool shares = false;
  for (const Value& arg : node.args) {
    ForEachTensor(arg, [&](const Tensor& operand) { shares = shares || operand.SharesStorage(a); });
  }
  return shares;
}

}  // namespace

void FailToBatch(ErrorKind kind, const Node& call, std::string_view reason) {
  const Site* site = call.site;
  Fail(kind, {__FILE__, __LINE__},
       {"vmap cannot batch ", call.op->Describe(call.args),
        site != nullptr ? Text(", at ", site->file, ":", site->line) : "", ": ", reason});
}

void BatchedStorages::AddInput(const Tensor& example) {
  batched_.insert(&example.storage());
  own_.insert(&example.storage());
}

bool BatchedStorages::HasAny(Values values) const {
  bool found = false;
  for (const Value& value : values) {
    ForEachTensor(value, [&](const Tensor& a) { found = found || Has(a); });
  }
  return found;
}

void BatchedStorages::Follow(Nodes nodes) {
  // The last calls may have become the children of one that was still running.
  while (!followed_.empty() &&
         (followed_.size() > nodes.size() || followed_.back() != nodes[followed_.size() - 1])) {
    followed_.pop_back();
  }
  for (const Node* node : nodes.subspan(followed_.size())) {
    Spread(*node);
    followed_.push_back(node);
  }
}

void BatchedStorages::Settle(Nodes nodes) {
  for (size_t before = 0; before != batched_.size() + 1;) {
    before = batched_.size() + 1;
    for (const Node* node : nodes) Spread(*node);
  }
  for (const Node* node : nodes) Check(*node, *node);
  followed_.clear();
}

void BatchedStorages::Spread(const Node& node) {
  bool differs = false;
  if (node.op->Has(kLeaf)) {
    differs = HasAny(node.args) || (randomness_ == Randomness::kDifferent && Draws(node));
  } else {
    for (const Node* child : node.children) Spread(*child);
    // New results go together, so that the call can stay one node.
    differs = !node.op->Has(kView | kMutates | kWritesOut) && node.op->layer() == Layer::kTorch &&
              HasAny({node.result});
  }
  if (!differs) return;
  ForEachTensor(node.result, [&](const Tensor& result) { batched_.insert(&result.storage()); });
}

void BatchedStorages::Check(const Node& node, const Node& call) {
  if (!node.op->Has(kLeaf)) {
    for (const Node* child : node.children) Check(*child, call);
    return;
  }
  if (randomness_ == Randomness::kError && Draws(node)) {
    FailToBatch(ErrorKind::kRuntime, call,
                "it draws random numbers: pass randomness='different' or 'same' to vmap");
  }
  const bool writes = node.op->Has(kMutates | kWritesOut);
  const bool addresses = node.op == &prims::as_strided || node.op == &prims::bitcast ||
                         node.op == &prims::view_as_complex;
  ForEachTensor(node.result, [&](const Tensor& result) {
    if (!IsOperandStorage(node, result)) own_.insert(&result.storage());
    if (writes || addresses) pinned_.insert(&result.storage());
    if (writes && Has(result) && !own_.contains(&result.storage())) {
      FailToBatch(ErrorKind::kRuntime, call,
                  "it writes what differs between examples into a tensor that they share: use the "
                  "out-of-place op, or map over that tensor too");
    }
  });
}

}  // namespace tensormeta
