// The gradient of the convolution prim. This layer has no op of its own for it.
#include "tensormeta/prims/convolution.h"

#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/clang_ops/core.h"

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

}  // namespace tensormeta::clang
