#include "attention_gradients.h"
#include "backward_ops.h"
#include "pointwise.h"
#include "regroup.h"
#include "tensormeta/clang_ops/softmax.h"
#include "tensormeta/torch_ops/attention.h"

namespace tensormeta::torch {
namespace {

// [batch, key heads, query heads for each, ...], so that shared heads broadcast.
Tensor ByKeyHead(const Tensor& a, SymInt key_heads) {
  const Shape heads = {a.size(0), key_heads, FloorDiv(a.size(1), key_heads)};
  return Regrouped(clang::Widen(a), Joined(heads, a.shape().subspan(2)));
}

Tensor Weights(const SavedAttention& saved, Tensor scores) {
  if (saved.is_causal) {
    const SymInts square = scores.shape().last(2);
    const Tensor rows = clang::positions(square, 0, scores.device());
    scores = clang::where(clang::ge(rows, clang::positions(square, 1, scores.device())), scores,
                          -kInfinity);
  }
  if (saved.bias) scores = scores + *saved.bias;
  // The saved totals have no derivative.
  if (IsDifferentiated(scores)) return clang::safe_softmax(scores, -1);
  return clang::exp(scores - clang::unsqueeze(saved.logsumexp, {-1}));
}

TensorTriple FlashBackward(const Tensor& grad_out, const Tensor& query, const Tensor& key,
                           const Tensor& value, const Tensor& out, const Tensor& logsumexp,
                           double /*dropout_p*/, bool is_causal, const MaybeTensor& attn_mask,
                           OptionalScale scale) {
  TM_CHECK(query.rank() == 4 && key.rank() == 4,
           "query, key and value must each be [batch, heads, length, features]");
  CheckSameShape(key, value, "key and value");
  TM_CHECK(Require(key.size(0) == query.size(0) & key.size(3) == query.size(3) & key.size(1) > 0) &&
               Require(Mod(query.size(1), key.size(1)) == 0),
           "key ", key.shape(), " does not suit query ", query.shape());
  for (const Tensor* other : {&key, &value}) CheckSameDType(query, *other, "query, key and value");
  for (const Tensor* result : {&grad_out, &out}) CheckGradient(*result, query, query.shape());
  TM_CHECK(Equal(logsumexp.shape(), query.shape().first(3)),
           "logsumexp must have an element for each query, not shape ", logsumexp.shape());
  TM_CHECK(logsumexp.dtype() == ComputeType(query.dtype()), "logsumexp must be ",
           ComputeType(query.dtype()), ", not ", logsumexp.dtype());
  const AttentionGradients of(grad_out,
                              {query, key, value, out, logsumexp, attn_mask, is_causal, scale});
  const auto finished = [&](const Tensor& a) {
    return WithDimOrder(clang::convert(a, query.dtype()), {0, 2, 1, 3});
  };
  return {finished(of.query), finished(of.key), finished(of.value)};
}

Gradients FlashGradient(const Backward& out, const Tensor& query, const Tensor& key,
                        const Tensor& value, double dropout_p, bool is_causal,
                        const MaybeTensor& attn_mask, OptionalScale scale) {
  return out.Each(scaled_dot_product_flash_attention_for_cpu_backward(
      out.grad, query, key, value, out.value, out.values[1], dropout_p, is_causal, attn_mask,
      scale));
}

}  // namespace

AttentionGradients::AttentionGradients(const Tensor& grad_out, const SavedAttention& saved) {
  const SymInt heads = saved.key.size(1);
  const Scalar scale =
      saved.scale ? *saved.scale : Scalar(1.0) / SquareRoot(Max(saved.query.size(-1), 1));
  const Tensor q = ByKeyHead(saved.query, heads);
  const Tensor k = ByKeyHead(saved.key, heads);
  const Tensor v = ByKeyHead(saved.value, heads);
  const Tensor g = ByKeyHead(grad_out, heads);
  const Tensor products = clang::matmul(q, clang::transpose(k)) * scale;
  const Shape by_query_head = WithSize(saved.query.shape(), 3, saved.key.size(2));
  const Tensor weights = ByKeyHead(Weights(saved, Regrouped(products, by_query_head)), heads);
  const Tensor expected = clang::sum(g * ByKeyHead(saved.out, heads), {-1}, true);
  const Tensor of_scores = weights * (clang::matmul(g, clang::transpose(v)) - expected);
  query = Regrouped(clang::matmul(of_scores, k) * scale, saved.query.shape());
  key = clang::sum(clang::matmul(clang::transpose(of_scores), q), {2}) * scale;
  value = clang::sum(clang::matmul(clang::transpose(weights), g), {2});
  scores = Regrouped(of_scores, by_query_head);
}

TM_TORCH_FAMILY(attention_backward);

TM_OP(
    scaled_dot_product_flash_attention_for_cpu_backward, FlashBackward,
    "aten::_scaled_dot_product_flash_attention_for_cpu_backward(grad_out, query, key, value, out, "
    "logsumexp, dropout_p, is_causal, *, attn_mask=None, scale=None) -> (grad_query, grad_key, "
    "grad_value)",
    kOwnLayout, kFloats);

TM_GRADIENT(scaled_dot_product_flash_attention_for_cpu, FlashGradient);

}  // namespace tensormeta::torch
