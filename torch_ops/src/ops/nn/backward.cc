#include "tensormeta/torch_ops/backward.h"

#include <array>

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "family.h"
#include "prims/internal/flop_rules.h"
#include "regroup.h"
#include "spatial.h"
#include "tensormeta/prims/convolution.h"
#include "tensormeta/prims/indexing.h"
#include "tensormeta/torch_ops/pooling.h"

namespace tensormeta::torch {
namespace {

std::array<bool, 3> ReadMask(Scalars mask) {
  TM_CHECK(mask.size() == 3, "output_mask must have 3 entries, not ", mask.size());
  return {Guard(ToSymBool(mask[0])), Guard(ToSymBool(mask[1])), Guard(ToSymBool(mask[2]))};
}

void CheckGradient(const Tensor& gradient, const Tensor& input, SymInts output_shape) {
  CheckSameDType(gradient, input, "the gradient and the input");
  CheckSameDevice(gradient, input, "the gradient and the input");
  TM_CHECK(Equal(gradient.shape(), output_shape), "the gradient must have the output's shape, ",
           output_shape, ", not ", gradient.shape());
}

// The shape of a forward op's result, without recording that op.
template <class Forward, class... Args>
Shape OutputShape(const Forward& forward, const Args&... args) {
  const Scoped<Recorder*> unrecorded(context.recorder, nullptr);
  return ToShape(forward(args...).shape());
}

Tensor NewLike(const Tensor& a, MemoryFormat format) {
  return Tensor::Strided(a.shape(), FormatStrides(a.shape(), format), a.dtype(), a.device());
}

Tensor AdaptiveAvgPoolBackward(const Tensor& grad_output, const Tensor& self) {
  CheckImageRank(grad_output, 2);
  CheckImageRank(self, 2);
  CheckLastNotEmpty(grad_output, 3);
  CheckGradient(grad_output, self, WithSpatial(self, grad_output.shape().last(2)));
  return NewLike(self, SuggestedFormat(self));
}

Tensor AvgPoolBackward(const Tensor& grad_output, const Tensor& self, SymInts kernel_size,
                       SymInts stride, SymInts padding, bool ceil_mode, bool count_include_pad,
                       std::optional<SymInt> divisor_override) {
  CheckGradient(grad_output, self,
                OutputShape(nn::avg_pool2d, self, kernel_size, stride, padding, ceil_mode,
                            count_include_pad, divisor_override));
  return NewLike(self, SuggestedFormat(self));
}

Tensor MaxPoolBackward(const Tensor& grad_output, const Tensor& self, SymInts kernel_size,
                       SymInts stride, SymInts padding, SymInts dilation, bool ceil_mode,
                       const Tensor& indices) {
  CheckGradient(grad_output, self,
                OutputShape(max_pool2d, self, kernel_size, stride, padding, dilation, ceil_mode));
  CheckDType(indices.dtype(), kInt64, "indices");
  CheckSameShape(indices, grad_output, "indices and the gradient");
  CheckSameDevice(indices, grad_output, "indices and the gradient");
  const auto planes = [](const Tensor& a) {
    return Joined(a.shape().first(a.rank() - 2), {a.size(-2) * a.size(-1)});
  };
  const Tensor sums = prims::scatter(clang::Full(planes(self), 0, self), self.rank() - 2,
                                     Regrouped(indices, planes(indices)),
                                     Regrouped(grad_output, planes(indices)), "sum");
  return WithFormat(Regrouped(sums, self.shape()), SuggestedFormat(self));
}

TensorTriple ConvolutionBackward(const Tensor& grad_output, const Tensor& input,
                                 const Tensor& weight, std::optional<SymInts> /*bias_sizes*/,
                                 SymInts stride, SymInts padding, SymInts dilation, bool transposed,
                                 SymInts output_padding, SymInt groups, Scalars output_mask) {
  const auto [for_input, for_weight, for_bias] = ReadMask(output_mask);
  const int64_t count = weight.rank() - 2;
  TM_CHECK(count >= 1, "weight must have at least 3 dimensions, not ", weight.rank());
  const Shape steps = PerDim(stride, count, "stride");
  const Shape extra = PerDim(output_padding, count, "output_padding");
  CheckGradient(
      grad_output, input,
      prims::ConvolutionShape(input, weight, std::nullopt, steps, PerDim(padding, count, "padding"),
                              PerDim(dilation, count, "dilation"), transposed, extra, groups));
  const bool channels_last = ConvolvesChannelsLast(input, weight, steps, extra, groups);
  const auto gradient_of = [&](const Tensor& a) {
    if (!channels_last) return Tensor::Contiguous(a, a.dtype());
    return Tensor::Strided(a.shape(), ChannelsLastStrides(a), a.dtype(), a.device());
  };
  return {for_input ? gradient_of(input) : Tensor(), for_weight ? gradient_of(weight) : Tensor(),
          for_bias ? Tensor({grad_output.size(1)}, input.dtype(), input.device()) : Tensor()};
}

Tensor EmbeddingBackward(const Tensor& grad_output, const Tensor& indices, SymInt num_weights,
                         SymInt padding_idx, bool scale_grad_by_freq) {
  CheckDType(indices.dtype(), kInt32 | kInt64, "indices");
  CheckSameDevice(indices, grad_output, "indices and the gradient");
  TM_CHECK(num_weights >= 0, "num_weights must not be negative");
  const SymInt count = indices.numel();
  const SymInt width = grad_output.size(-1);
  TM_CHECK(grad_output.numel() == count * width, "the gradient must have a row for each index");
  const Tensor positions = clang::convert(Flattened(indices), kInt64);
  if (scale_grad_by_freq)
    CheckDType(grad_output.dtype(), kInexacts | kComplex32, "a scaled gradient");
  Tensor rows = clang::Widen(Regrouped(grad_output, {count, width}));
  if (scale_grad_by_freq) {
    const Tensor uses = prims::index_put(clang::Full({num_weights}, 0, positions), {positions},
                                         clang::Full({count}, 1, positions), true);
    rows = rows / clang::unsqueeze(prims::take(uses, 0, positions), {1});
  }
  rows = clang::where(clang::unsqueeze(clang::eq(positions, padding_idx), {1}), false, rows);
  const Tensor zeros = clang::Full({num_weights, width}, 0, rows);
  return clang::convert(prims::index_put(zeros, {positions}, rows, true), grad_output.dtype());
}

// For an input that was normalised over `dims`, given the gradient of the normalised values.
Tensor NormInputGradient(const Tensor& gradient, const Tensor& normalised, const Tensor& rstd,
                         Ints dims) {
  return rstd * (gradient - clang::mean(gradient, dims, true) -
                 normalised * clang::mean(gradient * normalised, dims, true));
}

Tensor Statistic(const Tensor& a, const Tensor& input, SymInts shape, std::string_view name) {
  CheckSameDevice(a, input, "the tensors");
  TM_CHECK(a.numel() == Product(shape), name, " must have ", Product(shape), " elements, not ",
           a.numel());
  TM_CHECK(a.dtype() == input.dtype() || a.dtype() == ComputeType(input.dtype()), name,
           " must have the input's dtype, not ", a.dtype());
  return clang::Widen(Regrouped(a, shape));
}

Tensor Finished(const Tensor& a, SymInts shape, DType dtype,
                MemoryFormat format = MemoryFormat::kContiguous) {
  return WithFormat(Regrouped(clang::convert(a, dtype), shape), format);
}

TensorTriple LayerNormBackward(const Tensor& grad_out, const Tensor& input,
                               SymInts normalized_shape, const Tensor& mean, const Tensor& rstd,
                               const MaybeTensor& weight, const MaybeTensor& bias,
                               Scalars output_mask) {
  const auto [for_input, for_weight, for_bias] = ReadMask(output_mask);
  const int64_t outer = input.rank() - std::ssize(normalized_shape);
  TM_CHECK(!normalized_shape.empty() && outer >= 0 &&
               Require(Equal(input.shape().subspan(outer), normalized_shape)),
           "the input's shape must end with normalized_shape");
  TM_CHECK((weight || !for_weight) && (bias || !for_bias),
           "output_mask asks for the gradient of a weight or bias that is None");
  CheckGradient(grad_out, input, input.shape());
  const SymInt rows = Product(input.shape().first(outer));
  const SymInt width = Product(normalized_shape);
  const Tensor scale = Statistic(rstd, input, {rows, 1}, "rstd");
  const Tensor x = clang::Widen(Regrouped(input, {rows, width}));
  const Tensor normalised = (x - Statistic(mean, input, {rows, 1}, "mean")) * scale;
  const Tensor gradient = clang::Widen(Regrouped(grad_out, {rows, width}));
  const Tensor scaled = weight ? gradient * Statistic(*weight, input, {width}, "weight") : gradient;

  TensorTriple results;
  auto& [of_input, of_weight, of_bias] = results;
  if (for_input) {
    of_input =
        Finished(NormInputGradient(scaled, normalised, scale, {1}), input.shape(), input.dtype());
  }
  if (for_weight) {
    of_weight = Finished(clang::sum(gradient * normalised, {0}), normalized_shape, weight->dtype());
  }
  if (for_bias) of_bias = Finished(clang::sum(gradient, {0}), normalized_shape, bias->dtype());
  return results;
}

TensorTriple GroupNormBackward(const Tensor& grad_out, const Tensor& input, const Tensor& mean,
                               const Tensor& rstd, const MaybeTensor& weight, SymInt batch,
                               SymInt channels, SymInt area, SymInt groups, Scalars output_mask) {
  const auto [for_input, for_weight, for_bias] = ReadMask(output_mask);
  CheckShape({batch, channels, area});
  TM_CHECK(Require(groups > 0) && Require(Mod(channels, groups) == 0), "group (", groups,
           ") must be a positive divisor of C (", channels, ")");
  TM_CHECK(input.numel() == batch * channels * area, "the input must have N * C * HxW elements");
  TM_CHECK(weight || !(for_weight || for_bias),
           "output_mask asks for the gradient of a weight or bias, and weight is None");
  CheckGradient(grad_out, input, input.shape());
  const Shape grouped = {batch, groups, FloorDiv(channels, groups), area};
  const Tensor scale = Statistic(rstd, input, {batch, groups, 1, 1}, "rstd");
  const Tensor x = clang::Widen(Regrouped(input, grouped));
  const Tensor normalised = (x - Statistic(mean, input, scale.shape(), "mean")) * scale;
  const Tensor gradient = clang::Widen(Regrouped(grad_out, grouped));
  const Tensor scaled =
      weight ? gradient * Statistic(*weight, input, {groups, grouped[2], 1}, "weight") : gradient;

  TensorTriple results;
  auto& [of_input, of_weight, of_bias] = results;
  if (for_input) {
    of_input = Finished(NormInputGradient(scaled, normalised, scale, {2, 3}), input.shape(),
                        input.dtype(), SuggestedFormat(input));
  }
  if (for_weight) {
    of_weight = Finished(clang::sum(gradient * normalised, {0, 3}), {channels}, weight->dtype());
  }
  if (for_bias) of_bias = Finished(clang::sum(gradient, {0, 3}), {channels}, weight->dtype());
  return results;
}

SymInt CountConvolutionBackward(Values args, const Value& result) {
  const std::vector<Value> gradients = result.Items();
  const int count = (gradients[0].is_tensor() ? 1 : 0) + (gradients[1].is_tensor() ? 1 : 0);
  return count * MultiplyAddsOfConvolution(args[1].tensor(), args[2].tensor(), args[0].tensor(),
                                           args[7].integer() != 0);
}

}  // namespace

TM_TORCH_FAMILY(backward);

TM_OP(adaptive_avg_pool2d_backward, AdaptiveAvgPoolBackward,
      "aten::_adaptive_avg_pool2d_backward(grad_output, self)", kLeaf, kFloats);
TM_OP(avg_pool2d_backward, AvgPoolBackward,
      "aten::avg_pool2d_backward(grad_output, self, kernel_size, stride, padding, ceil_mode, "
      "count_include_pad, divisor_override)",
      kLeaf, kFloats | kInt64);
TM_OP(max_pool2d_with_indices_backward, MaxPoolBackward,
      "aten::max_pool2d_with_indices_backward(grad_output, self, kernel_size, stride, padding, "
      "dilation, ceil_mode, indices)",
      kOwnLayout, kFloats);
TM_OP(convolution_backward, ConvolutionBackward,
      "aten::convolution_backward(grad_output, input, weight, bias_sizes, stride, padding, "
      "dilation, transposed, output_padding, groups, output_mask)",
      kLeaf, kFloats);
TM_OP(embedding_dense_backward, EmbeddingBackward,
      "aten::embedding_dense_backward(grad_output, indices, num_weights, padding_idx, "
      "scale_grad_by_freq)",
      kPlain, kCommonDTypes | kComplex32);
TM_OP(native_layer_norm_backward, LayerNormBackward,
      "aten::native_layer_norm_backward(grad_out, input, normalized_shape, mean, rstd, weight, "
      "bias, output_mask)",
      kOwnLayout, kFloats);
TM_OP(native_group_norm_backward, GroupNormBackward,
      "aten::native_group_norm_backward(grad_out, input, mean, rstd, weight, N, C, HxW, group, "
      "output_mask)",
      kOwnLayout, kFloats);

TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_RULE(FlopRules, CountConvolutionBackward, convolution_backward);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::Loop, this_family);

}  // namespace tensormeta::torch
