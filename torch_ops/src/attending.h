// The steps of scaled dot-product attention, which all its kernels share.
#pragma once

#include <limits>
#include <optional>

#include "family.h"

namespace tensormeta::torch {

inline constexpr double kMasked = -std::numeric_limits<double>::infinity();

// One call. The operands are [..., heads, length, features].
struct Attention {
  const Tensor& query;
  const Tensor& key;
  const Tensor& value;
  const MaybeTensor& mask;
  double dropout_p;
  bool is_causal;
  const std::optional<Scalar>& scale;
  // Whether several heads of the query may share one of key and value.
  bool grouped;
};

void CheckOperands(const Attention& call);
// For a fused kernel: CheckOperands, of [batch, heads, length, features] with one batch size.
void CheckBatchOfHeads(const Attention& call);
void CheckMaskFits(const Tensor& mask, SymInts scores);

Scalar ScaleOf(const Attention& call);
// The scaled and masked products of queries and keys, in the dtype of the computation.
Tensor Scores(const Attention& call);
// A query that may attend to nothing gets zeros, where a softmax gives NaN.
Tensor Weights(const Attention& call, const Tensor& scores);
// The weighted values, in the dtype of the query.
Tensor Mix(const Attention& call, const Tensor& weights);
// What a fused kernel saves for its backward pass. It does not require grad.
Tensor LogSumOfScores(const Tensor& scores);

// The first allowed backend that takes a valid call, as eager chooses it. Raises if there is none.
AttentionBackend ChooseBackend(const Attention& call, const AttentionSettings& settings,
                               int capability);
// The strides of the output that the backend gives.
Shape OutputStrides(const Attention& call, AttentionBackend backend, SymInts shape);

// The fused kernels for CUDA want the features, and the rows of a mask, in multiples of this.
inline constexpr int64_t kAttentionAlignment = 8;
inline SymInt Aligned(SymInt size, int64_t unit = kAttentionAlignment) {
  return CeilDiv(size, unit) * unit;
}

}  // namespace tensormeta::torch
