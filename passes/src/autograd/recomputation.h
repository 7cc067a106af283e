// Records a checkpointed region again, so that the backward pass reads none of its values.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "autograd/tape.h"
#include "meta/internal/translator.h"

namespace tensormeta {

// Calls that draw random numbers or compute sizes from data are not repeated: their values stay.
class Recomputation final : public Translator {
 public:
  // Of the region around that top-level call.
  Recomputation(const Tape& tape, int32_t call);

  bool Covers(int32_t call) const { return call >= begin_ && call < end_; }
  // The same tensor if it was not computed again.
  Tensor Lookup(const Tensor& old) override;
  // The same node if it was not recorded again.
  const Node& CopyOf(const Node& old) const;
  void NoteRead(const Tensor& copy) { read_.insert(copy.id()); }
  // Drops what follows the last value that was read, where eager stops too.
  void Finish() const;

 private:
  void Replay(const Node& node) override;
  void Bind(const Tensor& old, const Tensor& replacement) override;
  std::optional<Scalar> LookupSymbol(const Symbol& old) const override;

  // Whether the calls that are repeated can do without repeating the others.
  bool CanSkip(const Tape& tape, const Node& call) const;
  void CheckOperands(const Tape& tape, Nodes calls) const;
  bool Trim(Nodes copies) const;

  int32_t begin_;
  int32_t end_;
  std::vector<const Node*> copies_;
  absl::flat_hash_map<const void*, Tensor> values_;
  absl::flat_hash_map<const Node*, const Node*> nodes_;
  absl::flat_hash_set<const void*> read_;
};

}  // namespace tensormeta
