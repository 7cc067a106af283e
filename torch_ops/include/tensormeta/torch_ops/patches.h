// Images as columns of sliding patches, and back.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// The nn forms take one integer for a pair, and the ATen forms have no defaults.
extern const Op<Tensor(const Tensor& input, SymInts kernel_size, SymInts dilation, SymInts padding,
                       SymInts stride)>
    nn_unfold, im2col;
extern const Op<Tensor(const Tensor& input, SymInts output_size, SymInts kernel_size,
                       SymInts dilation, SymInts padding, SymInts stride)>
    nn_fold, col2im;

}  // namespace tensormeta::torch
