// Convolution over any number of spatial dimensions.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Correlates `a`, [batch, in, ...], with `weight`, [out, in / groups, ...], giving a contiguous
// [batch, out, ...] to which `bias` is added. Along each spatial dimension, position i of the
// result meets position k of the kernel at i * stride + k * dilation - padding in `a`, which is 0
// outside. The channels form `groups` blocks, and each block of the result reads its own of `a`.
// If it is transposed, `weight` is [in, out / groups, ...], `a` and the result change places in
// that formula, and the result is longer by `output_padding` at its far end.
//   1. `a` and `weight` have the same rank, from 3 to 5.
//   2. They and `bias` have the same dtype, a number, and the same device.
//   3. Each list has an entry for each spatial dimension.
//   4. Strides, dilations, kernel sizes and `groups` are positive, and no padding is negative.
//   5. The channels are as above, `out` is positive, and `bias` is [out].
//   6. The result has an element along each spatial dimension.
//   7. If it is transposed, each output padding is below its stride or its dilation.
// Example: convolution(tensor([[[1, 2, 3]]]), tensor([[[1, 10]]]), None, (1,), (1,), (1,), False,
//     (0,), 1) gives [[[10, 21, 32, 3]]]
extern const Op<Tensor(const Tensor& a, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, SymInts padding, SymInts dilation, bool transposed,
                       SymInts output_padding, SymInt groups)>
    convolution;

// Checks those constraints, in a user's terms, and gives the result's shape.
Shape ConvolutionShape(const Tensor& a, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, SymInts padding, SymInts dilation, bool transposed,
                       SymInts output_padding, SymInt groups);

}  // namespace tensormeta::prims
