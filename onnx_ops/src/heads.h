// What the attention ops share. Tensors with heads are [batch, heads, sequence, head size].
#pragma once

#include "family.h"

namespace tensormeta::onnx {

// From [batch, sequence, heads * head size], and back.
Tensor SplitHeads(const Tensor& x, int64_t heads, std::string_view name);
Tensor MergeHeads(const Tensor& x);
// The query's products with the keys, in float32 or wider. A scale of 0 is 1 / sqrt(head size).
Tensor Scores(const Tensor& query, const Tensor& key, double scale);
Tensor SoftCapped(const Tensor& scores, double softcap);
// The values, averaged with these weights, in the dtype of `like`.
Tensor Attended(const Tensor& weights, const Tensor& value, const Tensor& like);
// Turns pairs at the start of each head by angles of shape [batch, sequence, pairs].
Tensor Rotated(const Tensor& x, const Tensor& cos, const Tensor& sin, bool interleaved);

}  // namespace tensormeta::onnx
