#include "prims/internal/flop_rules.h"
#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/prims/control_flow.h"

namespace tensormeta {

SymInt Trips(const Node& node) {
  if (node.op == &prims::scan) return node.args[2].tensors()[0].size(0);
  if (node.op == &prims::map) return node.args[1].tensors()[0].size(0);
  const bool stacks =
      node.op == &prims::while_loop && node.result.tensors().size() > node.args[2].tensors().size();
  return stacks ? node.result.tensors().back().size(0) : 1;
}

SymInt Flops(const Node& node) {
  SymInt total = 0;
  ForEachLeaf(node, [&](const Node& leaf) {
    const CountMultiplyAdds* count = FlopRules().Find(*leaf.op);
    if (count != nullptr) total += 2 * (*count)(leaf.args, leaf.result);
    Shape graphs;
    ForEachGraph(leaf, [&](const Graph& graph) {
      Shape parts;
      for (const Node* inner : graph.nodes()) parts.push_back(Flops(*inner));
      graphs.push_back(Sum(parts));
    });
    if (!graphs.empty())
      total += leaf.op == &prims::cond ? Peak(graphs) : Trips(leaf) * Sum(graphs);
  });
  return total;
}

}  // namespace tensormeta
