// ATen's backward ops, which gradient rules call so that a backend can claim them by name. Those of
// the Core ATen set are in tensormeta/torch_ops/backward.h. Where `output_mask` is false, the
// result is None.
#pragma once

#include <optional>
#include <string_view>

#include "clang_ops/internal/gradient.h"
#include "tensormeta/torch_ops/backward.h"

namespace tensormeta::torch {

// The cotangent, then the forward op's input or result, then its other parameters.
template <class... Rest>
using BackwardOp = Op<Tensor(const Tensor& grad_output, const Tensor& self, Rest...)>;
// The cotangent, then a shape in place of a tensor.
template <class... Rest>
using BackwardBySizeOp = Op<Tensor(const Tensor& grad_output, SymInts sizes, Rest...)>;

// Activations.
extern const BackwardOp<> silu_backward, mish_backward, hardsigmoid_backward, hardswish_backward,
    sigmoid_backward, tanh_backward, infinitely_differentiable_gelu_backward;
extern const BackwardOp<const Scalar&> threshold_backward, hardshrink_backward, softshrink_backward;
extern const BackwardOp<const Scalar&, const Scalar&> hardtanh_backward, softplus_backward;
extern const BackwardOp<const Scalar&, bool> leaky_relu_backward;
extern const BackwardOp<std::string_view> gelu_backward;
extern const BackwardOp<std::optional<double>> logit_backward;
extern const BackwardOp<int64_t> glu_backward;
extern const BackwardOp<const Tensor&> log_sigmoid_backward;
extern const BackwardOp<const Tensor&, const Scalar&, const Scalar&, bool, bool>
    rrelu_with_noise_backward;
extern const Op<Tensor(const Tensor& grad_output, const Scalar& alpha, const Scalar& scale,
                       const Scalar& input_scale, bool is_result, const Tensor& self_or_result)>
    elu_backward;
extern const Op<TensorPair(const Tensor& grad_output, const Tensor& self, const Tensor& weight)>
    prelu_kernel_backward;
// The result, and a buffer for log_sigmoid_backward.
extern const Op<TensorPair(const Tensor& self)> log_sigmoid_forward;

// Views and indexing.
extern const BackwardBySizeOp<int64_t, SymInt> select_backward;
extern const BackwardBySizeOp<int64_t, SymInt, SymInt, SymInt> slice_backward;
extern const BackwardBySizeOp<SymInt, int64_t, int64_t> diagonal_backward;
extern const BackwardBySizeOp<int64_t, SymInt, SymInt> unfold_backward;
extern const BackwardBySizeOp<> trace_backward;
extern const BackwardBySizeOp<int64_t, const Tensor&> index_select_backward;
extern const BackwardOp<int64_t, const Tensor&, bool> gather_backward;
extern const BackwardOp<const Tensor&, int64_t> cummaxmin_backward;
extern const Op<Tensor(const Tensor& grad, int64_t dim, const Tensor& indices, SymInts sizes,
                       bool keepdim)>
    value_selecting_reduction_backward;
extern const Op<Tensor(const Tensor& grad_output, const Tensor& mask, SymInts sizes)>
    masked_scatter_backward;
extern const BackwardOp<SymInts> reflection_pad1d_backward, reflection_pad2d_backward,
    reflection_pad3d_backward, replication_pad1d_backward, replication_pad2d_backward,
    replication_pad3d_backward;

// Losses. The target follows the input.
extern const BackwardOp<const Tensor&, int64_t> mse_loss_backward, soft_margin_loss_backward;
extern const BackwardOp<const Tensor&, int64_t, double> smooth_l1_loss_backward,
    huber_loss_backward;
extern const BackwardOp<const Tensor&, const MaybeTensor&, int64_t> binary_cross_entropy_backward;
extern const BackwardOp<const Tensor&, const MaybeTensor&, int64_t, SymInt, const Tensor&>
    nll_loss_backward, nll_loss2d_backward;
extern const BackwardOp<const Tensor&, const Scalar&, const Scalar&, const MaybeTensor&, int64_t>
    multi_margin_loss_backward;
extern const BackwardOp<const Tensor&, int64_t, const Tensor&> multilabel_margin_loss_backward;
// The lengths are lists of integers, or tensors.
template <class Lengths>
using CtcBackwardOp =
    BackwardOp<const Tensor&, Lengths, Lengths, const Tensor&, const Tensor&, int64_t, bool>;
extern const CtcBackwardOp<SymInts> ctc_loss_backward;
extern const CtcBackwardOp<const Tensor&> ctc_loss_backward_tensor;
extern const Op<TensorPair(const Tensor& log_probs, const Tensor& targets,
                           const Tensor& input_lengths, const Tensor& target_lengths, int64_t blank,
                           bool zero_infinity)>
    native_ctc_loss_tensor;

// Pooling.
extern const BackwardOp<> adaptive_avg_pool3d_backward;
extern const decltype(avg_pool2d_backward) avg_pool3d_backward;
extern const decltype(max_pool2d_with_indices_backward) max_pool3d_with_indices_backward;
extern const BackwardOp<const Tensor&> adaptive_max_pool2d_backward, adaptive_max_pool3d_backward;
extern const BackwardOp<SymInts, SymInts, const Tensor&> fractional_max_pool2d_backward,
    fractional_max_pool3d_backward;

// Resampling. The sizes are the output's and then the input's, and the bool is align_corners.
template <class... Rest>
using UpsampleBackwardOp = BackwardBySizeOp<SymInts, Rest...>;
using OptionalScale = const std::optional<Scalar>&;
extern const UpsampleBackwardOp<OptionalScale> upsample_nearest1d_backward,
    upsample_nearest_exact1d_backward;
extern const UpsampleBackwardOp<OptionalScale, OptionalScale> upsample_nearest2d_backward,
    upsample_nearest_exact2d_backward;
extern const UpsampleBackwardOp<OptionalScale, OptionalScale, OptionalScale>
    upsample_nearest3d_backward, upsample_nearest_exact3d_backward;
extern const UpsampleBackwardOp<bool, OptionalScale> upsample_linear1d_backward;
extern const UpsampleBackwardOp<bool, OptionalScale, OptionalScale> upsample_bilinear2d_backward,
    upsample_bicubic2d_backward, upsample_bilinear2d_aa_backward, upsample_bicubic2d_aa_backward,
    upsample_lanczos2d_aa_backward;
extern const UpsampleBackwardOp<bool, OptionalScale, OptionalScale, OptionalScale>
    upsample_trilinear3d_backward;
extern const Op<TensorPair(const Tensor& grad_output, const Tensor& input, const Tensor& grid,
                           int64_t interpolation_mode, int64_t padding_mode, bool align_corners,
                           Scalars output_mask)>
    grid_sampler_2d_backward, grid_sampler_3d_backward;

// Normalisation.
extern const Op<TensorTriple(const Tensor& grad_out, const Tensor& input, const MaybeTensor& weight,
                             const MaybeTensor& running_mean, const MaybeTensor& running_var,
                             const MaybeTensor& save_mean, const MaybeTensor& save_invstd,
                             bool train, double eps, Scalars output_mask)>
    native_batch_norm_backward;
extern const Op<TensorTriple(const Tensor& grad_out, const Tensor& input, const Tensor& weight,
                             const MaybeTensor& running_mean, const MaybeTensor& running_var,
                             const MaybeTensor& save_mean, const MaybeTensor& save_var, bool update,
                             double eps, Scalars output_mask, const Tensor& reserve)>
    batch_norm_backward;
extern const Op<TensorPair(const Tensor& grad_w, const Tensor& saved_v, const Tensor& saved_g,
                           const Tensor& saved_norms, int64_t dim)>
    weight_norm_interface_backward;

extern const Op<TensorTriple(const Tensor& grad_out, const Tensor& query, const Tensor& key,
                             const Tensor& value, const Tensor& out, const Tensor& logsumexp,
                             double dropout_p, bool is_causal, const MaybeTensor& attn_mask,
                             OptionalScale scale)>
    scaled_dot_product_flash_attention_for_cpu_backward;

// Embeddings. The indices follow the cotangent.
extern const BackwardOp<SymInt, SymInt, bool, bool> embedding_backward;
extern const BackwardOp<const Tensor&, const Tensor&, const Tensor&, const Tensor&, SymInt, bool,
                        int64_t, bool, const MaybeTensor&, SymInt>
    embedding_bag_backward;
extern const BackwardOp<const Tensor&, const Tensor&, const Tensor&, SymInt, bool, int64_t,
                        const MaybeTensor&, SymInt>
    embedding_bag_dense_backward;
extern const Op<Tensor(const Tensor& grad, const Tensor& weight, const Tensor& indices,
                       const Tensor& offsets, const Tensor& offset2bag, int64_t mode,
                       SymInt padding_idx)>
    embedding_bag_per_sample_weights_backward;

// Distances, segments and samples.
extern const BackwardOp<const Tensor&, double, const Tensor&> cdist_backward;
extern const BackwardOp<double, const Tensor&> pdist_backward;
extern const Op<Tensor(const Tensor& grad, const Tensor& output, const Tensor& data,
                       std::string_view reduce, const MaybeTensor& lengths,
                       const MaybeTensor& offsets, int64_t axis, std::optional<Scalar> initial)>
    segment_reduce_backward;
extern const Op<Tensor(const Tensor& self, const Tensor& output)> standard_gamma_grad;
extern const Op<Tensor(const Tensor& x, const Tensor& alpha, const Tensor& total)> dirichlet_grad;

// Raises unless `gradient` suits an op that took `input` and gave `output_shape`.
void CheckGradient(const Tensor& gradient, const Tensor& input, SymInts output_shape);
// The shape of a forward op's result, without recording that op.
template <class Forward, class... Args>
Shape OutputShape(const Forward& forward, const Args&... args) {
  const Scoped<Recorder*> unrecorded(context.recorder, nullptr);
  const Tensor result = forward(args...);
  return {result.shape().begin(), result.shape().end()};
}
// Which gradients are wanted, as 0 or 1.
Dims ReadMask(Scalars output_mask, size_t count);

// A value that was saved, with the derivative of `recomputed`, which equals it. A backward op needs
// this to be differentiated itself.
Tensor Tracking(const Tensor& saved, const Tensor& recomputed);
// max(a, least), with the derivative of `a` even where that is less.
Tensor RaisedInValue(const Tensor& a, double least);

// For an input that was normalised over `dims`, given the gradient of the normalised values.
Tensor NormInputGradient(const Tensor& gradient, const Tensor& normalised, const Tensor& rstd,
                         Ints dims);
// The gradient of a p-norm. `grad` and `norm` keep the dimensions that were reduced. For an
// infinite order, each of the equal extremes gets all of it.
Tensor VectorNormGradient(const Tensor& grad, const Tensor& a, const Tensor& norm, double p);
// Equal elements share the gradient of a result that is one of them, as NaN do.
Tensor SharedAmongEqual(const Backward& out, const Tensor& self);

}  // namespace tensormeta::torch
