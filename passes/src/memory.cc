#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/nodes.h"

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

}  // namespace

SymInt WeightBytes(const Trace& trace) {
  Storages seen;
  return CountOnce(trace.captured(), seen);
}

std::vector<SymInt> LiveBytes(const Trace& trace) {
  const Nodes nodes = trace.nodes();
  absl::flat_hash_map<const Storage*, size_t> last_use;
  const auto use_at = [&](const Value& value, size_t position) {
    ForEachTensor(value, [&](const Tensor& tensor) { last_use[&tensor.storage()] = position; });
  };
  for (size_t position = 0; position < nodes.size(); ++position) {
    for (const Value& arg : nodes[position]->args) use_at(arg, position);
    use_at(nodes[position]->result, position);
  }
  for (const Value& output : trace.outputs()) use_at(output, nodes.size());

  Storages seen;
  CountOnce(trace.captured(), seen);
  SymInt live = CountOnce(trace.inputs(), seen);
  std::vector<SymInt> freed(nodes.size() + 1);
  std::vector<SymInt> totals;
  for (size_t position = 0; position < nodes.size(); ++position) {
    ForEachTensor(nodes[position]->result, [&](const Tensor& result) {
      if (!seen.insert(&result.storage()).second) return;
      live += result.storage_bytes();
      freed[last_use[&result.storage()]] += result.storage_bytes();
    });
    totals.push_back(live);
    live -= freed[position];
  }
  return totals;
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
