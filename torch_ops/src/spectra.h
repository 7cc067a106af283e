// The three kinds of Fourier transform, with the layouts that eager gives them.
#pragma once

#include <cstdint>

#include "family.h"

namespace tensormeta::torch {

// What a transform is divided by. The values are ATen's.
enum class Scaling : uint8_t { kNone, kByRootOfSize, kBySize };

// `dims` are canonical and distinct, and the last of them is the one that is halved. The dtype is
// one that CheckTransformable accepts.
Tensor ComplexToComplex(const Tensor& a, Ints dims, Scaling scaling, bool forward);
Tensor RealToComplex(const Tensor& a, Ints dims, Scaling scaling, bool onesided);
Tensor ComplexToReal(const Tensor& a, Ints dims, Scaling scaling, SymInt last_size);

// Raises unless there is a transform for `dtype` on that device.
void CheckTransformable(DType dtype, Device device);

}  // namespace tensormeta::torch
