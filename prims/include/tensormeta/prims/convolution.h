// Convolution over any number of spatial dimensions.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Correlates `a`, [batch, in, ...], with `weight`, [out, in / groups, ...], giving a contiguous
// [batch, out, ...]. If it is transposed, `weight` is [in, out / groups, ...].
//   1. `a` and `weight` have the same rank, from 3 to 5.
//   2. They and `bias` have the same dtype, a number, and the same device.
//   3. Each list has an entry for each spatial dimension.
//   4. Strides, dilations, kernel sizes and `groups` are positive, and no padding is negative.
//   5. The channels are as above, `out` is positive, and `bias` is [out].
//   6. The result has an element along each spatial dimension.
//   7. If it is transposed, each output padding is below its stride or its dilation.
extern const Op<Tensor(const Tensor& a, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, SymInts padding, SymInts dilation, bool transposed,
                       SymInts output_padding, SymInt groups)>
    convolution;

// Checks those constraints, in a user's terms, and gives the result's shape.
Shape ConvolutionShape(const Tensor& a, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, SymInts padding, SymInts dilation, bool transposed,
                       SymInts output_padding, SymInt groups);

}  // namespace tensormeta::prims
