#include "cuda_attention.h"

#include "attending.h"
#include "autocast_tables.h"
#include "cuda_rules.h"
#include "tensormeta/torch_ops/searching.h"

namespace tensormeta::torch {
namespace {

using enum AttentionBackend;

// The output, and the logarithms as [batch, heads, length].
TensorPair Attend(const Attention& call) {
  CheckBatchOfHeads(call);
  const Tensor scores = Scores(call);
  const Tensor output = Mix(call, Weights(call, scores));
  return {output, LogSumOfScores(scores)};
}

Tensor HeadsFirst(const Tensor& a) {
  TM_CHECK(a.rank() == 4, "query, key and value must each be [batch, length, heads, features]");
  return clang::transpose(a, 1, 2);
}

Tensor Contiguous(const Tensor& a) { return WithFormat(a, MemoryFormat::kContiguous); }

void CheckNoDebugMask(bool return_debug_mask) {
  TM_CHECK_AS(kUnsupported, !return_debug_mask,
              "return_debug_mask is not supported: its layout is the kernel's own");
}

void CheckFlashSizes(const Tensor& query, const Tensor& value) {
  CheckCapability(80);
  const SymInt features = query.size(-1);
  TM_CHECK(features == value.size(-1) & features <= 256 & Mod(features, kAttentionAlignment) == 0,
           "query and value must have one last size, a multiple of 8 up to 256, not ", features,
           " and ", value.size(-1));
}

// How far each key is ahead of each query, where the last query is level with the last key.
Tensor KeysAhead(SymInt queries, SymInt keys, Device device) {
  const Tensor rows = clang::positions({queries, keys}, 0, device);
  return clang::positions({queries, keys}, 1, device) - rows - (keys - queries);
}

// The keys that a query sees. A side that is negative has no limit.
struct Window {
  SymInt behind = -1;
  SymInt ahead = -1;

  bool IsOpen() const { return Provable(behind < 0 & ahead < 0); }
  Tensor Admits(const Tensor& distance) const {
    constexpr int64_t kFar = int64_t{1} << 40;
    const Tensor after_start = clang::ge(distance, -Select(behind < 0, kFar, behind));
    return after_start & clang::le(distance, Select(ahead < 0, kFar, ahead));
  }
};

MaybeTensor MaskOf(const Window& window, const Tensor& query, const Tensor& key) {
  if (window.IsOpen()) return std::nullopt;
  return window.Admits(KeysAhead(query.size(-2), key.size(-2), query.device()));
}

// The state of the generator, and two results that are left empty.
TensorList FlashExtras(const Tensor& query) {
  const Device device = query.device();
  const Tensor state = clang::empty({2}, kUInt64, device);
  const Tensor unused = clang::empty({}, kUInt64, device);
  return {state, unused, clang::empty({0}, query.dtype(), device)};
}

TensorPair SeedAndOffset(Device device) {
  const Tensor seed = clang::empty({}, kInt64, device);
  return {seed, clang::empty({}, kInt64, device)};
}

Value FlashAttention(const Tensor& query, const Tensor& key, const Tensor& value, double dropout_p,
                     bool is_causal, bool return_debug_mask, AttentionScale scale) {
  CheckNoDebugMask(return_debug_mask);
  CheckBatchOfHeads({query, key, value, std::nullopt, dropout_p, is_causal, scale, true});
  CheckFlashSizes(query, value);
  const bool is_square = Provable(query.size(2) == key.size(2));
  const MaybeTensor mask =
      is_square || !is_causal ? std::nullopt : MaskOf({.ahead = 0}, query, key);
  const auto [output, logs] =
      Attend({query, key, value, mask, dropout_p, is_causal && is_square, scale, true});
  const Tensor laid_out = WithStrides(output, PreservedStrides(query));
  const Tensor saved = Contiguous(logs);
  const TensorList extras = FlashExtras(query);
  return Value::List({laid_out, saved, Value(), Value(), query.size(2), key.size(2), extras[0],
                      extras[1], extras[2]});
}

// The sequence of each position of a packed batch, and how many follow it there.
TensorPair PlacesIn(const Tensor& offsets, SymInt total) {
  TM_CHECK(offsets.rank() == 1 && offsets.dtype() == kInt32,
           "cum_seq_q and cum_seq_k must be int32 vectors");
  const Tensor ends = clang::convert(clang::slice(offsets, 0, 1), kInt64);
  const Tensor positions = clang::Iota(total, offsets.device());
  const Tensor sequence = bucketize(positions, ends, false, true);
  return {sequence, clang::take(ends, 0, clang::minimum(sequence, ends.size(0) - 1)) - positions};
}

Tensor PackedMask(const Window& window, const Tensor& cum_seq_q, SymInt queries,
                  const Tensor& cum_seq_k, SymInt keys) {
  const auto [of_query, after_query] = PlacesIn(cum_seq_q, queries);
  const auto [of_key, after_key] = PlacesIn(cum_seq_k, keys);
  Tensor together = clang::eq(clang::unsqueeze(of_query, {1}), of_key);
  if (window.IsOpen()) return together;
  return together & window.Admits(clang::unsqueeze(after_query, {1}) - after_key);
}

TensorList FlashAttentionForward(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const MaybeTensor& cum_seq_q, const MaybeTensor& cum_seq_k,
                                 SymInt /*max_q*/, SymInt /*max_k*/, double dropout_p,
                                 bool is_causal, bool return_debug_mask, AttentionScale scale,
                                 std::optional<SymInt> window_size_left,
                                 std::optional<SymInt> window_size_right,
                                 const MaybeTensor& seqused_k, const MaybeTensor& alibi_slopes,
                                 const MaybeTensor& block_table,
                                 std::optional<int64_t> /*num_splits*/) {
  CheckNoDebugMask(return_debug_mask);
  TM_CHECK_AS(kUnsupported, !seqused_k && !alibi_slopes && !block_table,
              "seqused_k, alibi_slopes and block_table are not supported: use "
              "scaled_dot_product_attention with a mask");
  const bool is_packed = cum_seq_q.has_value();
  TM_CHECK(is_packed == cum_seq_k.has_value(), "cum_seq_q and cum_seq_k must be given together");
  const auto heads_first = [&](const Tensor& a) {
    return HeadsFirst(is_packed ? clang::unsqueeze(a, {0}) : a);
  };
  const Tensor q = heads_first(query);
  const Tensor k = heads_first(key);
  const Tensor v = heads_first(value);
  CheckFlashSizes(q, v);
  const Window window = {window_size_left.value_or(-1),
                         is_causal ? 0 : window_size_right.value_or(-1)};
  const MaybeTensor mask = is_packed
                               ? PackedMask(window, *cum_seq_q, q.size(2), *cum_seq_k, k.size(2))
                               : MaskOf(window, q, k);
  const auto [output, logs] = Attend({q, k, v, mask, dropout_p, false, scale, true});
  const auto as_given = [&](const Tensor& a) { return is_packed ? clang::squeeze(a, {0}) : a; };
  TensorList results = {
      WithStrides(as_given(clang::transpose(output, 1, 2)), PreservedStrides(query)),
      Contiguous(as_given(logs))};
  for (const Tensor& extra : FlashExtras(query)) results.push_back(extra);
  return results;
}

// The output as [batch, length, heads, features], the logarithms, the seed and the offset.
TensorList AttendEfficiently(const Attention& call, bool compute_log_sumexp) {
  const MaybeTensor& bias = call.mask;
  TM_CHECK(!bias || bias->dtype() == call.query.dtype(), "the bias must have the query's dtype, ",
           call.query.dtype(), ", not ", bias->dtype());
  CheckBatchOfHeads(call);
  const Tensor scores = Scores(call);
  const Tensor output = Contiguous(clang::transpose(Mix(call, Weights(call, scores)), 1, 2));
  const SymInt length = scores.size(2);
  const Tensor logs =
      compute_log_sumexp
          ? clang::pad(LogSumOfScores(scores), {0}, {Aligned(length, 32) - length}, -kMasked)
          : clang::Full(Joined(scores.shape().first(2), {0}), 0, scores);
  const auto [seed, offset] = SeedAndOffset(kCpu);
  return {output, logs, seed, offset};
}

TensorList EfficientAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                              const MaybeTensor& attn_bias, bool compute_log_sumexp,
                              double dropout_p, bool is_causal, AttentionScale scale) {
  TensorList results = AttendEfficiently(
      {query, key, value, attn_bias, dropout_p, is_causal, scale, false}, compute_log_sumexp);
  results[0] = clang::transpose(results[0], 1, 2);
  return results;
}

Value EfficientAttentionForward(const Tensor& query, const Tensor& key, const Tensor& value,
                                const MaybeTensor& bias, const MaybeTensor& cu_seqlens_q,
                                const MaybeTensor& cu_seqlens_k,
                                std::optional<SymInt> /*max_seqlen_q*/,
                                std::optional<SymInt> max_seqlen_k, double dropout_p,
                                int64_t custom_mask_type, bool compute_log_sumexp,
                                AttentionScale scale, const MaybeTensor& seqlen_k,
                                std::optional<int64_t> window_size) {
  TM_CHECK_AS(kUnsupported, !cu_seqlens_q && !cu_seqlens_k && !seqlen_k && !window_size,
              "packed sequences and windows are not supported by this kernel: use "
              "_flash_attention_forward");
  TM_CHECK(custom_mask_type >= 0 && custom_mask_type <= 2,
           "custom_mask_type must be 0 (none), 1 or 2 (causal from the first or the last key)");
  const Tensor q = HeadsFirst(query);
  const Tensor k = HeadsFirst(key);
  const Tensor v = HeadsFirst(value);
  const MaybeTensor masked = custom_mask_type == 2 ? CausalFromLastKey(q, k, bias) : bias;
  const TensorList results = AttendEfficiently(
      {q, k, v, masked, dropout_p, custom_mask_type == 1, scale, false}, compute_log_sumexp);
  return Value::List({results[0], results[1], results[2], results[3], q.size(2),
                      max_seqlen_k.value_or(k.size(2))});
}

Value CudnnAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                     const MaybeTensor& attn_bias, bool /*compute_log_sumexp*/, double dropout_p,
                     bool is_causal, bool return_debug_mask, AttentionScale scale) {
  CheckNoDebugMask(return_debug_mask);
  CheckCapability(80);
  const Attention call = {query, key, value, attn_bias, dropout_p, is_causal, scale, true};
  const auto [output, logs] = Attend(call);
  const Tensor laid_out = WithStrides(output, OutputStrides(call, kCudnn, output.shape()));
  const Tensor saved = Contiguous(clang::unsqueeze(logs, {3}));
  const auto [seed, offset] = SeedAndOffset(query.device());
  return Value::List(
      {laid_out, saved, Value(), Value(), query.size(2), key.size(2), seed, offset, Value()});
}

}  // namespace

Tensor CausalFromLastKey(const Tensor& query, const Tensor& key, const MaybeTensor& bias) {
  const Tensor visible = clang::le(KeysAhead(query.size(-2), key.size(-2), query.device()), 0);
  return clang::where(visible, bias ? *bias : clang::Full({}, 0, query), kMasked);
}

TM_TORCH_FAMILY(cuda_attention);

TM_OP(flash_attention, FlashAttention,
      "_scaled_dot_product_flash_attention(query, key, value, dropout_p=0.0, is_causal=False, "
      "return_debug_mask=False, *, scale=None)",
      kOwnLayout, kNotOnCpu);
TM_OP(efficient_attention, EfficientAttention,
      "_scaled_dot_product_efficient_attention(query, key, value, attn_bias, compute_log_sumexp, "
      "dropout_p=0.0, is_causal=False, *, scale=None)",
      kOwnLayout, kNotOnCpu);
TM_OP(cudnn_attention, CudnnAttention,
      "_scaled_dot_product_cudnn_attention(query, key, value, attn_bias, compute_log_sumexp, "
      "dropout_p=0.0, is_causal=False, return_debug_mask=False, *, scale=None)",
      kOwnLayout, kNotOnCpu);
TM_OP(flash_attention_forward, FlashAttentionForward,
      "aten::_flash_attention_forward(query, key, value, cum_seq_q, cum_seq_k, max_q, max_k, "
      "dropout_p, is_causal, return_debug_mask, *, scale=None, window_size_left=None, "
      "window_size_right=None, seqused_k=None, alibi_slopes=None, block_table=None, "
      "num_splits=None)",
      kOwnLayout, kNotOnCpu);
TM_OP(efficient_attention_forward, EfficientAttentionForward,
      "aten::_efficient_attention_forward(query, key, value, bias, cu_seqlens_q, cu_seqlens_k, "
      "max_seqlen_q, max_seqlen_k, dropout_p, custom_mask_type, compute_log_sumexp=False, *, "
      "scale=None, seqlen_k=None, window_size=None)",
      kOwnLayout, kNotOnCpu);

TM_RULE(CudaRules, {.adds = kHalves}, flash_attention, cudnn_attention, flash_attention_forward);
TM_RULE(CudaRules, {.adds = kHalves | kFloat32}, efficient_attention, efficient_attention_forward);
TM_RULE(AutocastRules, {.accelerator = Cast::kLower}, flash_attention);
TM_RULE(AutocastRules, {.accelerator = Cast::kNever}, this_family);

}  // namespace tensormeta::torch
