// The table that keeps one copy of each expression.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "meta/internal/collection.h"
#include "symbolic/expr.h"
#include "symbolic/fresh_memory.h"

namespace tensormeta::algebra {

// What the table has given one thread since that last forgot its answers. Its memos and its running
// calls may hold any of them.
struct Loans {
  absl::flat_hash_set<const Expr*> exprs;
  // The era of the first.
  uint32_t since = 0;
};

// An era is the time between two collections. `mutex` guards all the rest.
struct Table {
  struct Hash {
    size_t operator()(const Expr* expr) const { return expr->hash; }
  };
  struct Same {
    bool operator()(const Expr* a, const Expr* b) const { return Compare(a, b) == 0; }
  };

  // Null if there is no node equal to `candidate`, whose hash is set.
  const Expr* Find(const Expr& candidate);
  // Takes the parts of `candidate`, unless another thread was first.
  const Expr* Insert(Expr& candidate);
  // For a node that has been taken out of `nodes`.
  void Free(const Expr* expr);

  std::mutex mutex;
  absl::flat_hash_set<const Expr*, Hash, Same> nodes;
  FreshMemory memory;

  std::atomic<bool> has_collector = false;
  std::atomic<uint32_t> era = 1;
  absl::flat_hash_map<const void*, void (*)(const void*, Marker&)> roots;
  absl::flat_hash_set<const Loans*> borrowers;

 private:
  const Expr* Lend(const Expr* expr);
};

Table& TheTable();
// Null if this thread has had none.
Loans* LoansOfThisThread();

}  // namespace tensormeta::algebra
