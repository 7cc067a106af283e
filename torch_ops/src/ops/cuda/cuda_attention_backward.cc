// The backward passes of CUDA's attention kernels.
#include <tuple>
#include <vector>

#include "attending.h"
#include "attention_gradients.h"
#include "autocast_tables.h"
#include "backward_ops.h"
#include "cuda_attention.h"
#include "cuda_rules.h"

namespace tensormeta::torch {
namespace {

// `saved.logsumexp` is as the kernel left it, which may have padded it or added a dimension.
AttentionGradients Differentiate(const Tensor& grad_out, SavedAttention saved, double dropout_p) {
  TM_CHECK_AS(kUnsupported, dropout_p == 0,
              "dropout is not supported here, since only the kernel can draw its mask again: "
              "differentiate the forward op instead");
  const Tensor& query = saved.query;
  CheckBatchOfHeads({query, saved.key, saved.value, saved.bias, 0, false, saved.scale, true});
  TM_CHECK(Equal(saved.key.shape().first(3), saved.value.shape().first(3)) &
               saved.key.size(3) == query.size(3) &
               Mod(query.size(1), Max(saved.key.size(1), 1)) == 0,
           "key ", saved.key.shape(), " does not suit query and value");
  const Shape shape = WithSize(query.shape(), 3, saved.value.size(3));
  CheckGradient(grad_out, query, shape);
  CheckGradient(saved.out, query, shape);
  const Tensor logs =
      saved.logsumexp.rank() == 4 ? clang::flatten(saved.logsumexp, 2) : saved.logsumexp;
  TM_CHECK(logs.rank() == 3 && Require(logs.size(2) >= query.size(2)),
           "logsumexp must have an element for each query, not shape ", logs.shape());
  saved.logsumexp = clang::narrow(logs, 2, 0, query.size(2));
  return {grad_out, saved};
}

TensorTriple LikeOperands(const AttentionGradients& of, const SavedAttention& saved) {
  const auto like = [](const Tensor& gradient, const Tensor& a) {
    return WithStrides(clang::convert(gradient, a.dtype()), PreservedStrides(a));
  };
  return {like(of.query, saved.query), like(of.key, saved.key), like(of.value, saved.value)};
}

TensorTriple FlashBackward(const Tensor& grad_out, const Tensor& query, const Tensor& key,
                           const Tensor& value, const Tensor& out, const Tensor& logsumexp,
                           const MaybeTensor& /*cum_seq_q*/, const MaybeTensor& /*cum_seq_k*/,
                           SymInt /*max_q*/, SymInt /*max_k*/, double dropout_p, bool is_causal,
                           const Tensor& /*philox_seed*/, const Tensor& /*philox_offset*/,
                           AttentionScale scale) {
  SavedAttention saved = {query, key, value, out, logsumexp, std::nullopt, is_causal, scale};
  if (is_causal && !Provable(query.size(-2) == key.size(-2))) {
    saved.is_causal = false;
    saved.bias = CausalFromLastKey(query, key, std::nullopt);
  }
  return LikeOperands(Differentiate(grad_out, saved, dropout_p), saved);
}

TensorTriple CudnnBackward(const Tensor& grad_out, const Tensor& query, const Tensor& key,
                           const Tensor& value, const Tensor& out, const Tensor& logsumexp,
                           const Tensor& /*philox_seed*/, const Tensor& /*philox_offset*/,
                           const MaybeTensor& attn_bias, const MaybeTensor& /*cum_seq_q*/,
                           const MaybeTensor& /*cum_seq_k*/, SymInt /*max_q*/, SymInt /*max_k*/,
                           double dropout_p, bool is_causal, AttentionScale scale) {
  const SavedAttention saved = {query, key, value, out, logsumexp, attn_bias, is_causal, scale};
  return LikeOperands(Differentiate(grad_out, saved, dropout_p), saved);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> EfficientBackward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const MaybeTensor& attn_bias, const Tensor& out, const Tensor& logsumexp,
    const Tensor& /*philox_seed*/, const Tensor& /*philox_offset*/, double dropout_p,
    Scalars grad_input_mask, bool is_causal, AttentionScale scale) {
  const bool with_bias = ReadMask(grad_input_mask, 4)[3] != 0 && attn_bias;
  const AttentionGradients of = Differentiate(
      grad_out, {query, key, value, out, logsumexp, attn_bias, is_causal, scale}, dropout_p);
  const auto finished = [&](const Tensor& a) {
    return WithDimOrder(clang::convert(a, query.dtype()), {0, 2, 1, 3});
  };
  const auto of_bias = [&] {
    const SymInts shape = attn_bias->shape();
    const Shape padded = WithSize(shape, attn_bias->rank() - 1, Aligned(attn_bias->size(-1), 16));
    return WithStrides(AsGradientOf(of.scores, *attn_bias), ContiguousStrides(padded));
  };
  return {finished(of.query), finished(of.key), finished(of.value),
          with_bias ? of_bias() : Tensor()};
}

}  // namespace

TM_TORCH_FAMILY(cuda_attention_backward);

TM_CUDA_OP(flash_backward, FlashBackward,
           "aten::_scaled_dot_product_flash_attention_backward(grad_out, query, key, value, out, "
           "logsumexp, cum_seq_q, cum_seq_k, max_q, max_k, dropout_p, is_causal, philox_seed, "
           "philox_offset, *, scale=None)",
           kOwnLayout);
TM_CUDA_OP(cudnn_backward, CudnnBackward,
           "aten::_scaled_dot_product_cudnn_attention_backward(grad_out, query, key, value, out, "
           "logsumexp, philox_seed, philox_offset, attn_bias, cum_seq_q, cum_seq_k, max_q, max_k, "
           "dropout_p, is_causal, *, scale=None)",
           kOwnLayout);
TM_CUDA_OP(efficient_backward, EfficientBackward,
           "aten::_scaled_dot_product_efficient_attention_backward(grad_out_, query, key, value, "
           "attn_bias, out, logsumexp, philox_seed, philox_offset, dropout_p, grad_input_mask, "
           "is_causal=False, *, scale=None)",
           kOwnLayout);

TM_RULE(CudaRules, {.adds = kHalves}, flash_backward, cudnn_backward);
TM_RULE(CudaRules, {.adds = kHalves | kFloat32}, efficient_backward);
TM_RULE(AutocastRules, {.accelerator = Cast::kNever}, this_family);

// With dropout, the decomposition is differentiated, which saves the mask and the weights.
TM_GRADIENT_IF(
    flash_attention,
    [](const Tensor& /*query*/, const Tensor& /*key*/, const Tensor& /*value*/, double dropout_p,
       bool /*is_causal*/, bool /*return_debug_mask*/,
       AttentionScale /*scale*/) { return dropout_p == 0; },
    [](const Backward& out, const Tensor& query, const Tensor& key, const Tensor& value,
       double /*dropout_p*/, bool is_causal, bool /*return_debug_mask*/, AttentionScale scale) {
      return out.Each(flash_backward(out.grad, query, key, value, out.value, out.values[1],
                                     std::nullopt, std::nullopt, query.size(2), key.size(2), 0,
                                     is_causal, out.values[6], out.values[7], scale));
    });
TM_GRADIENT_IF(
    cudnn_attention,
    [](const Tensor& /*query*/, const Tensor& /*key*/, const Tensor& /*value*/,
       const MaybeTensor& /*bias*/, bool has_logs, double dropout_p, bool /*is_causal*/,
       bool /*return_debug_mask*/, AttentionScale /*scale*/) { return has_logs && dropout_p == 0; },
    [](const Backward& out, const Tensor& query, const Tensor& key, const Tensor& value,
       const MaybeTensor& bias, bool /*has_logs*/, double /*dropout_p*/, bool is_causal,
       bool /*return_debug_mask*/, AttentionScale scale) {
      return out.Each(cudnn_backward(out.grad, query, key, value, out.value, out.values[1],
                                     out.values[6], out.values[7], bias, std::nullopt, std::nullopt,
                                     query.size(2), key.size(2), 0, is_causal, scale));
    });
TM_GRADIENT_IF(
    efficient_attention,
    [](const Tensor& /*query*/, const Tensor& /*key*/, const Tensor& /*value*/,
       const MaybeTensor& /*bias*/, bool has_logs, double dropout_p, bool /*is_causal*/,
       AttentionScale /*scale*/) { return has_logs && dropout_p == 0; },
    [](const Backward& out, const Tensor& query, const Tensor& key, const Tensor& value,
       const MaybeTensor& bias, bool /*has_logs*/, double /*dropout_p*/, bool is_causal,
       AttentionScale scale) {
      const std::vector<Scalar> mask = {true, true, true, out.Needs(3)};
      return out.Each(efficient_backward(out.grad, query, key, value, bias, out.value,
                                         out.values[1], out.values[2], out.values[3], 0, mask,
                                         is_causal, scale));
    });

}  // namespace tensormeta::torch
