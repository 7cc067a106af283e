// What the leaves of a node cost together, in arithmetic and in communication.
#include "tensormeta/passes/cost.h"

#include "prims/internal/flop_rules.h"
#include "prims/internal/traffic_rules.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/prims/control_flow.h"

namespace tensormeta {
namespace {

SymInt Total(const Node& node, absl::FunctionRef<SymInt(const Node& leaf)> cost) {
  SymInt total = 0;
  ForEachLeaf(node, [&](const Node& leaf) {
    total += cost(leaf);
    Shape graphs;
    ForEachGraph(leaf, [&](const Graph& graph) {
      Shape parts;
      for (const Node* inner : graph.nodes()) parts.push_back(Total(*inner, cost));
      graphs.push_back(Sum(parts));
    });
    if (!graphs.empty())
      total += leaf.op == &prims::cond ? Peak(graphs) : Trips(leaf) * Sum(graphs);
  });
  return total;
}

}  // namespace

SymInt Trips(const Node& node) {
  if (node.op == &prims::scan) return node.args[2].tensors()[0].size(0);
  if (node.op == &prims::map) return node.args[1].tensors()[0].size(0);
  const bool stacks =
      node.op == &prims::while_loop && node.result.tensors().size() > node.args[2].tensors().size();
  return stacks ? node.result.tensors().back().size(0) : 1;
}

SymInt Flops(const Node& node) {
  return Total(node, [](const Node& leaf) {
    const CountMultiplyAdds* count = FlopRules().Find(*leaf.op);
    return count != nullptr ? 2 * (*count)(leaf.args, leaf.result) : 0;
  });
}

SymInt BytesSent(const Node& node, const OpBase& collective) {
  const CountBytesSent* count = TrafficRules().Find(collective);
  TM_CHECK_VALUE(count != nullptr, collective.name(), " is not a collective");
  return Total(node,
               [&](const Node& leaf) { return leaf.op == &collective ? (*count)(leaf.args) : 0; });
}

}  // namespace tensormeta
