#include "tensormeta/torch_ops/normalization.h"

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "cuda_rules.h"
#include "moments.h"
#include "nested/rules.h"
#include "regroup.h"
#include "spatial.h"

namespace tensormeta::torch {
namespace {

// The last dimensions of `input`, which must have the sizes in `shape`, as the parameters must.
Dims NormalizedDims(const Tensor& input, SymInts shape, const MaybeTensor& weight,
                    const MaybeTensor& bias) {
  const int64_t count = std::ssize(shape);
  TM_CHECK(count > 0, "normalized_shape must have at least one size");
  TM_CHECK(!weight || Require(Equal(weight->shape(), shape)), "weight must have shape ", shape,
           ", not ", weight->shape());
  TM_CHECK(!bias || Require(Equal(bias->shape(), shape)), "bias must have shape ", shape, ", not ",
           bias->shape());
  TM_CHECK(count <= input.rank() && Require(Equal(input.shape().last(count), shape)),
           "the shape of input, ", input.shape(), ", must end in normalized_shape, ", shape);
  return DimRange(input.rank() - count, input.rank());
}

struct Normalized {
  Tensor output;
  Tensor mean;
  Tensor inverse_std;
  DType statistics_type;
};

Normalized NormalizeLayer(const Tensor& input, SymInts shape, const MaybeTensor& weight,
                          const MaybeTensor& bias, double eps) {
  const Dims dims = NormalizedDims(input, shape, weight, bias);
  const DType statistics_type = StatisticsType(input, {&weight, &bias});
  const Moments moments(input, dims);
  const Tensor inverse_std = clang::rsqrt(moments.variance + eps);
  Tensor output = moments.centered * inverse_std;
  if (weight) output = output * *weight;
  if (bias) output = output + *bias;
  return {clang::convert(output, input.dtype()), moments.mean, inverse_std, statistics_type};
}

TensorTriple NativeLayerNorm(const Tensor& input, SymInts normalized_shape,
                             const MaybeTensor& weight, const MaybeTensor& bias, double eps) {
  const auto [output, mean, inverse_std, dtype] =
      NormalizeLayer(input, normalized_shape, weight, bias, eps);
  return {output, Saved(mean, dtype), Saved(inverse_std, dtype)};
}

Tensor LayerNorm(const Tensor& input, SymInts normalized_shape, const MaybeTensor& weight,
                 const MaybeTensor& bias, double eps, bool /*cudnn_enable*/) {
  if (IsDifferentiated(input, weight, bias)) {
    return std::get<0>(native_layer_norm(input, normalized_shape, weight, bias, eps));
  }
  return NormalizeLayer(input, normalized_shape, weight, bias, eps).output;
}

TensorPair FusedRmsNorm(const Tensor& input, SymInts normalized_shape, const MaybeTensor& weight,
                        std::optional<double> eps) {
  TM_CHECK_VALUE(std::ssize(normalized_shape) <= input.rank(), "normalized_shape ",
                 normalized_shape, " has more dimensions than input");
  const Dims dims = NormalizedDims(input, normalized_shape, weight, std::nullopt);
  const Tensor wide = clang::Widen(input);
  const Tensor inverse_rms =
      clang::rsqrt(clang::mean(wide * wide, dims, true) + eps.value_or(Epsilon(wide.dtype())));
  const Tensor output = wide * inverse_rms;
  const Tensor scaled = clang::convert(weight ? output * *weight : output, input.dtype());
  return {SuggestedFormat(input) == MemoryFormat::kContiguous ? Contiguous(scaled) : scaled,
          WithFormat(inverse_rms, MemoryFormat::kContiguous)};
}

Tensor RmsNorm(const Tensor& input, SymInts normalized_shape, const MaybeTensor& weight,
               std::optional<double> eps) {
  if (IsOnCuda(input) && IsDifferentiated(input, weight)) {
    return std::get<0>(fused_rms_norm(input, normalized_shape, weight, eps));
  }
  return std::get<0>(FusedRmsNorm(input, normalized_shape, weight, eps));
}

// `input` is [batch, channels, ...].
Normalized NormalizeGroups(const Tensor& input, SymInt groups, const MaybeTensor& weight,
                           const MaybeTensor& bias, double eps) {
  const SymInt channels = input.size(1);
  TM_CHECK(groups > 0, "the number of groups must be positive, not ", groups);
  TM_CHECK(Mod(channels, groups) == 0, "the number of groups (", groups,
           ") must divide the channels (", channels, ")");
  for (const MaybeTensor* parameter : {&weight, &bias}) {
    TM_CHECK(!*parameter || Require(Equal((*parameter)->shape(), {channels})),
             "weight and bias must have one element for each of the ", channels,
             " channels, not shape ", (*parameter)->shape());
  }
  const DType statistics_type = StatisticsType(input, {&weight, &bias});
  const Tensor grouped = clang::unflatten(input, 1, {groups, FloorDiv(channels, groups)});
  const Moments moments(grouped, DimRange(2, grouped.rank()));
  const Tensor inverse_std = clang::rsqrt(moments.variance + eps);
  const Tensor output =
      ScaleChannels(Regrouped(moments.centered * inverse_std, input.shape()), weight, bias);
  return {clang::convert(output, input.dtype()), moments.mean, inverse_std, statistics_type};
}

MemoryFormat GroupNormFormat(const Tensor& input) {
  return input.device().is_cpu() ? SuggestedFormat(input) : MemoryFormat::kContiguous;
}

TensorTriple NativeGroupNorm(const Tensor& input, const MaybeTensor& weight,
                             const MaybeTensor& bias, SymInt batch, SymInt channels, SymInt spatial,
                             SymInt group, double eps) {
  TM_CHECK(batch >= 0 & channels >= 0 & spatial >= 0 & input.numel() == batch * channels * spatial,
           "input must have N * C * HxW elements, and has ", input.numel());
  const MemoryFormat format = GroupNormFormat(input);
  TM_CHECK(ContiguityCondition(input, format),
           "input must be contiguous or channels-last: call .contiguous(), or use group_norm");
  const bool shaped =
      input.rank() >= 2 && Provable(Equal(input.shape().first(2), {batch, channels}));
  const auto [output, mean, inverse_std, dtype] = NormalizeGroups(
      shaped ? input : Regrouped(input, {batch, channels, spatial}), group, weight, bias, eps);
  const auto per_group = [&, statistics_type =
                                 IsOnCuda(input) ? input.dtype() : dtype](const Tensor& a) {
    return WithFormat(clang::convert(Regrouped(a, {batch, group}), statistics_type),
                      MemoryFormat::kContiguous);
  };
  return {WithFormat(Regrouped(output, input.shape()), format), per_group(mean),
          per_group(inverse_std)};
}

Tensor GroupNorm(const Tensor& input, SymInt num_groups, const MaybeTensor& weight,
                 const MaybeTensor& bias, double eps, bool /*cudnn_enabled*/) {
  if (IsDifferentiated(input, weight, bias) && input.rank() >= 2) {
    const Tensor dense = clang::contiguous(input, GroupNormFormat(input));
    return std::get<0>(native_group_norm(dense, weight, bias, input.size(0), input.size(1),
                                         Product(input.shape().subspan(2)), num_groups, eps));
  }
  return WithFormat(NormalizeGroups(input, num_groups, weight, bias, eps).output,
                    GroupNormFormat(input));
}

Tensor FunctionalGroupNorm(const Tensor& input, SymInt num_groups, const MaybeTensor& weight,
                           const MaybeTensor& bias, double eps) {
  TM_CHECK(input.rank() >= 2, "input must be [batch, channels, ...]");
  TM_CHECK_AS(kZeroDivision, num_groups != 0, "num_groups must not be 0");
  const SymInt rows = FloorDiv(input.size(0) * input.size(1), num_groups);
  TM_CHECK_VALUE(rows * Product(input.shape().subspan(2)) != 1,
                 "each group must have more than one value in the batch");
  return group_norm(input, num_groups, weight, bias, eps, false);
}

// The CPU also takes float32 parameters for a 16-bit input.
template <size_t kWeight>
void CheckUnmixed(Values args) {
  const DType dtype = args[0].tensor().dtype();
  for (const Value& parameter : args.subspan(kWeight, 2)) {
    TM_CHECK(!parameter.is_tensor() || parameter.tensor().dtype() == dtype,
             "on CUDA, weight and bias must have the dtype of input, ", dtype, ", not ",
             parameter.tensor().dtype(), ": convert them, or use autocast");
  }
}

Gradients LayerNormGradient(const Backward& out, const Tensor& input, SymInts normalized_shape,
                            const MaybeTensor& weight, const MaybeTensor& bias, double /*eps*/) {
  return out.Each(native_layer_norm_backward(out.grad, input, normalized_shape, out.values[1],
                                             out.values[2], weight, bias, out.Mask(3)));
}

// Unlike those of the other normalisations, its statistics have gradients too.
Gradients GroupNormGradient(const Backward& out, const Tensor& input, const MaybeTensor& weight,
                            const MaybeTensor& bias, SymInt batch, SymInt channels, SymInt spatial,
                            SymInt group, double /*eps*/) {
  const Tensor& mean = out.values[1];
  const Tensor& rstd = out.values[2];
  const Tensor grad = clang::contiguous(out.GradOrZeros(0), GroupNormFormat(input));
  const MaybeTensor scale = weight || !bias ? weight : clang::Full({channels}, 1, *bias);
  auto [of_input, of_weight, of_bias] = native_group_norm_backward(
      grad, input, mean, rstd, scale, batch, channels, spatial, group, out.Mask(3));
  if (of_input.defined() && (out.grads[1].defined() || out.grads[2].defined())) {
    const SymInt count = FloorDiv(channels, group) * spatial;
    const Tensor groups = Regrouped(input, {batch, group, count});
    const Tensor centered = groups - clang::unsqueeze(mean, {-1});
    const Tensor steepness = clang::pow(rstd, 3);
    const Tensor pull = centered * clang::unsqueeze(steepness * out.GradOrZeros(2), {-1});
    const Tensor extra = (clang::unsqueeze(out.GradOrZeros(1), {-1}) - pull) / count;
    of_input = of_input + Regrouped(extra, input.shape());
  }
  return out.Each(of_input, of_weight, of_bias);
}

}  // namespace

TM_TORCH_FAMILY(normalization);

TM_OP(layer_norm, LayerNorm,
      "layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-5, cudnn_enable=True)",
      kFunctional, kFloats);
TM_OP(native_layer_norm, NativeLayerNorm,
      "native_layer_norm(input, normalized_shape, weight, bias, eps)", kPlain, kFloats);
TM_OP(rms_norm, RmsNorm, "rms_norm(input, normalized_shape, weight=None, eps=None)",
      kFunctional | kOwnLayout, kInexacts);
TM_OP(fused_rms_norm, FusedRmsNorm, "_fused_rms_norm(input, normalized_shape, weight, eps)",
      kOwnLayout, kInexacts);
TM_OP(group_norm, GroupNorm,
      "group_norm(input, num_groups, weight=None, bias=None, eps=1e-5, cudnn_enabled=True)",
      kOwnLayout, kFloats);
TM_OP(native_group_norm, NativeGroupNorm,
      "native_group_norm(input, weight, bias, N, C, HxW, group, eps)", kOwnLayout, kFloats);
TM_OP(nn::group_norm, FunctionalGroupNorm,
      "nn::group_norm(input, num_groups, weight=None, bias=None, eps=1e-5)", kOwnLayout, kFloats);

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, layer_norm, native_layer_norm, rms_norm,
        group_norm, nn::group_norm);
TM_RULE(NestedRules, nested::OverLastDims, layer_norm, native_layer_norm, rms_norm);
TM_RULE(CudaRules, {.check = CheckUnmixed<2>}, layer_norm, native_layer_norm, group_norm);
TM_RULE(CudaRules, {.check = CheckUnmixed<1>}, native_group_norm);
TM_RULE(CudaRules, {.order = Order::kRowMajor}, fused_rms_norm);

TM_RULE(BatchingRules, batching::OverLastDims, layer_norm, native_layer_norm, rms_norm);

TM_GRADIENT(native_layer_norm, LayerNormGradient);
TM_GRADIENT(native_group_norm, GroupNormGradient);

}  // namespace tensormeta::torch
