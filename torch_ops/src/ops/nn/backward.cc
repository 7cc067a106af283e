// The backward ops of convolution, max pooling and embeddings.
#include "tensormeta/torch_ops/backward.h"

#include "backward_ops.h"
#include "clang_ops/internal/adjoints.h"
#include "pointwise.h"
#include "regroup.h"
#include "spatial.h"
#include "tensormeta/prims/convolution.h"
#include "tensormeta/prims/indexing.h"
#include "tensormeta/torch_ops/pooling.h"

namespace tensormeta::torch {
namespace {

TensorTriple ConvolutionBackward(const Tensor& grad_output, const Tensor& input,
                                 const Tensor& weight, std::optional<SymInts> /*bias_sizes*/,
                                 SymInts stride, SymInts padding, SymInts dilation, bool transposed,
                                 SymInts output_padding, SymInt groups, Scalars output_mask) {
  const Dims wanted = ReadMask(output_mask, 3);
  const int64_t count = weight.rank() - 2;
  TM_CHECK(count >= 1, "weight must have at least 3 dimensions, not ", weight.rank());
  const Shape steps = PerDim(stride, count, "stride");
  const Shape margins = PerDim(padding, count, "padding");
  const Shape spacing = PerDim(dilation, count, "dilation");
  const Shape extra = PerDim(output_padding, count, "output_padding");
  Shape shape = prims::ConvolutionShape(input, weight, std::nullopt, steps, margins, spacing,
                                        transposed, extra, groups);
  const SymInt channels = shape[1];
  // Eager gives no channels for none.
  if (input.size(1).Is(0)) shape[1] = 0;
  CheckGradient(grad_output, input, shape);
  const clang::ConvolutionWindows windows = {steps, margins, spacing, transposed, groups};
  const bool channels_last = ConvolvesChannelsLast(input, weight, steps, extra, groups);

  TensorTriple results;
  auto& [of_input, of_weight, of_bias] = results;
  if (wanted[0] != 0) {
    of_input = WithChannelsLastIf(
        channels_last, clang::ConvolutionInputAdjoint(grad_output, input.shape(), weight, windows));
  }
  if (wanted[1] != 0) {
    of_weight = WithChannelsLastIf(channels_last, clang::ConvolutionWeightAdjoint(
                                                      grad_output, weight.shape(), input, windows));
  }
  if (wanted[2] != 0) {
    of_bias = shape[1].Is(0) ? clang::Full({channels}, 0, input)
                             : clang::sum(grad_output, OtherDims(input.rank(), {1}));
  }
  return results;
}

// Adds each gradient at its index, which counts through the last `count` dimensions.
Tensor AtIndices(const Tensor& grad_output, const Tensor& self, const Tensor& indices,
                 int64_t count) {
  CheckImageRank(self, count);
  CheckImageRank(grad_output, count);
  CheckGradient(grad_output, self, WithSpatial(self, grad_output.shape().last(count)));
  CheckDType(indices.dtype(), kInt64, "indices");
  CheckSameShape(indices, grad_output, "indices and the gradient");
  CheckSameDevice(indices, grad_output, "indices and the gradient");
  const auto planes = [&](const Tensor& a) {
    return Joined(a.shape().first(a.rank() - count), {Product(a.shape().last(count))});
  };
  const Tensor positions = Regrouped(indices, planes(indices));
  const Tensor sums =
      clang::GatherAdjoint(Regrouped(grad_output, planes(indices)), planes(self), -1, positions);
  return Replacing(self, Regrouped(sums, self.shape()));
}

template <int64_t kCount>
Tensor MaxPoolBackward(const Tensor& grad_output, const Tensor& self, SymInts kernel_size,
                       SymInts stride, SymInts padding, SymInts dilation, bool ceil_mode,
                       const Tensor& indices) {
  const auto& pool = kCount == 2 ? max_pool2d : max_pool3d;
  CheckGradient(grad_output, self,
                OutputShape(pool, self, kernel_size, stride, padding, dilation, ceil_mode));
  return WithFormat(AtIndices(grad_output, self, indices, kCount), SuggestedFormat(self));
}

template <int64_t kCount>
Tensor AdaptiveMaxPoolBackward(const Tensor& grad_output, const Tensor& self,
                               const Tensor& indices) {
  return WithFormat(AtIndices(grad_output, self, indices, kCount),
                    kCount == 2 ? SuggestedFormat(self) : MemoryFormat::kContiguous);
}

template <int64_t kCount>
Tensor FractionalMaxPoolBackward(const Tensor& grad_output, const Tensor& self,
                                 SymInts /*kernel_size*/, SymInts output_size,
                                 const Tensor& indices) {
  CheckImageRank(self, kCount);
  CheckGradient(grad_output, self, WithSpatial(self, PerDim(output_size, kCount, "output_size")));
  return AtIndices(grad_output, self, indices, kCount);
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

void CheckDense(bool sparse) {
  TM_CHECK_AS(kUnsupported, !sparse, "sparse gradients are not supported: pass sparse=False");
}

Tensor AnyEmbeddingBackward(const Tensor& grad, const Tensor& indices, SymInt num_weights,
                            SymInt padding_idx, bool scale_grad_by_freq, bool sparse) {
  CheckDense(sparse);
  return embedding_dense_backward(grad, indices, num_weights, padding_idx, scale_grad_by_freq);
}

// The bag of each index. The forward pass leaves `offset2bag` empty where it did not need it.
Tensor BagOfEach(const Tensor& indices, const Tensor& offsets, const Tensor& offset2bag) {
  TM_CHECK(indices.rank() == 1 && offsets.rank() == 1, "indices and offsets must be vectors");
  if (!offset2bag.numel().Is(0)) return offset2bag;
  const SymInt length = indices.size(0);
  const Tensor none = clang::full({length + 1}, 0, kInt64, indices.device());
  const Tensor started = clang::cumsum(clang::scatter(none, 0, offsets, 1, "sum"), 0);
  return clang::narrow(started, 0, 0, length) - 1;
}

// The gradient of the bag of each index. One that is past the last bag gets zeros.
Tensor OfEachIndex(const Tensor& grad, const Tensor& indices, const Tensor& bags) {
  TM_CHECK(grad.rank() == 2, "the gradient must have a row for each bag, not shape ", grad.shape());
  CheckSameShape(indices, bags, "indices and offset2bag");
  return clang::take(PaddedAlong(grad, 0, 0, 1), 0, bags);
}

Tensor DenseBagBackward(const Tensor& grad, const Tensor& indices, const Tensor& offset2bag,
                        const Tensor& bag_size, const Tensor& maximum_indices, SymInt num_weights,
                        bool scale_grad_by_freq, int64_t mode,
                        const MaybeTensor& per_sample_weights, SymInt padding_idx) {
  constexpr int64_t kMean = 1;
  constexpr int64_t kMax = 2;
  if (mode == kMax) {
    CheckSameShape(grad, maximum_indices, "the gradient and maximum_indices");
    const Tensor is_filled = clang::unsqueeze(clang::gt(bag_size, 0), {1});
    const Tensor rows = clang::where(is_filled, maximum_indices, 0);
    return clang::GatherAdjoint(clang::where(is_filled, grad, 0), {num_weights, grad.size(1)}, 0,
                                rows);
  }
  const Tensor each =
      mode == kMean ? grad / clang::unsqueeze(clang::maximum(bag_size, 1), {1}) : grad;
  Tensor rows = OfEachIndex(each, indices, offset2bag);
  if (per_sample_weights) rows = rows * clang::unsqueeze(*per_sample_weights, {1});
  return EmbeddingBackward(rows, indices, num_weights, padding_idx, scale_grad_by_freq);
}

Tensor BagBackward(const Tensor& grad, const Tensor& indices, const Tensor& offsets,
                   const Tensor& offset2bag, const Tensor& bag_size, const Tensor& maximum_indices,
                   SymInt num_weights, bool scale_grad_by_freq, int64_t mode, bool sparse,
                   const MaybeTensor& per_sample_weights, SymInt padding_idx) {
  CheckDense(sparse);
  return DenseBagBackward(grad, indices, BagOfEach(indices, offsets, offset2bag), bag_size,
                          maximum_indices, num_weights, scale_grad_by_freq, mode,
                          per_sample_weights, padding_idx);
}

Tensor SampleWeightsBackward(const Tensor& grad, const Tensor& weight, const Tensor& indices,
                             const Tensor& offsets, const Tensor& offset2bag, int64_t mode,
                             SymInt padding_idx) {
  TM_CHECK(mode == 0, "per_sample_weights goes only with mode 0, which sums");
  const Tensor rows = OfEachIndex(grad, indices, BagOfEach(indices, offsets, offset2bag));
  const Tensor products = clang::sum(rows * clang::take(weight, 0, indices), {1});
  return clang::where(clang::eq(indices, padding_idx), 0, products);
}

}  // namespace

TM_TORCH_FAMILY(backward);

TM_OP(convolution_backward, ConvolutionBackward,
      "aten::convolution_backward(grad_output, input, weight, bias_sizes, stride, padding, "
      "dilation, transposed, output_padding, groups, output_mask)",
      kOwnLayout, kFloats);

#define TM_MAX "(grad_output, self, kernel_size, stride, padding, dilation, ceil_mode, indices)"
#define TM_FRACTIONAL "(grad_output, self, kernel_size, output_size, indices)"
TM_OP(max_pool2d_with_indices_backward, MaxPoolBackward<2>,
      "aten::max_pool2d_with_indices_backward" TM_MAX, kOwnLayout, kFloats);
TM_OP(max_pool3d_with_indices_backward, MaxPoolBackward<3>,
      "aten::max_pool3d_with_indices_backward" TM_MAX, kOwnLayout, kFloats);
TM_OP(adaptive_max_pool2d_backward, AdaptiveMaxPoolBackward<2>,
      "aten::adaptive_max_pool2d_backward(grad_output, self, indices)", kOwnLayout, kFloats);
TM_OP(adaptive_max_pool3d_backward, AdaptiveMaxPoolBackward<3>,
      "aten::adaptive_max_pool3d_backward(grad_output, self, indices)", kOwnLayout, kFloats);
TM_OP(fractional_max_pool2d_backward, FractionalMaxPoolBackward<2>,
      "aten::fractional_max_pool2d_backward" TM_FRACTIONAL, kPlain, kFloats);
TM_OP(fractional_max_pool3d_backward, FractionalMaxPoolBackward<3>,
      "aten::fractional_max_pool3d_backward" TM_FRACTIONAL, kPlain, kFloats);

TM_OP(embedding_dense_backward, EmbeddingBackward,
      "aten::embedding_dense_backward(grad_output, indices, num_weights, padding_idx, "
      "scale_grad_by_freq)",
      kPlain, kCommonDTypes | kComplex32);
TM_OP(
    embedding_backward, AnyEmbeddingBackward,
    "aten::embedding_backward(grad, indices, num_weights, padding_idx, scale_grad_by_freq, sparse)",
    kPlain, kCommonDTypes | kComplex32);
TM_OP(
    embedding_bag_backward, BagBackward,
    "aten::_embedding_bag_backward(grad, indices, offsets, offset2bag, bag_size, maximum_indices, "
    "num_weights, scale_grad_by_freq, mode, sparse, per_sample_weights, padding_idx=-1)",
    kPlain, kFloats);
TM_OP(embedding_bag_dense_backward, DenseBagBackward,
      "aten::_embedding_bag_dense_backward(grad, indices, offset2bag, bag_size, maximum_indices, "
      "num_weights, scale_grad_by_freq, mode, per_sample_weights, padding_idx=-1)",
      kPlain, kFloats);
TM_OP(
    embedding_bag_per_sample_weights_backward, SampleWeightsBackward,
    "aten::_embedding_bag_per_sample_weights_backward(grad, weight, indices, offsets, offset2bag, "
    "mode, padding_idx=-1)",
    kPlain, kFloats);

}  // namespace tensormeta::torch
