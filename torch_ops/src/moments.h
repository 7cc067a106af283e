// What the normalisations share.
#pragma once

#include <initializer_list>

#include "family.h"

namespace tensormeta::torch {

// Over some dimensions, which they keep, and in the dtype of the computation.
struct Moments {
  Moments(const Tensor& a, Ints dims);

  SymInt count;
  Tensor mean;
  // `a` less its mean.
  Tensor centered;
  // Without Bessel's correction.
  Tensor variance;
};

// Checks the parameters that are given, and returns the dtype of the statistics that eager saves.
// Parameters have the input's dtype, except that all may be float32 for a 16-bit input.
DType StatisticsType(const Tensor& input, std::initializer_list<const MaybeTensor*> parameters);

// a * weight + bias, with one weight and bias for each channel.
Tensor ScaleChannels(Tensor a, const MaybeTensor& weight, const MaybeTensor& bias);

// `a` in `dtype`, outside the autograd graph.
Tensor Saved(const Tensor& a, DType dtype);

}  // namespace tensormeta::torch
