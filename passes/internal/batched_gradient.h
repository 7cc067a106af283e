// The gradient that a program gave for one example, as that of a whole batch.
#pragma once

#include <utility>
#include <vector>

#include "clang_ops/internal/batching.h"
#include "passes/internal/custom_gradient.h"

namespace tensormeta {

class BatchedGradient final : public CustomGradient {
 public:
  BatchedGradient(const Batch& batch, Value rule, Tensors operands, Tensors saved);

  TensorList Apply(Tensors cotangents, Tensors saved, absl::Span<const bool> needed) const override;
  void Describe(std::string& out) const override { out += Text("vmap(", rule_, ")"); }

  const Value& rule() const { return rule_; }
  // Which tensors have the batch in front.
  const std::vector<bool>& operands_in_batch() const { return operands_in_batch_; }
  const std::vector<bool>& saved_in_batch() const { return saved_in_batch_; }

 private:
  Value rule_;
  SymInt batch_size_;
  Randomness randomness_;
  std::vector<bool> operands_in_batch_;
  std::vector<bool> saved_in_batch_;
};

}  // namespace tensormeta
