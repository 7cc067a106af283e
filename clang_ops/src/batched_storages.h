// Works out, from the nodes of one example, what differs between the examples of a vmap.
#pragma once

#include <unordered_set>
#include <vector>

#include "clang_ops/internal/batching.h"
#include "tensormeta/meta/node.h"

namespace tensormeta {

// It goes by storage, since a write makes every view of its target differ, even earlier ones.
class BatchedStorages {
 public:
  explicit BatchedStorages(Randomness randomness) : randomness_(randomness) {}

  void AddInput(const Tensor& example);
  // Takes in the calls that are new since last time, so that Has knows what differs by their end.
  void Follow(Nodes nodes);
  // Takes in all the calls, so that Has knows what ever differs. Raises for those that cannot be
  // batched whatever their rules.
  void Settle(Nodes nodes);

  bool Has(const Tensor& a) const { return batched_.contains(&a.storage()); }
  bool HasAny(Values values) const;
  // Whether views of it must stay views, since it is written to or read by address.
  bool LayoutMatters(const Tensor& a) const { return pinned_.contains(&a.storage()); }

 private:
  void Spread(const Node& node);
  void Check(const Node& node, const Node& call);

  using Storages = std::unordered_set<const Storage*>;

  Randomness randomness_;
  Storages batched_;
  Storages pinned_;
  // The inputs', and those that the calls make.
  Storages own_;
  std::vector<const Node*> followed_;
};

// Raises, naming the user's call and line.
[[noreturn]] void FailToBatch(ErrorKind kind, const Node& call, std::string_view reason);

}  // namespace tensormeta
