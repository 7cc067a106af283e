#include "tensormeta/torch_ops/attention.h"

#include <algorithm>
#include <limits>

#include "autocast_tables.h"
#include "family.h"
#include "nested/rules.h"
#include "regroup.h"
#include "tensormeta/clang_ops/softmax.h"
#include "tensormeta/torch_ops/dropout.h"

namespace tensormeta::torch {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

struct Attention {
  const Tensor& query;
  const Tensor& key;
  const Tensor& value;
  const MaybeTensor& mask;
  double dropout_p;
  bool is_causal;
  const std::optional<Scalar>& scale;
  bool grouped;
};

void CheckOperands(const Attention& call) {
  TM_CHECK(call.query.rank() >= 2 && call.key.rank() >= 2 && call.value.rank() >= 2,
           "query, key and value must each be [..., length, features]");
  for (const Tensor* other : {&call.key, &call.value}) {
    CheckSameDType(call.query, *other, "query, key and value");
    CheckSameDevice(call.query, *other, "query, key and value");
  }
  if (!call.mask) return;
  const DType dtype = call.mask->dtype();
  TM_CHECK(dtype == kBool || dtype == kFloat32 || dtype == call.query.dtype(),
           "attn_mask must be bool, float32 or of the query's dtype, not ", dtype);
}

// Repeats each head of `a` for the query's heads that share it.
Tensor SharedHeads(const Attention& call, const Tensor& a) {
  if (!call.grouped) return a;
  const SymInt heads = call.query.size(-3);
  const SymInt own = a.size(-3);
  if (own.Is(1) || Provable(own == heads)) return a;
  TM_CHECK(Require(own > 0) && Require(Mod(heads, own) == 0), "the heads of key and value (", own,
           ") must divide those of query (", heads, ")");
  const Shape repeated = WithInserted(a.shape(), a.rank() - 2, FloorDiv(heads, own));
  return Regrouped(clang::expand(clang::unsqueeze(a, {-3}), repeated),
                   WithSize(a.shape(), a.rank() - 3, heads));
}

// The scaled and masked products of queries and keys, in the dtype of the computation.
Tensor Scores(const Attention& call) {
  const Tensor& query = call.query;
  TM_CHECK(IsInexact(query.dtype()), "query must be floating, not ", query.dtype());
  CheckDType(query.dtype(), kFloats, "query");
  TM_CHECK(query.size(-1) == call.key.size(-1), "query and key must have the same last size, not ",
           query.size(-1), " and ", call.key.size(-1));
  TM_CHECK(call.key.size(-2) == call.value.size(-2),
           "key and value must have the same length, not ", call.key.size(-2), " and ",
           call.value.size(-2));
  const Scalar scale = call.scale ? *call.scale : Scalar(1.0) / SquareRoot(Max(query.size(-1), 1));
  const Tensor keys = clang::transpose(SharedHeads(call, clang::Widen(call.key)));
  Tensor scores = clang::matmul(clang::Widen(query), keys) * scale;
  if (call.is_causal) {
    const SymInts square = scores.shape().last(2);
    const Tensor rows = clang::positions(square, 0, query.device());
    const Tensor visible = clang::ge(rows, clang::positions(square, 1, query.device()));
    scores = clang::where(visible, scores, kMasked);
  }
  if (!call.mask) return scores;
  TM_CHECK(BroadcastsTo(call.mask->shape(), scores.shape()), "attn_mask ", call.mask->shape(),
           " must broadcast to the shape of the scores, ", scores.shape());
  return call.mask->dtype() == kBool ? clang::where(*call.mask, scores, kMasked)
                                     : scores + *call.mask;
}

// A query that may attend to nothing gets zeros, where a softmax gives NaN.
Tensor Weights(const Attention& call, const Tensor& scores) {
  const Tensor weights = call.mask ? clang::safe_softmax(scores, -1) : clang::softmax(scores, -1);
  return call.dropout_p > 0 ? dropout(weights, call.dropout_p, true) : weights;
}

Tensor Mix(const Attention& call, const Tensor& weights) {
  return clang::convert(clang::matmul(weights, SharedHeads(call, clang::Widen(call.value))),
                        call.query.dtype());
}

// Whether eager runs a valid call with its fused CPU kernel, whose result is laid out as the query.
bool IsFused(const Attention& call) {
  const Tensor& query = call.query;
  if (query.rank() != 4 || call.dropout_p != 0 || !query.stride(-1).Is(1)) return false;
  for (const Tensor* other : {&call.key, &call.value}) {
    if (other->rank() != 4 || !other->stride(-1).Is(1) ||
        !Provable(other->size(0) == query.size(0) & other->size(3) == query.size(3))) {
      return false;
    }
  }
  const SymInt heads = call.key.size(1);
  if (!Provable(heads == call.value.size(1) & (call.grouped | heads == query.size(1))))
    return false;
  if (!call.mask) return true;
  if (call.mask->requires_grad()) return false;
  TM_CHECK_INDEX(call.mask->rank() >= 2, "attn_mask must be [..., query length, key length]");
  return call.mask->rank() != 3;
}

void CheckOneMask(const Attention& call) {
  TM_CHECK(!(call.is_causal && call.mask),
           "is_causal=True cannot be combined with attn_mask here: merge them into one mask");
}

bool IsEmpty(const Tensor& a) {
  return std::ranges::any_of(a.shape(), [](SymInt size) { return size.Is(0); });
}

Tensor ScaledDotProductAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const MaybeTensor& attn_mask, double dropout_p, bool is_causal,
                                 const std::optional<Scalar>& scale, bool enable_gqa) {
  const Attention call = {query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa};
  CheckOperands(call);
  if (IsEmpty(query) || IsEmpty(key) || IsEmpty(value)) {
    return clang::Full(WithSize(query.shape(), query.rank() - 1, value.size(-1)), 0, query);
  }
  Tensor output = Mix(call, Weights(call, Scores(call)));
  if (IsFused(call)) return WithStrides(output, PreservedStrides(query));
  CheckOneMask(call);
  return output;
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
  TM_CHECK(query.rank() == 4 && key.rank() == 4 && value.rank() == 4,
           "query, key and value must each be [batch, heads, length, features]");
  CheckOperands(call);
  TM_CHECK(dropout_p == 0, "this kernel has no dropout: use scaled_dot_product_attention");
  TM_CHECK(query.size(3) == value.size(3), "query and value must have the same last size, not ",
           query.size(3), " and ", value.size(3));
  TM_CHECK(query.size(0) == key.size(0) & query.size(0) == value.size(0),
           "query, key and value must have the same batch size");
  TM_CHECK(!attn_mask || (attn_mask->dtype() != kBool && attn_mask->rank() % 2 == 0),
           "attn_mask must be floating, with 2 or 4 dimensions");
  const Tensor scores = Scores(call);
  const Tensor output = WithStrides(Mix(call, Weights(call, scores)), PreservedStrides(query));
  const Scoped no_grad(context.grad_enabled, false);
  const Tensor totals = clang::logsumexp(scores, {-1}, false);
  return {output, WithDimOrder(clang::where(clang::eq(totals, kMasked), 0, totals), {0, 2, 1})};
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

constexpr std::string_view kGpuKernel =
    "it is one GPU's kernel: use torch.nn.functional.scaled_dot_product_attention";
TM_REFUSE("aten._scaled_dot_product_flash_attention", kGpuKernel);
TM_REFUSE("aten._scaled_dot_product_efficient_attention", kGpuKernel);
TM_REFUSE("aten._scaled_dot_product_cudnn_attention", kGpuKernel);
TM_REFUSE("aten._flash_attention_forward", kGpuKernel);
TM_REFUSE("aten._efficient_attention_forward", kGpuKernel);

TM_RULE(AutocastRules, Everywhere(Cast::kLower), scaled_dot_product_attention);
TM_RULE(NestedRules, nested::Attention, scaled_dot_product_attention);

}  // namespace tensormeta::torch
