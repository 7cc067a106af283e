// The backward pass of a fused attention kernel, from what its forward pass saved.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Tensors are [batch, heads, length, features], and keys and values may have fewer heads.
struct SavedAttention {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor out;
  // [batch, heads, query length].
  Tensor logsumexp;
  // Added to the scores.
  MaybeTensor bias;
  bool is_causal = false;
  std::optional<Scalar> scale;
};

// In the dtype of the computation, and in no particular layout.
struct AttentionGradients {
  AttentionGradients(const Tensor& grad_out, const SavedAttention& saved);

  Tensor query;
  Tensor key;
  Tensor value;
  // That of the bias, before it is summed to the bias's shape.
  Tensor scores;
};

}  // namespace tensormeta::torch
