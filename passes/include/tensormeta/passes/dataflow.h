// Where each value of a trace comes from and goes.
#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tensormeta/passes/trace.h"

namespace tensormeta {

// For a value that a graph makes, "top-level" means of that graph.
class Dataflow {
 public:
  explicit Dataflow(Trace trace);

  // The top-level node that makes a tensor or a symbol from data. Null for an input.
  const Node* Producer(const Value& value) const;
  // The top-level nodes that take it as an argument, in order.
  Nodes Users(const Value& value) const;

  // Whether any node writes to the tensor's storage.
  bool IsWritten(const Tensor& tensor) const { return written_.contains(&tensor.storage()); }
  // Whether the tensor, at any depth, is the same in every run: a weight that is never written, or
  // computed from such weights and constants alone. Nothing if it is not of this trace.
  std::optional<bool> IsConstant(const Tensor& tensor) const;

 private:
  // `outer` is what the node's graph takes from outside, if it is in one.
  void Link(const Node& node, const std::unordered_set<const void*>* outer);
  void FoldConstants(const Node& leaf);

  // Keeps the addresses below valid.
  Trace trace_;
  // By Tensor::id, or by the address of a Symbol.
  std::unordered_map<const void*, const Node*> producers_;
  std::unordered_map<const void*, std::vector<const Node*>> users_;
  std::unordered_map<const void*, bool> constant_;
  std::unordered_set<const Storage*> written_;
};

}  // namespace tensormeta
