#include "prims/internal/flop_rules.h"
#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta {

SymInt Flops(const Node& node) {
  SymInt total = 0;
  ForEachLeaf(node, [&](const Node& leaf) {
    const CountMultiplyAdds* count = FlopRules().Find(*leaf.op);
    if (count != nullptr) total += 2 * (*count)(leaf.args, leaf.result);
  });
  return total;
}

}  // namespace tensormeta
