// What the parts of the backward pass ask, and say, about calls.
#pragma once

#include <string>

#include "tensormeta/meta/graph.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/print.h"

namespace tensormeta {

// Whether calling it again gives the same values: it draws no random numbers and has no effect.
inline bool IsRepeatable(const Node& call) {
  bool repeatable = true;
  ForEachLeaf(call, [&](const Node& leaf) {
    repeatable &= IsAssertion(leaf) || !leaf.op->Has(kRandom | kEffect);
    ForEachGraph(leaf, [&](const Graph& graph) {
      for (const Node* node : graph.nodes()) repeatable &= IsRepeatable(*node);
    });
  });
  return repeatable;
}

// Such as "Tensor.exp(float32[3]) at model.py:12".
inline std::string Located(const Node& call) {
  const std::string text = call.op->Describe(call.args);
  return call.site != nullptr && !call.site->file.empty() ? Text(text, " at ", *call.site) : text;
}

[[noreturn]] inline void FailOverwritten(const Node& reader, const Tensor& saved,
                                         const Node& writer) {
  TM_FAIL(
      kRuntime, "the backward pass needs a ", saved, " that ", Located(reader), " saved, but ",
      Located(writer),
      " has since modified it in place: write to a clone(), or use the op that is not in-place");
}

}  // namespace tensormeta
