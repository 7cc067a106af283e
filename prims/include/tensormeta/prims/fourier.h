// Discrete Fourier transforms, with no scaling. Results are contiguous. In all:
//   1. The dtype is one that the prim takes.
//   2. There is a dimension to transform. They are those of `a`, increasing, and none is empty.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Complex to complex. Along each of `dims`, of size n, result[k] is the sum over j of
// a[j] * exp(-2i * pi * j * k / n). The inverse has a positive exponent.
// Example: fft(tensor([0, 1 + 0j, 0, 0]), (0,), False) gives [1 + 0j, -1j, -1 + 0j, 1j]
extern const Op<Tensor(const Tensor& a, Ints dims, bool inverse)> fft;

// The first n / 2 + 1 frequencies of n real values.
// Example: rfft(tensor([1.0, 2.0, 3.0, 4.0]), 0) gives [10 + 0j, -2 + 2j, -2 + 0j]
extern const Op<Tensor(const Tensor& a, int64_t dim)> rfft;

// The inverse transform of the `size` frequencies of real values that begin with these.
//   3. `size` is positive, and a.size(dim) is size / 2 + 1.
// Example: irfft(tensor([10, -2 + 2j, -2]), 0, 4) gives [4.0, 8.0, 12.0, 16.0]
extern const Op<Tensor(const Tensor& a, int64_t dim, SymInt size)> irfft;

}  // namespace tensormeta::prims
