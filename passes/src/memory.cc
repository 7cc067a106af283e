#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/prims/control_flow.h"

namespace tensormeta {
namespace {

constexpr size_t kMostRivals = 16;

using Storages = absl::flat_hash_set<const Storage*>;

// Adds the storages that are not in `seen`, and gives their size.
SymInt CountOnce(const std::vector<Input>& inputs, Storages& seen) {
  Shape sizes;
  for (const Input& input : inputs) {
    ForEachTensor(input.value, [&](const Tensor& tensor) {
      if (seen.insert(&tensor.storage()).second) sizes.push_back(tensor.storage_bytes());
    });
  }
  return Sum(sizes);
}

bool Reaches(SymInt a, SymInt b) { return Typical(a) >= Typical(b) && Provable(a >= b); }

// `live` is what is there at the start, and `seen` holds its storages.
std::vector<SymInt> LiveBytesOf(Nodes nodes, Values outputs, SymInt live, Storages seen);

// The most that a graph of the node holds at once, beyond what it captures.
SymInt PeakInside(const Node& node) {
  Shape peaks;
  ForEachGraph(node, [&](const Graph& graph) {
    Storages seen;
    for (const Tensor& input : graph.inputs()) seen.insert(&input.storage());
    peaks.push_back(Peak(LiveBytesOf(graph.nodes(), {graph.outputs()}, 0, std::move(seen))));
  });
  return Peak(peaks);
}

std::vector<SymInt> LiveBytesOf(Nodes nodes, Values outputs, SymInt live, Storages seen) {
  absl::flat_hash_map<const Storage*, size_t> last_use;
  const auto use_at = [&](const Value& value, size_t position) {
    ForEachTensor(value, [&](const Tensor& tensor) { last_use[&tensor.storage()] = position; });
  };
  for (size_t position = 0; position < nodes.size(); ++position) {
    for (const Value& arg : nodes[position]->args) use_at(arg, position);
    use_at(nodes[position]->result, position);
  }
  for (const Value& output : outputs) use_at(output, nodes.size());

  std::vector<SymInt> freed(nodes.size() + 1);
  std::vector<SymInt> totals;
  for (size_t position = 0; position < nodes.size(); ++position) {
    const Node& node = *nodes[position];
    const SymInt before = live;
    ForEachTensor(node.result, [&](const Tensor& result) {
      if (!seen.insert(&result.storage()).second) return;
      live += result.storage_bytes();
      freed[last_use[&result.storage()]] += result.storage_bytes();
    });
    if (!IsLeaf(node) || !HasGraphs(node)) {
      totals.push_back(live);
    } else {
      // A branch's outputs become the results, but a loop holds its results while the body runs.
      totals.push_back(Peak({live, (node.op == &prims::cond ? before : live) + PeakInside(node)}));
    }
    live -= freed[position];
  }
  return totals;
}

}  // namespace

SymInt WeightBytes(const Trace& trace) {
  Storages seen;
  return CountOnce(trace.captured(), seen);
}

std::vector<SymInt> LiveBytes(const Trace& trace) {
  Storages seen;
  CountOnce(trace.captured(), seen);
  const SymInt live = CountOnce(trace.inputs(), seen);
  return LiveBytesOf(trace.nodes(), trace.outputs(), live, std::move(seen));
}

SymInt Peak(SymInts values) {
  // From the largest down, so that a value is compared only with those that might reach it.
  std::vector<SymInt> sorted(values.begin(), values.end());
  std::ranges::stable_sort(sorted, std::greater<>(), [](SymInt value) { return Typical(value); });
  std::vector<SymInt> rivals;
  for (const SymInt value : sorted) {
    if (rivals.size() == kMostRivals) break;
    if (std::ranges::none_of(rivals, [&](SymInt rival) { return Reaches(rival, value); })) {
      rivals.push_back(value);
    }
  }
  if (rivals.empty()) return 0;
  SymInt peak = rivals.front();
  for (const SymInt rival : rivals) peak = Max(peak, rival);
  return peak;
}

}  // namespace tensormeta
