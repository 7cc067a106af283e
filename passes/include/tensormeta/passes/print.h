// Writes a trace as Python. Names from the user's program never become code.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tensormeta/meta/graph.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta {

// A distinct Python identifier for each graph, and each tensor that the boundary or a node mentions
// at the top level or in a graph.
class Names {
 public:
  explicit Names(const Trace& trace);

  // "_" for a tensor that the trace does not mention.
  const std::string& Of(const Tensor& tensor) const;
  const std::string& Of(const Graph& graph) const;
  // An identifier close to `wanted` that nothing else has.
  std::string Claim(std::string_view wanted);
  // The tensors that the trace reads and neither lists in its boundary nor makes where it reads
  // them.
  const TensorList& unlisted() const { return unlisted_; }

 private:
  void NameOperand(const Tensor& tensor);
  void NameNodes(Nodes nodes);
  void NameResult(const Tensor& tensor);
  const std::string& Find(const void* key) const;

  std::unordered_map<const void*, std::string> names_;
  std::unordered_set<std::string> taken_;
  // The last suffix that each stem was given.
  std::unordered_map<std::string, int64_t> suffixes_;
  int64_t results_ = 0;
  // The tensors made so far in the open graphs, and those of graphs that have ended.
  std::vector<const void*> open_;
  std::unordered_set<const void*> ended_;
  TensorList unlisted_;
};

// One line, such as "t1 = torch.sum(t0, dim=[1])  # float32[2]".
std::string Statement(const Node& node, const Names& names);
std::string Describe(const LayoutGuard& guard, const Names& names);
// Prints as "model.py:12".
void AppendTo(std::string& out, const Site& site);

}  // namespace tensormeta
