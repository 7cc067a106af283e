// What a backward pass changes in the calls that were recorded before it. Positions in a recorder
// must hold while it records, so the changes are made when its nodes become a trace or a graph.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "tensormeta/meta/node.h"

namespace tensormeta {

class Amendments {
 public:
  // A later node reads `a`, so a composite that hides it gives way to its children.
  void Expose(const Tensor& a) { exposed_.insert(a.id()); }
  // These two open the composites around `node` likewise.
  void InsertBefore(const Node& node, const Node& earlier) {
    edits_[&node].before.push_back(&earlier);
  }
  void Drop(const Node& node) { edits_[&node].is_dropped = true; }

  // Appends what stands for `node`.
  void Apply(const Node& node, std::vector<const Node*>& out) const;
  // Once they have been applied to `nodes`, which may be recorded again.
  void Forget(Nodes nodes);

 private:
  struct Edit {
    std::vector<const Node*> before;
    bool is_dropped = false;
  };

  // Whether something below `node` requires that `call` be opened.
  bool MustOpen(const Node& call, const Node& node) const;

  absl::flat_hash_set<const void*> exposed_;
  absl::flat_hash_map<const Node*, Edit> edits_;
};

}  // namespace tensormeta
