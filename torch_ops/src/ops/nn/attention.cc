#include "tensormeta/torch_ops/attention.h"

#include <algorithm>

#include "attending.h"
#include "autocast_tables.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_attention.h"
#include "cuda_rules.h"
#include "meta/internal/settings.h"
#include "nested/rules.h"

namespace tensormeta::torch {
namespace {

void CheckOneMask(const Attention& call) {
  TM_CHECK(!(call.is_causal && call.mask),
           "is_causal=True cannot be combined with attn_mask here: merge them into one mask");
}

bool IsEmpty(const Tensor& a) {
  return std::ranges::any_of(a.shape(), [](SymInt size) { return size.Is(0); });
}

// The kernels take a mask that is added to the scores.
MaybeTensor BiasOf(const Attention& call) {
  if (!call.mask || call.mask->dtype() != kBool) return call.mask;
  return clang::where(*call.mask, clang::Full({}, 0, call.query), kMasked);
}

// With features in eights, and the scale of those that there were.
Tensor FlashOnCuda(const Attention& call) {
  const SymInt features = call.query.size(3);
  const SymInt extra = Aligned(features) - features;
  const auto padded = [&](const Tensor& a) {
    return extra.Is(0) ? a : clang::pad(a, {0}, {extra});
  };
  const Tensor query = padded(call.query);
  const Tensor key = padded(call.key);
  const Value results = flash_attention(query, key, padded(call.value), call.dropout_p,
                                        call.is_causal, false, ScaleOf(call));
  return clang::narrow(results.Items()[0].tensor(), 3, 0, features);
}

// Its mask is 4-d, in rows that start at multiples of 8.
Tensor EfficientOnCuda(const Attention& call, bool trains) {
  MaybeTensor bias = BiasOf(call);
  if (bias) {
    const Shape scores = WithSize(call.query.shape(), 3, call.key.size(2));
    CheckMaskFits(*bias, scores);
    const Shape rows =
        bias->rank() == 0 ? Shape{scores[3]} : WithSize(bias->shape(), bias->rank() - 1, scores[3]);
    const Shape strides = ContiguousStrides(WithSize(rows, rows.size() - 1, Aligned(scores[3])));
    bias = clang::expand(WithStrides(clang::expand(*bias, rows), strides), scores);
  }
  return efficient_attention(call.query, call.key, call.value, bias, trains, call.dropout_p,
                             call.is_causal, call.scale)[0];
}

Tensor CallKernel(const Attention& call, AttentionBackend backend, bool trains) {
  const auto& [query, key, value, mask, dropout_p, is_causal, scale, grouped] = call;
  if (backend == AttentionBackend::kMath) {
    return std::get<0>(scaled_dot_product_attention_math(query, key, value, BiasOf(call), dropout_p,
                                                         is_causal, std::nullopt, scale, grouped));
  }
  if (!IsOnCuda(query)) {
    return std::get<0>(scaled_dot_product_flash_attention_for_cpu(query, key, value, 0, is_causal,
                                                                  BiasOf(call), scale));
  }
  if (backend == AttentionBackend::kFlash) return FlashOnCuda(call);
  if (backend == AttentionBackend::kEfficient) return EfficientOnCuda(call, trains);
  const Value results =
      cudnn_attention(query, key, value, BiasOf(call), trains, dropout_p, is_causal, false, scale);
  return results.Items()[0].tensor();
}

Tensor ScaledDotProductAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const MaybeTensor& attn_mask, double dropout_p, bool is_causal,
                                 const std::optional<Scalar>& scale, bool enable_gqa) {
  const Attention call = {query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa};
  CheckOperands(call);
  // Without features, all the keys score alike.
  const bool is_uniform = query.size(-1).Is(0) && key.size(-1).Is(0) && !query.size(-2).Is(0);
  if (IsEmpty(value) || (!is_uniform && (IsEmpty(query) || IsEmpty(key)))) {
    return clang::Full(WithSize(query.shape(), query.rank() - 1, value.size(-1)), 0, query);
  }
  const AttentionBackend backend = ChooseBackend(call, context.attention, context.capability);
  const bool is_fused = backend != AttentionBackend::kMath;
  const bool trains = IsDifferentiated(query, key, value);
  constexpr Context kUsual;
  const bool is_usual =
      (context.attention == kUsual.attention && context.capability == kUsual.capability) ||
      backend == ChooseBackend(call, kUsual.attention, kUsual.capability);
  if (!is_usual) NoteSettingRead();
  // A fused kernel's gradient saves no weights. Otherwise its other results would only be waste.
  if (!is_usual || (is_fused && trains)) return CallKernel(call, backend, trains);
  const Tensor output = Mix(call, Weights(call, Scores(call)));
  if (!is_fused) CheckOneMask(call);
  return is_fused ? WithStrides(output, OutputStrides(call, backend, output.shape())) : output;
}

TensorPair MathAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const MaybeTensor& attn_mask, double dropout_p, bool is_causal,
                         const MaybeTensor& dropout_mask, const std::optional<Scalar>& scale,
                         bool enable_gqa) {
  // This form adds a bool mask, as it does any other.
  MaybeTensor bias = attn_mask;
  if (bias && bias->dtype() == kBool) bias = clang::convert(*bias, kFloat32);
  const Attention call = {query,     key,   value,     bias, dropout_mask ? 0 : dropout_p,
                          is_causal, scale, enable_gqa};
  CheckOperands(call);
  CheckOneMask(call);
  Tensor weights = Weights(call, Scores(call));
  if (!dropout_mask || dropout_p <= 0)
    return {Mix(call, weights), clang::convert(weights, query.dtype())};
  weights = clang::where(clang::convert(*dropout_mask, kBool), weights, 0);
  return {Mix(call, weights / (1 - dropout_p)), clang::convert(weights, query.dtype())};
}

TensorPair FlashAttentionForCpu(const Tensor& query, const Tensor& key, const Tensor& value,
                                double dropout_p, bool is_causal, const MaybeTensor& attn_mask,
                                const std::optional<Scalar>& scale) {
  const Attention call = {query, key, value, attn_mask, 0, is_causal, scale, true};
  CheckBatchOfHeads(call);
  TM_CHECK(dropout_p == 0, "this kernel has no dropout: use scaled_dot_product_attention");
  TM_CHECK(query.size(3) == value.size(3), "query and value must have the same last size, not ",
           query.size(3), " and ", value.size(3));
  TM_CHECK(!attn_mask || (attn_mask->dtype() != kBool && attn_mask->rank() % 2 == 0),
           "attn_mask must be floating, with 2 or 4 dimensions");
  const Tensor scores = Scores(call);
  const Tensor output = WithStrides(Mix(call, Weights(call, scores)), PreservedStrides(query));
  return {output, WithDimOrder(LogSumOfScores(scores), {0, 2, 1})};
}

}  // namespace

TM_TORCH_FAMILY(attention);

TM_OP(scaled_dot_product_attention, ScaledDotProductAttention,
      "nn::scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0.0, "
      "is_causal=False, *, scale=None, enable_gqa=False)",
      kOwnLayout);
TM_OP(scaled_dot_product_attention_math, MathAttention,
      "_scaled_dot_product_attention_math(query, key, value, attn_mask=None, dropout_p=0.0, "
      "is_causal=False, dropout_mask=None, *, scale=None, enable_gqa=False)");
TM_OP(scaled_dot_product_flash_attention_for_cpu, FlashAttentionForCpu,
      "_scaled_dot_product_flash_attention_for_cpu(query, key, value, dropout_p=0.0, "
      "is_causal=False, *, attn_mask=None, scale=None) -> (output, logsumexp)",
      kOwnLayout);

TM_RULE(AutocastRules, Everywhere(Cast::kLower), scaled_dot_product_attention);
TM_RULE(NestedRules, nested::Attention, scaled_dot_product_attention);
TM_RULE(CudaRules, {.lacks = kAllDTypes}, scaled_dot_product_flash_attention_for_cpu);

}  // namespace tensormeta::torch
