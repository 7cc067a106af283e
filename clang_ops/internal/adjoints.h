// The transposes of linear ops, which gradient rules and ATen's backward ops share. Each takes the
// cotangent of the op's result and the shape of its operand. Dimensions are canonical.
#pragma once

#include "tensormeta/meta/tensor.h"

namespace tensormeta::clang {

// Of a reduction that drops `dims`, which are increasing.
Tensor SumAdjoint(const Tensor& grad, SymInts shape, Ints dims);
Tensor CumsumAdjoint(const Tensor& grad, int64_t dim);

// `start` is in range.
Tensor SliceAdjoint(const Tensor& grad, SymInts shape, int64_t dim, SymInt start, SymInt step);
Tensor UnfoldAdjoint(const Tensor& grad, SymInts shape, int64_t dim, SymInt step);

Tensor TakeAdjoint(const Tensor& grad, SymInts shape, int64_t dim, const Tensor& index);
Tensor GatherAdjoint(const Tensor& grad, SymInts shape, int64_t dim, const Tensor& index);

// Of the Jacobians at this result, in the dtype that eager computes in. `dim` may be negative.
Tensor SoftmaxAdjoint(const Tensor& grad, const Tensor& result, int64_t dim);
Tensor LogSoftmaxAdjoint(const Tensor& grad, const Tensor& result, int64_t dim);

// The parameters of prims::convolution that place its windows.
struct ConvolutionWindows {
  SymInts stride;
  SymInts padding;
  SymInts dilation;
  bool transposed = false;
  SymInt groups = 1;
};
// Neither conjugates its other operand.
Tensor ConvolutionInputAdjoint(const Tensor& grad, SymInts shape, const Tensor& weight,
                               const ConvolutionWindows& windows);
Tensor ConvolutionWeightAdjoint(const Tensor& grad, SymInts shape, const Tensor& input,
                                const ConvolutionWindows& windows);

}  // namespace tensormeta::clang
