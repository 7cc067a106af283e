#include "tensormeta/torch_ops/batch_norm.h"

#include <algorithm>

#include "backward_ops.h"
#include "cuda_rules.h"
#include "moments.h"
#include "regroup.h"
#include "spatial.h"

namespace tensormeta::torch {
namespace {

// A normalisation of channels, by the statistics of the input or by the running ones.
struct ChannelNorm {
  const Tensor& input;
  const MaybeTensor& weight;
  const MaybeTensor& bias;
  const MaybeTensor& running_mean;
  const MaybeTensor& running_var;
  bool training;
  double momentum;
  double eps;
};

// Returns the dtype of the saved statistics.
DType Check(const ChannelNorm& norm) {
  TM_CHECK(norm.input.rank() > 0, "input must be [batch, channels, ...]");
  const SymInt channels = norm.input.size(1);
  const auto parameters = {&norm.weight, &norm.bias, &norm.running_mean, &norm.running_var};
  for (const MaybeTensor* parameter : parameters) {
    TM_CHECK(!*parameter || Require((*parameter)->numel() == channels),
             "weight, bias and the running statistics must have one element for each of the ",
             channels, " channels, not shape ", (*parameter)->shape());
  }
  TM_CHECK(norm.training || (norm.running_mean && norm.running_var),
           "running_mean and running_var are needed unless the input's own statistics are used");
  TM_CHECK_VALUE(norm.running_mean.has_value() == norm.running_var.has_value(),
                 "running_mean and running_var must be given together");
  TM_CHECK(!norm.running_mean || !context.grad_enabled ||
               !(norm.running_mean->requires_grad() || norm.running_var->requires_grad()),
           "the running statistics must not require grad: use .detach()");
  return StatisticsType(norm.input, parameters);
}

// `observed` is [1 or batch, channels, 1, ...].
void MoveTowards(const Tensor& running, const Tensor& observed, double momentum) {
  const Tensor average = observed.size(0).Is(1) ? observed : clang::mean(observed, {0});
  clang::copy_(running, clang::Widen(running) * (1 - momentum) +
                            Regrouped(average, running.shape()) * momentum);
}

void UpdateRunningStatistics(const ChannelNorm& norm, const Moments& moments) {
  // An empty input leaves them alone.
  if (!norm.running_mean || !norm.running_var || Guard(norm.input.numel() == 0)) return;
  const Scoped no_grad(context.grad_enabled, false);
  MoveTowards(*norm.running_mean, moments.mean, norm.momentum);
  MoveTowards(*norm.running_var, moments.variance * moments.count / (moments.count - 1),
              norm.momentum);
}

// The output, and the mean and the inverse of the standard deviation: in training, over `dims`.
TensorTriple Normalize(const ChannelNorm& norm, Ints dims) {
  const Tensor& input = norm.input;
  const auto output = [&](const Tensor& normalized) {
    return clang::convert(ScaleChannels(normalized, norm.weight, norm.bias), input.dtype());
  };
  if (!norm.training) {
    const Tensor centered = clang::Widen(input) - AlongChannels(*norm.running_mean, input);
    const Tensor inverse_std = clang::rsqrt(clang::Widen(*norm.running_var) + norm.eps);
    return {output(centered * AlongChannels(inverse_std, input)), *norm.running_mean, inverse_std};
  }
  const Moments moments(input, dims);
  const Tensor inverse_std = clang::rsqrt(moments.variance + norm.eps);
  const Tensor result = output(moments.centered * inverse_std);
  UpdateRunningStatistics(norm, moments);
  return {result, moments.mean, inverse_std};
}

// Eager's fast kernel needs every operand dense, and overlooks the strides of sizes of 1.
MemoryFormat OutputFormat(const ChannelNorm& norm) {
  for (const MaybeTensor* a : {&norm.weight, &norm.bias, &norm.running_mean, &norm.running_var}) {
    if (a->has_value() && !IsContiguous(**a)) return SuggestedFormat(norm.input);
  }
  using enum MemoryFormat;
  for (const MemoryFormat format : {kContiguous, kChannelsLast, kChannelsLast3d}) {
    if (IsContiguous(norm.input, format)) return format;
  }
  return SuggestedFormat(norm.input);
}

bool SuitsCudnn(const ChannelNorm& norm) {
  const DType dtype = norm.input.dtype();
  return norm.input.rank() >= 3 && norm.weight && norm.bias && dtype != kBFloat16 &&
         norm.weight->dtype() == ComputeType(dtype);
}

Shape OutputStrides(const ChannelNorm& norm, bool may_use_cudnn) {
  const Tensor& input = norm.input;
  if (!IsOnCuda(input)) return FormatStrides(input.shape(), OutputFormat(norm));
  if (!may_use_cudnn || !SuitsCudnn(norm)) return PreservedStrides(input);
  return FormatStrides(input.shape(), SuggestedFormat(input));
}

TensorTriple NormalizeBatch(const ChannelNorm& norm, bool may_use_cudnn) {
  const auto [output, mean, inverse_std] = Normalize(norm, OtherDims(norm.input.rank(), {1}));
  return {WithStrides(output, OutputStrides(norm, may_use_cudnn)), mean, inverse_std};
}

TensorTriple NativeBatchNorm(const Tensor& input, const MaybeTensor& weight,
                             const MaybeTensor& bias, const MaybeTensor& running_mean,
                             const MaybeTensor& running_var, bool training, double momentum,
                             double eps) {
  const ChannelNorm norm = {input,       weight,   bias,     running_mean,
                            running_var, training, momentum, eps};
  const DType dtype = Check(norm);
  TM_CHECK(!training || Require(input.numel() > 0), "an empty input has no statistics");
  const auto [output, mean, inverse_std] = NormalizeBatch(norm, false);
  const auto saved = [&](const Tensor& a) {
    // Only CUDA saves the running statistics that it used.
    if (!training && !IsOnCuda(input)) return clang::empty({0}, dtype, input.device());
    return Regrouped(Saved(a, dtype), {input.size(1)});
  };
  return {output, saved(mean), saved(inverse_std)};
}

Tensor BatchNorm(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                 const MaybeTensor& running_mean, const MaybeTensor& running_var, bool training,
                 double momentum, double eps, bool cudnn_enabled) {
  if (input.rank() == 1 && Guard(input.size(0) == 0)) return clang::clone(input);
  const ChannelNorm norm = {input,       weight,   bias,     running_mean,
                            running_var, training, momentum, eps};
  Check(norm);
  if (IsDifferentiated(input, weight, bias) && !input.numel().Is(0)) {
    const auto [output, mean, inverse_std] =
        native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps);
    return WithStrides(output, OutputStrides(norm, cudnn_enabled));
  }
  return std::get<0>(NormalizeBatch(norm, cudnn_enabled));
}

Tensor FunctionalBatchNorm(const Tensor& input, const MaybeTensor& running_mean,
                           const MaybeTensor& running_var, const MaybeTensor& weight,
                           const MaybeTensor& bias, bool training, double momentum, double eps) {
  TM_CHECK_VALUE(!training || Require(input.size(0) * Product(input.shape().subspan(
                                                          std::min<int64_t>(input.rank(), 2))) !=
                                      1),
                 "training needs more than one value for each channel: use a larger batch, or "
                 "eval()");
  TM_CHECK_VALUE(training ? !(eps <= 0) : !(eps < 0), "eps must be positive, not ", eps);
  return batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, true);
}

TensorTriple Legit(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                   const Tensor& running_mean, const Tensor& running_var, bool training,
                   double momentum, double eps) {
  return native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps);
}

TensorTriple LegitNoStats(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                          bool training, double momentum, double eps) {
  return native_batch_norm(input, weight, bias, std::nullopt, std::nullopt, training, momentum,
                           eps);
}

TensorTriple LegitNoTraining(const Tensor& input, const MaybeTensor& weight,
                             const MaybeTensor& bias, const Tensor& running_mean,
                             const Tensor& running_var, double momentum, double eps) {
  return Legit(input, weight, bias, running_mean, running_var, false, momentum, eps);
}

TensorList LegitFunctional(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                           const Tensor& running_mean, const Tensor& running_var, bool training,
                           double momentum, double eps) {
  const Tensor new_mean = clang::clone(running_mean);
  const Tensor new_var = clang::clone(running_var);
  const auto [output, mean, inverse_std] =
      Legit(input, weight, bias, new_mean, new_var, training, momentum, eps);
  return {output, mean, inverse_std, new_mean, new_var};
}

// The workspace that only cuDNN fills.
Tensor Reserve(const Tensor& input) { return clang::empty({0}, kUInt8, input.device()); }

template <bool kTraining>
TensorList WithReserve(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                       const MaybeTensor& running_mean, const MaybeTensor& running_var,
                       double momentum, double eps) {
  const auto [output, mean, inverse_std] =
      native_batch_norm(input, weight, bias, running_mean, running_var, kTraining, momentum, eps);
  return {output, mean, inverse_std, Reserve(input)};
}

TensorList WithUpdateFunctional(const Tensor& input, const MaybeTensor& weight,
                                const MaybeTensor& bias, const Tensor& running_mean,
                                const Tensor& running_var, double momentum, double eps) {
  TensorList results =
      LegitFunctional(input, weight, bias, running_mean, running_var, true, momentum, eps);
  results.insert(results.begin() + 3, Reserve(input));
  return results;
}

Tensor InstanceNorm(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                    const MaybeTensor& running_mean, const MaybeTensor& running_var,
                    bool use_input_stats, double momentum, double eps, bool /*cudnn_enabled*/) {
  const ChannelNorm norm = {input,       weight,          bias,     running_mean,
                            running_var, use_input_stats, momentum, eps};
  Check(norm);
  return std::get<0>(Normalize(norm, DimRange(2, input.rank())));
}

Tensor FunctionalInstanceNorm(const Tensor& input, const MaybeTensor& running_mean,
                              const MaybeTensor& running_var, const MaybeTensor& weight,
                              const MaybeTensor& bias, bool use_input_stats, double momentum,
                              double eps) {
  TM_CHECK_VALUE(
      !use_input_stats || (input.rank() > 2 && Require(Product(input.shape().subspan(2)) != 1)),
      "the statistics of an instance need more than one spatial element");
  return instance_norm(input, weight, bias, running_mean, running_var, use_input_stats, momentum,
                       eps, false);
}

// In training the running statistics are not read, so they may change before the backward pass.
Gradients BatchNormGradient(const Backward& out, const Tensor& input, const MaybeTensor& weight,
                            const MaybeTensor& /*bias*/, const MaybeTensor& running_mean,
                            const MaybeTensor& running_var, bool training, double /*momentum*/,
                            double eps) {
  const MaybeTensor none;
  return out.Each(native_batch_norm_backward(
      out.grad, input, weight, training ? none : running_mean, training ? none : running_var,
      out.values[1], out.values[2], training, eps, out.Mask(3)));
}

// It saves only the input, from which the statistics are computed again.
Gradients InstanceNormGradient(const Backward& out, const Tensor& input, const MaybeTensor& weight,
                               const MaybeTensor& /*bias*/, const MaybeTensor& running_mean,
                               const MaybeTensor& running_var, bool use_input_stats,
                               double /*momentum*/, double eps, bool /*cudnn_enabled*/) {
  const Dims dims = DimRange(2, input.rank());
  const Tensor grad = clang::Widen(out.grad);
  Tensor centered;
  Tensor variance;
  if (use_input_stats) {
    const Moments moments(input, dims);
    centered = moments.centered;
    variance = moments.variance;
  } else {
    centered = input - clang::Widen(AlongChannels(*running_mean, input));
    variance = clang::Widen(AlongChannels(*running_var, input));
  }
  const Tensor rstd = clang::rsqrt(variance + eps);
  const Tensor normalised = centered * rstd;
  const auto of_input = [&] {
    const Tensor scale = weight ? rstd * AlongChannels(*weight, input) : rstd;
    return use_input_stats ? NormInputGradient(grad, normalised, scale, dims) : grad * scale;
  };
  const Dims others = OtherDims(input.rank(), {1});
  return out.Each(
      of_input, [&] { return clang::sum(grad * normalised, others); },
      [&] { return clang::sum(grad, others); });
}

}  // namespace

TM_TORCH_FAMILY(batch_norm);

#define TM_OPERANDS "(input, weight, bias, running_mean, running_var, "

TM_OP(batch_norm, BatchNorm, "batch_norm" TM_OPERANDS "training, momentum, eps, cudnn_enabled)",
      kOwnLayout, kFloats);
TM_OP(native_batch_norm, NativeBatchNorm,
      "native_batch_norm" TM_OPERANDS "training, momentum, eps)", kOwnLayout | kOut | kExactOut,
      kFloats);
TM_OP(native_batch_norm_legit, Legit,
      "_native_batch_norm_legit" TM_OPERANDS "training, momentum, eps)", kOwnLayout, kFloats);
TM_OP(native_batch_norm_legit_no_stats, LegitNoStats,
      "_native_batch_norm_legit.no_stats(input, weight, bias, training, momentum, eps)", kOwnLayout,
      kFloats);
TM_OP(native_batch_norm_legit_no_training, LegitNoTraining,
      "_native_batch_norm_legit_no_training" TM_OPERANDS "momentum, eps)", kOwnLayout, kFloats);
TM_OP(native_batch_norm_legit_functional, LegitFunctional,
      "aten::_native_batch_norm_legit_functional" TM_OPERANDS "training, momentum, eps)",
      kOwnLayout, kFloats);
TM_OP(batch_norm_with_update, WithReserve<true>,
      "aten::_batch_norm_with_update" TM_OPERANDS "momentum, eps)", kOwnLayout, kFloats);
TM_OP(batch_norm_no_update, WithReserve<false>,
      "aten::_batch_norm_no_update" TM_OPERANDS "momentum, eps)", kOwnLayout, kFloats);
TM_OP(batch_norm_with_update_functional, WithUpdateFunctional,
      "aten::_batch_norm_with_update_functional" TM_OPERANDS "momentum, eps)", kOwnLayout, kFloats);
TM_OP(instance_norm, InstanceNorm,
      "instance_norm" TM_OPERANDS "use_input_stats, momentum, eps, cudnn_enabled)", kPlain,
      kFloats);

TM_OP(nn::batch_norm, FunctionalBatchNorm,
      "nn::batch_norm(input, running_mean, running_var, weight=None, bias=None, training=False, "
      "momentum=0.1, eps=1e-5)",
      kOwnLayout, kFloats);
TM_OP(nn::instance_norm, FunctionalInstanceNorm,
      "nn::instance_norm(input, running_mean=None, running_var=None, weight=None, bias=None, "
      "use_input_stats=True, momentum=0.1, eps=1e-5)",
      kPlain, kFloats);

TM_GRADIENT(native_batch_norm, BatchNormGradient);
TM_GRADIENT(instance_norm, InstanceNormGradient);

}  // namespace tensormeta::torch
