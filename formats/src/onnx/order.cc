#include "onnx/order.h"

#include <unordered_map>
#include <unordered_set>

#include "tensormeta/meta/error.h"

namespace tensormeta::onnx {
namespace {

void AddOuterNames(const GraphProto& graph, int depth, ValueNames& outer) {
  CheckNesting(depth);
  std::unordered_set<std::string_view> own(graph.inputs.begin(), graph.inputs.end());
  own.insert(graph.sparse_initializers.begin(), graph.sparse_initializers.end());
  for (const Bytes initializer : graph.initializers) own.insert(TensorProto(initializer).name);
  ValueNames read = graph.outputs;
  for (const Bytes bytes : graph.nodes) {
    const NodeProto node(bytes);
    own.insert(node.outputs.begin(), node.outputs.end());
    for (const std::string_view name : NamesRead(node, depth)) read.push_back(name);
  }
  for (const std::string_view name : read) {
    if (own.insert(name).second) outer.push_back(name);
  }
}

}  // namespace

void CheckNesting(int depth) {
  TM_CHECK_AS(kUnsupported, depth <= kMaxNesting, "graphs and functions may be nested up to ",
              kMaxNesting, " deep: does a function call itself?");
}

ValueNames NamesRead(const NodeProto& node, int depth) {
  ValueNames names = node.inputs;
  for (const Bytes bytes : node.attributes) {
    const AttributeProto attribute(bytes);
    if (attribute.type == AttributeProto::kGraph)
      AddOuterNames(GraphProto(attribute.content), depth + 1, names);
  }
  return names;
}

void Sort(absl::Span<Bytes> nodes) {
  enum class Mark : uint8_t { kNew, kOpen, kDone };
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string_view name : NodeProto(nodes[i]).outputs) {
      if (!name.empty()) producers.emplace(name, i);
    }
  }
  std::vector<Mark> marks(nodes.size(), Mark::kNew);
  std::vector<Bytes> sorted;
  // Each open node, with the names that it still waits for.
  std::vector<std::pair<size_t, ValueNames>> path;
  const auto open = [&](size_t i) {
    marks[i] = Mark::kOpen;
    path.emplace_back(i, NamesRead(NodeProto(nodes[i])));
  };
  for (size_t root = 0; root < nodes.size(); ++root) {
    if (marks[root] == Mark::kNew) open(root);
    while (!path.empty()) {
      auto& [current, waiting] = path.back();
      if (waiting.empty()) {
        marks[current] = Mark::kDone;
        sorted.push_back(nodes[current]);
        path.pop_back();
        continue;
      }
      const auto found = producers.find(waiting.back());
      waiting.pop_back();
      if (found == producers.end() || marks[found->second] == Mark::kDone) continue;
      TM_CHECK_VALUE(marks[found->second] == Mark::kNew, Describe(NodeProto(nodes[current])),
                     ": its input ", Quoted(found->first),
                     " depends on its own output, so the graph has a cycle");
      open(found->second);
    }
  }
  std::ranges::copy(sorted, nodes.begin());
}

std::string Describe(const NodeProto& node) {
  if (!node.name.empty()) return Text("node ", Quoted(node.name));
  return Text("the ", node.op_type, " node that gives ",
              Quoted(node.outputs.empty() ? "" : node.outputs[0]));
}

}  // namespace tensormeta::onnx
