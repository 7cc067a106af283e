// The backward ops of the normalisations.
#include "backward_ops.h"
#include "cuda_rules.h"
#include "family.h"
#include "moments.h"
#include "regroup.h"
#include "spatial.h"
#include "tensormeta/torch_ops/normalization.h"

namespace tensormeta::torch {
namespace {

Tensor Statistic(const Tensor& a, const Tensor& input, SymInts shape, std::string_view name) {
  CheckSameDevice(a, input, "the tensors");
  TM_CHECK(a.numel() == Product(shape), name, " must have ", Product(shape), " elements, not ",
           a.numel());
  TM_CHECK(a.dtype() == input.dtype() || a.dtype() == ComputeType(input.dtype()), name,
           " must have the input's dtype, not ", a.dtype());
  return clang::Widen(Regrouped(a, shape));
}

// An input, normalised over `dims` by its own statistics, which the forward pass saved.
struct Standardized {
  Standardized(const Tensor& x, Tensor mean, Tensor saved_rstd, Ints dims)
      : rstd(std::move(saved_rstd)) {
    if (IsDifferentiated(x)) {
      const Moments moments(x, dims);
      mean = Tracking(mean, moments.mean);
      rstd = clang::rsqrt(Tracking(clang::pow(rstd, -2), moments.variance));
    }
    values = (x - mean) * rstd;
  }

  Tensor rstd;
  Tensor values;
};

Tensor Finished(const Tensor& a, SymInts shape, DType dtype,
                MemoryFormat format = MemoryFormat::kContiguous) {
  return WithFormat(Regrouped(clang::convert(a, dtype), shape), format);
}

// How many dimensions come before the normalised ones.
int64_t LeadingRank(const Tensor& input, SymInts normalized_shape) {
  const int64_t outer = input.rank() - std::ssize(normalized_shape);
  TM_CHECK(!normalized_shape.empty() && outer >= 0 &&
               Require(Equal(input.shape().subspan(outer), normalized_shape)),
           "the input's shape must end with normalized_shape");
  return outer;
}

TensorTriple LayerNormBackward(const Tensor& grad_out, const Tensor& input,
                               SymInts normalized_shape, const Tensor& mean, const Tensor& rstd,
                               const MaybeTensor& weight, const MaybeTensor& bias,
                               Scalars output_mask) {
  const Dims wanted = ReadMask(output_mask, 3);
  const int64_t outer = LeadingRank(input, normalized_shape);
  TM_CHECK((weight || wanted[1] == 0) && (bias || wanted[2] == 0),
           "output_mask asks for the gradient of a weight or bias that is None");
  CheckGradient(grad_out, input, input.shape());
  const Dims rows = DimRange(0, outer);
  const Dims dims = DimRange(outer, input.rank());
  const Shape kept = Joined(input.shape().first(outer), Shape(dims.size(), 1));
  const Tensor saved_rstd = Statistic(rstd, input, kept, "rstd");
  const Tensor saved_mean = Statistic(mean, input, kept, "mean");
  const Standardized x(clang::Widen(input), saved_mean, saved_rstd, dims);
  const Tensor gradient = clang::Widen(grad_out);

  TensorTriple results;
  auto& [of_input, of_weight, of_bias] = results;
  if (wanted[0] != 0) {
    const Tensor scaled =
        weight ? gradient * Statistic(*weight, input, normalized_shape, "weight") : gradient;
    of_input =
        Finished(NormInputGradient(scaled, x.values, x.rstd, dims), input.shape(), input.dtype());
  }
  if (wanted[1] != 0) {
    of_weight = Finished(clang::sum(gradient * x.values, rows), normalized_shape, weight->dtype());
  }
  if (wanted[2] != 0)
    of_bias = Finished(clang::sum(gradient, rows), normalized_shape, bias->dtype());
  return results;
}

TensorTriple GroupNormBackward(const Tensor& grad_out, const Tensor& input, const Tensor& mean,
                               const Tensor& rstd, const MaybeTensor& weight, SymInt batch,
                               SymInt channels, SymInt area, SymInt groups, Scalars output_mask) {
  const Dims wanted = ReadMask(output_mask, 3);
  CheckShape({batch, channels, area});
  TM_CHECK(Require(groups > 0) && Require(Mod(channels, groups) == 0), "group (", groups,
           ") must be a positive divisor of C (", channels, ")");
  TM_CHECK(input.numel() == batch * channels * area, "the input must have N * C * HxW elements");
  TM_CHECK(weight || wanted[1] + wanted[2] == 0,
           "output_mask asks for the gradient of a weight or bias, and weight is None");
  CheckGradient(grad_out, input, input.shape());
  const Shape grouped = {batch, groups, FloorDiv(channels, groups), area};
  const Tensor saved_rstd = Statistic(rstd, input, {batch, groups, 1, 1}, "rstd");
  const Tensor saved_mean = Statistic(mean, input, saved_rstd.shape(), "mean");
  const Standardized x(clang::Widen(Regrouped(input, grouped)), saved_mean, saved_rstd, {2, 3});
  const Tensor gradient = clang::Widen(Regrouped(grad_out, grouped));

  TensorTriple results;
  auto& [of_input, of_weight, of_bias] = results;
  if (wanted[0] != 0) {
    const Tensor scaled =
        weight ? gradient * Statistic(*weight, input, {groups, grouped[2], 1}, "weight") : gradient;
    of_input = Finished(NormInputGradient(scaled, x.values, x.rstd, {2, 3}), input.shape(),
                        input.dtype(), SuggestedFormat(input));
  }
  if (wanted[1] != 0) {
    of_weight = Finished(clang::sum(gradient * x.values, {0, 3}), {channels}, weight->dtype());
  }
  if (wanted[2] != 0) of_bias = Finished(clang::sum(gradient, {0, 3}), {channels}, weight->dtype());
  return results;
}

TensorTriple BatchNormBackward(const Tensor& grad_out, const Tensor& input,
                               const MaybeTensor& weight, const MaybeTensor& running_mean,
                               const MaybeTensor& running_var, const MaybeTensor& save_mean,
                               const MaybeTensor& save_invstd, bool train, double eps,
                               Scalars output_mask) {
  const Dims wanted = ReadMask(output_mask, 3);
  TM_CHECK(input.rank() >= 2, "input must be [batch, channels, ...]");
  CheckGradient(grad_out, input, input.shape());
  const MaybeTensor& center = train ? save_mean : running_mean;
  const MaybeTensor& spread = train ? save_invstd : running_var;
  TM_CHECK(center && spread, train ? "the saved" : "the running", " statistics are needed");
  const Dims dims = OtherDims(input.rank(), {1});
  const Shape kept = WithSize(Shape(input.rank(), 1), 1, input.size(1));
  const Tensor mean = Statistic(*center, input, kept, "the mean");
  Tensor rstd = Statistic(*spread, input, kept, "the variance");
  Tensor normalised;
  if (train) {
    const Standardized x(clang::Widen(input), mean, rstd, dims);
    rstd = x.rstd;
    normalised = x.values;
  } else {
    rstd = clang::rsqrt(rstd + eps);
    normalised = (input - mean) * rstd;
  }
  const Tensor gradient = clang::Widen(grad_out);

  TensorTriple results;
  auto& [of_input, of_weight, of_bias] = results;
  if (wanted[0] != 0) {
    const Tensor scale = weight ? rstd * Statistic(*weight, input, kept, "weight") : rstd;
    of_input =
        Finished(train ? NormInputGradient(gradient, normalised, scale, dims) : gradient * scale,
                 input.shape(), input.dtype(), SuggestedFormat(input));
  }
  const DType dtype = (weight ? *weight : *center).dtype();
  if (wanted[1] != 0) {
    of_weight = Finished(clang::sum(gradient * normalised, dims), {input.size(1)}, dtype);
  }
  if (wanted[2] != 0) of_bias = Finished(clang::sum(gradient, dims), {input.size(1)}, dtype);
  return results;
}

TensorTriple BatchNormBackwardWithReserve(const Tensor& grad_out, const Tensor& input,
                                          const Tensor& weight, const MaybeTensor& running_mean,
                                          const MaybeTensor& running_var,
                                          const MaybeTensor& save_mean, const MaybeTensor& save_var,
                                          bool update, double eps, Scalars output_mask,
                                          const Tensor& /*reserve*/) {
  return native_batch_norm_backward(grad_out, input, weight, running_mean, running_var, save_mean,
                                    save_var, update, eps, output_mask);
}

TensorPair RmsNormBackward(const Tensor& grad_out, const Tensor& input, SymInts normalized_shape,
                           const Tensor& rstd, const MaybeTensor& weight, Scalars output_mask) {
  const Dims wanted = ReadMask(output_mask, 2);
  const int64_t outer = LeadingRank(input, normalized_shape);
  CheckGradient(grad_out, input, input.shape());
  const Dims dims = DimRange(outer, input.rank());
  const Tensor x = clang::Widen(input);
  Tensor scale =
      Statistic(rstd, input, Joined(input.shape().first(outer), Shape(dims.size(), 1)), "rstd");
  if (IsDifferentiated(x)) {
    const Tensor squares = clang::mean(x * x, dims, true);
    scale = clang::rsqrt(Tracking(clang::pow(scale, -2), squares));
  }
  const Tensor normalised = x * scale;
  const Tensor gradient = clang::Widen(grad_out);

  TensorPair results;
  auto& [of_input, of_weight] = results;
  if (wanted[0] != 0) {
    const Tensor scaled = weight ? gradient * *weight : gradient;
    const Tensor along = normalised * clang::mean(scaled * normalised, dims, true);
    of_input = Finished((scaled - along) * scale, input.shape(), input.dtype());
  }
  if (wanted[1] != 0 && weight) {
    of_weight = Finished(clang::sum(gradient * normalised, DimRange(0, outer)), normalized_shape,
                         weight->dtype());
  }
  return results;
}

TensorPair WeightNormBackward(const Tensor& grad_w, const Tensor& saved_v, const Tensor& saved_g,
                              const Tensor& saved_norms, int64_t dim) {
  TM_CHECK(saved_v.rank() > 0 && (dim == 0 || dim == saved_v.rank() - 1),
           "dim must be the first or the last dimension, not ", dim);
  CheckGradient(grad_w, saved_v, saved_v.shape());
  TM_CHECK(saved_norms.dtype() == ComputeType(saved_v.dtype()), "saved_norms must be ",
           ComputeType(saved_v.dtype()), ", not ", saved_norms.dtype());
  const Dims dims = OtherDims(saved_v.rank(), {dim});
  const Shape kept = WithSize(Shape(saved_v.rank(), 1), dim, saved_v.size(dim));
  const Tensor v = clang::Widen(saved_v);
  // As in eager, a second derivative takes the norms for constants.
  const Tensor norms = Statistic(saved_norms, saved_v, kept, "saved_norms");
  const Tensor direction = v / norms;
  const Tensor of_g = clang::sum(grad_w * direction, dims, true);
  const Tensor gain = Statistic(saved_g, saved_v, kept, "saved_g") / norms;
  return {Finished((grad_w - direction * of_g) * gain, saved_v.shape(), saved_v.dtype()),
          Finished(of_g, saved_g.shape(), saved_g.dtype())};
}

}  // namespace

TM_TORCH_FAMILY(norm_backward);

TM_OP(native_layer_norm_backward, LayerNormBackward,
      "aten::native_layer_norm_backward(grad_out, input, normalized_shape, mean, rstd, weight, "
      "bias, output_mask)",
      kOwnLayout, kFloats);
TM_OP(native_group_norm_backward, GroupNormBackward,
      "aten::native_group_norm_backward(grad_out, input, mean, rstd, weight, N, C, HxW, group, "
      "output_mask)",
      kOwnLayout, kFloats);
TM_OP(native_batch_norm_backward, BatchNormBackward,
      "aten::native_batch_norm_backward(grad_out, input, weight, running_mean, running_var, "
      "save_mean, save_invstd, train, eps, output_mask)",
      kOwnLayout, kFloats);
TM_OP(batch_norm_backward, BatchNormBackwardWithReserve,
      "aten::batch_norm_backward(grad_out, input, weight, running_mean, running_var, save_mean, "
      "save_var, update, eps, output_mask, reserve)",
      kOwnLayout, kFloats);
TM_OP(weight_norm_interface_backward, WeightNormBackward,
      "aten::_weight_norm_interface_backward(grad_w, saved_v, saved_g, saved_norms, dim)", kPlain,
      kFloats);

TM_CUDA_OP(fused_rms_norm_backward, RmsNormBackward,
           "aten::_fused_rms_norm_backward(grad_out, input, normalized_shape, rstd, weight, "
           "output_mask)",
           kOwnLayout);
TM_RULE(CudaRules, {.adds = kFloats}, fused_rms_norm_backward);

// On the CPU, eager too differentiates the steps.
TM_GRADIENT_IF(
    fused_rms_norm,
    [](const Tensor& input, SymInts, const MaybeTensor&, std::optional<double>) {
      return IsOnCuda(input) && IsFloating(input.dtype());
    },
    [](const Backward& out, const Tensor& input, SymInts normalized_shape,
       const MaybeTensor& weight, std::optional<double> /*eps*/) {
      if (out.grads[1].defined()) out.NotImplemented("its second result");
      return out.Each(fused_rms_norm_backward(out.grad, input, normalized_shape, out.values[1],
                                              weight, out.Mask(2)));
    });

}  // namespace tensormeta::torch
