#include <algorithm>
#include <optional>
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

// The sizes at which to compare values: each symbol at its example, and from 1 to 131,072.
class SampleSizes {
 public:
  explicit SampleSizes(SymInts values) {
    for (const SymInt value : values) {
      for (const Symbol* symbol : FreeSymbols(value)) positions_.emplace(symbol, positions_.size());
    }
    // Up to two symbols, that is every combination.
    for (size_t i = 0; i < positions_.size() && count_ < kMostSamples; ++i) count_ *= kSteps;
  }

  size_t count() const { return count_; }

  // Nothing if it overflows.
  std::optional<double> Evaluate(SymInt value, size_t sample) const {
    try {
      return Typical(ToSymInt(Substitute(value, [&](const Symbol& symbol) {
        return std::optional<Scalar>(SizeOf(symbol, sample));
      })));
    } catch (const Error&) {
      return std::nullopt;
    }
  }

 private:
  static constexpr size_t kSteps = 19;
  static constexpr size_t kMostSamples = kSteps * kSteps;

  int64_t SizeOf(const Symbol& symbol, size_t sample) const {
    // Any two symbols run through all pairs of steps, since kSteps is prime.
    const size_t step = (sample % kSteps + positions_.at(&symbol) * (sample / kSteps)) % kSteps;
    const int64_t size = step + 1 < kSteps ? int64_t{1} << step : symbol.range.example.value_or(3);
    return std::min(std::max(size, symbol.range.min.value_or(size)),
                    symbol.range.max.value_or(INT64_MAX));
  }

  absl::flat_hash_map<const Symbol*, size_t> positions_;
  size_t count_ = 1;
};

// Those of a series that are its greatest at some sizes. Its steps are mostly the same few, such as
// the sizes of a model's tensors, so each is evaluated once for each sample.
std::vector<SymInt> Leaders(SymInts values) {
  Shape distinct;
  std::vector<size_t> steps;
  absl::flat_hash_map<int64_t, size_t> known;
  for (size_t i = 0; i < values.size(); ++i) {
    const SymInt step = i == 0 ? values[0] : values[i] - values[i - 1];
    const auto [found, is_new] = known.try_emplace(step.word(), distinct.size());
    if (is_new) distinct.push_back(step);
    steps.push_back(found->second);
  }
  const SampleSizes sizes(distinct);
  std::vector<bool> leads(values.size());
  for (size_t sample = 0; sample < sizes.count(); ++sample) {
    std::vector<double> amounts;
    for (const SymInt step : distinct) {
      if (const std::optional<double> amount = sizes.Evaluate(step, sample))
        amounts.push_back(*amount);
    }
    if (amounts.size() < distinct.size()) continue;
    std::vector<double> series(steps.size());
    double total = 0;
    for (size_t i = 0; i < steps.size(); ++i) series[i] = total += amounts[steps[i]];
    leads[std::ranges::max_element(series) - series.begin()] = true;
  }
  std::vector<SymInt> leaders;
  for (size_t i = 0; i < values.size(); ++i) {
    if (leads[i]) leaders.push_back(values[i]);
  }
  return leaders;
}

// Those that no other provably reaches, greatest first. It stops at one more than `most`.
std::vector<SymInt> Rivals(SymInts values, size_t most) {
  // From the largest down, so that a value is compared only with those that might reach it.
  std::vector<std::pair<double, SymInt>> sorted;
  absl::flat_hash_set<int64_t> seen;
  for (const SymInt value : values) {
    if (seen.insert(value.word()).second) sorted.emplace_back(Typical(value), value);
  }
  std::ranges::stable_sort(sorted, std::greater<>(), [](const auto& pair) { return pair.first; });
  std::vector<SymInt> rivals;
  for (size_t i = 0; i < sorted.size() && rivals.size() <= most; ++i) {
    const SymInt value = sorted[i].second;
    if (std::ranges::none_of(rivals, [&](SymInt rival) { return Provable(rival >= value); })) {
      rivals.push_back(value);
    }
  }
  return rivals;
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
  std::vector<SymInt> rivals = Rivals(values, kMostRivals);
  if (rivals.size() > kMostRivals) {
    std::vector<SymInt> leaders = Leaders(values);
    leaders.push_back(rivals.front());
    rivals = Rivals(leaders, leaders.size());
  }
  if (rivals.empty()) return 0;
  SymInt peak = rivals.front();
  for (const SymInt rival : rivals) peak = Max(peak, rival);
  return peak;
}

}  // namespace tensormeta
