// Discrete Fourier transforms, with no scaling. Results are contiguous. In all:
//   1. The dtype is one that the prim takes.
//   2. There is a dimension to transform. They are those of `a`, increasing, and none is empty.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Complex to complex. The inverse has a positive exponent.
extern const Op<Tensor(const Tensor& a, Ints dims, bool inverse)> fft;

// The first n / 2 + 1 frequencies of n real values.
extern const Op<Tensor(const Tensor& a, int64_t dim)> rfft;

// The `size` real values that have these first frequencies.
//   3. `size` is positive, and a.size(dim) is size / 2 + 1.
extern const Op<Tensor(const Tensor& a, int64_t dim, SymInt size)> irfft;

}  // namespace tensormeta::prims
