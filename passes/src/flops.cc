#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/prims/matmul.h"

namespace tensormeta {
namespace {

SymInt MultiplyAdds(const Node& leaf) {
  if (leaf.op == &prims::matmul)
    return leaf.result.tensor().numel() * leaf.args[0].tensor().size(-1);
  return 0;
}

}  // namespace

SymInt Flops(const Node& node) {
  SymInt total = 0;
  ForEachLeaf(node, [&](const Node& leaf) { total += 2 * MultiplyAdds(leaf); });
  return total;
}

}  // namespace tensormeta
