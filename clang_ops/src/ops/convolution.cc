// The gradient of the convolution prim. This layer has no op of its own for it.
#include "tensormeta/prims/convolution.h"

#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "prims/internal/view_inverses.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/clang_ops/views.h"

namespace tensormeta::clang {
namespace {

Gradients ConvolutionGradient(const Backward& out, const Tensor& a, const Tensor& weight,
                              const MaybeTensor& /*bias*/, SymInts stride, SymInts padding,
                              SymInts dilation, bool transposed, SymInts /*output_padding*/,
                              SymInt groups) {
  const ConvolutionWindows windows = {stride, padding, dilation, transposed, groups};
  return out.Each(
      [&] { return ConvolutionInputAdjoint(out.grad, a.shape(), Conj(weight), windows); },
      [&] { return ConvolutionWeightAdjoint(out.grad, weight.shape(), Conj(a), windows); },
      [&] { return sum(out.grad, OtherDims(a.rank(), {1})); });
}

}  // namespace

OpFamily convolution_family = {"convolution", Layer::kClang};

TM_GRADIENT(prims::convolution, ConvolutionGradient);

namespace {

// Examples that share a weight join the convolution's own batch, and others become further groups.
Tensor BatchConvolution(const Batch& batch, const Tensor& a, const Tensor& weight,
                        const MaybeTensor& bias, SymInts stride, SymInts padding, SymInts dilation,
                        bool transposed, SymInts output_padding, SymInt groups) {
  const auto convolve = [&](const Tensor& input, const Tensor& kernel, const MaybeTensor& offset,
                            SymInt blocks) {
    return prims::convolution(input, kernel, offset, stride, padding, dilation, transposed,
                              output_padding, blocks);
  };
  if (!batch.Has(weight) && !(bias && batch.Has(*bias))) {
    const Tensor joined = convolve(batching::Merged(batch(a), 0), weight, bias, groups);
    return prims::Reshaped(joined, batch.Before(WithSize(joined.shape(), 0, a.size(0))));
  }
  const Tensor input = batching::Merged(transpose(batch(a), 0, 1), 1);
  const Tensor kernel = batching::Merged(batch(weight), 0);
  const MaybeTensor offset = bias ? MaybeTensor(batching::Merged(batch(*bias), 0)) : std::nullopt;
  const Tensor grouped = convolve(input, kernel, offset, groups * batch.size());
  const SymInt channels = transposed ? weight.size(1) * groups : weight.size(0);
  const Shape apart = WithInserted(WithSize(grouped.shape(), 1, channels), 1, batch.size());
  return transpose(prims::Reshaped(grouped, apart), 0, 1);
}

}  // namespace

TM_BATCHING(prims::convolution, BatchConvolution);

}  // namespace tensormeta::clang
