// The gradient of a decomposition may differ from its op's, at a kink or by a rule of the program's
// own. These tell an executor with an autograd of its own where that is, and what to do instead.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tensormeta/passes/trace.h"

namespace tensormeta {

// A recorded call with a gradient rule, which lowering has replaced by nodes()[begin, end). Or one
// whose decomposition would have been another, had its operands required grad.
struct OpenedRule {
  const Node* call = nullptr;
  size_t begin = 0;
  size_t end = 0;
  // If so, those nodes are in a graph, and the range is empty.
  bool is_in_graph = false;
};

std::vector<OpenedRule> FindOpenedRules(const Trace& trace);

// How many calls of autograd::function and autograd::hook there are, at any depth.
size_t CountCustomGradients(Nodes nodes);

// A call that changes elements and not their history, such as a write under no_grad, which a trace
// without writes cannot say. One whose target requires grad is preferred.
struct SilentWrite {
  const Node* call = nullptr;
  bool requires_grad = false;
};
SilentWrite FindSilentWrite(const Trace& trace);

// The rule of one call of `trace`. It takes the call's operands and results, the cotangents that
// have `arrived`, and then `symbols`. It gives the gradients that are `needed`, with zeros for
// none.
Trace RecordRule(const Trace& trace, const Node& call, const std::vector<bool>& arrived,
                 const std::vector<bool>& needed, Values symbols, bool create_graph);

}  // namespace tensormeta
