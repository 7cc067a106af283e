// The attention kernels that only CUDA has. Beside the output they give the logarithm of each
// query's sum of exponentials, which the backward pass needs, and values that only a GPU fills.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using AttentionScale = const std::optional<Scalar>&;

// `bias`, or zeros, with -inf for the keys ahead of each query. The last query is level with the
// last key, where is_causal usually has the first level with the first.
Tensor CausalFromLastKey(const Tensor& query, const Tensor& key, const MaybeTensor& bias);

// These take [batch, heads, length, features].
extern const Op<Value(const Tensor& query, const Tensor& key, const Tensor& value, double dropout_p,
                      bool is_causal, bool return_debug_mask, AttentionScale scale)>
    flash_attention;
extern const Op<TensorList(const Tensor& query, const Tensor& key, const Tensor& value,
                           const MaybeTensor& attn_bias, bool compute_log_sumexp, double dropout_p,
                           bool is_causal, AttentionScale scale)>
    efficient_attention;
extern const Op<Value(const Tensor& query, const Tensor& key, const Tensor& value,
                      const MaybeTensor& attn_bias, bool compute_log_sumexp, double dropout_p,
                      bool is_causal, bool return_debug_mask, AttentionScale scale)>
    cudnn_attention;

// These take [batch, length, heads, features]. With `cum_seq_q` and `cum_seq_k`, the offsets of the
// sequences, the first takes [total length, heads, features].
extern const Op<TensorList(const Tensor& query, const Tensor& key, const Tensor& value,
                           const MaybeTensor& cum_seq_q, const MaybeTensor& cum_seq_k, SymInt max_q,
                           SymInt max_k, double dropout_p, bool is_causal, bool return_debug_mask,
                           AttentionScale scale, std::optional<SymInt> window_size_left,
                           std::optional<SymInt> window_size_right, const MaybeTensor& seqused_k,
                           const MaybeTensor& alibi_slopes, const MaybeTensor& block_table,
                           std::optional<int64_t> num_splits)>
    flash_attention_forward;
extern const Op<Value(const Tensor& query, const Tensor& key, const Tensor& value,
                      const MaybeTensor& bias, const MaybeTensor& cu_seqlens_q,
                      const MaybeTensor& cu_seqlens_k, std::optional<SymInt> max_seqlen_q,
                      std::optional<SymInt> max_seqlen_k, double dropout_p,
                      int64_t custom_mask_type, bool compute_log_sumexp, AttentionScale scale,
                      const MaybeTensor& seqlen_k, std::optional<int64_t> window_size)>
    efficient_attention_forward;

}  // namespace tensormeta::torch
