// Scaled dot-product attention.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& query, const Tensor& key, const Tensor& value,
                       const MaybeTensor& attn_mask, double dropout_p, bool is_causal,
                       const std::optional<Scalar>& scale, bool enable_gqa)>
    scaled_dot_product_attention;
extern const Op<TensorPair(const Tensor& query, const Tensor& key, const Tensor& value,
                           const MaybeTensor& attn_mask, double dropout_p, bool is_causal,
                           const MaybeTensor& dropout_mask, const std::optional<Scalar>& scale,
                           bool enable_gqa)>
    scaled_dot_product_attention_math;
extern const Op<TensorPair(const Tensor& query, const Tensor& key, const Tensor& value,
                           double dropout_p, bool is_causal, const MaybeTensor& attn_mask,
                           const std::optional<Scalar>& scale)>
    scaled_dot_product_flash_attention_for_cpu;

}  // namespace tensormeta::torch
