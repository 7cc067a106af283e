// What one trace has learned about its symbols, in the forms that the prover and the rules use.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "symbolic/expr.h"
#include "symbolic/memo.h"

namespace tensormeta::algebra {

// value % divisor == 0.
struct Multiple {
  Polynomial value;
  Polynomial divisor;
};

class Facts {
 public:
  // These must be the current facts, since learning proves and rewrites.
  void Learn(SymBool condition);

  // Names this state of knowledge among all that any trace has had, for caches.
  uint64_t epoch() const { return epoch_; }

  bool Knows(const Expr* condition) const { return known_.contains(condition); }
  Interval BoundsOf(const Expr* atom) const;
  // Polynomials in `atom` that are not negative, oldest first.
  absl::Span<const Polynomial* const> LemmasAbout(const Expr* atom) const;
  std::optional<SymInt> ReplacementOf(const Expr* atom) const;
  const std::vector<Multiple>& multiples() const { return multiples_; }

  const Interval* CachedRange(const Expr* expr) const;
  void CacheRange(const Expr* expr, Interval range) { ranges_[expr] = range; }

 private:
  void LearnWithConsequences(SymBool condition);
  void LearnOne(SymBool condition);
  void LearnNotNegative(const Polynomial& value);
  void LearnZero(const Polynomial& value);
  void LearnNotZero(const Polynomial& value);
  void LearnMultiple(const Polynomial& value, const Polynomial& divisor);
  void LearnOneOf(const Expr* alternatives);
  void Replace(const Expr* atom, SymInt value);
  void NewEpoch();

  uint64_t epoch_ = kNoFacts;
  absl::flat_hash_set<const Expr*> known_;
  absl::flat_hash_map<const Expr*, Interval> bounds_;
  std::deque<Polynomial> lemmas_;
  absl::flat_hash_map<const Expr*, std::vector<const Polynomial*>> lemmas_by_atom_;
  absl::flat_hash_map<const Expr*, SymInt> replacements_;
  std::vector<Multiple> multiples_;
  // The conditions to learn again when a symbol is replaced.
  absl::flat_hash_map<const Expr*, std::vector<SymBool>> conditions_by_symbol_;
  // Consequences that are still to be learned.
  std::deque<SymBool> pending_;
  absl::flat_hash_map<const Expr*, Interval> ranges_;
};

// Null if no trace is being recorded, or it has learned nothing.
Facts* CurrentFacts();
uint64_t CurrentEpoch();

}  // namespace tensormeta::algebra
