// For the passes that choose among a trace's nodes and record nothing.
#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tensormeta/meta/graph.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta {

// Nodes never change, so one whose graphs do is made anew. This owns those until a trace does.
class GraphEditor {
 public:
  using Edit = absl::FunctionRef<std::vector<const Node*>(const Graph&)>;

  // `node` with the nodes that `edit` gives for each of its graphs.
  const Node* WithGraphs(const Node& node, Edit edit);
  // A leaf with graphs, which captures only these.
  const Node* WithCaptured(const Node& leaf, Tensors captured);
  Trace Finish(const Trace& source, std::vector<const Node*> nodes) const;

 private:
  const Node* WithArguments(const Node& node, std::vector<Value> args);

  std::shared_ptr<NodeArena> arena_;
};

}  // namespace tensormeta
