// The weights of samples at given distances from a point.
#pragma once

#include "tensormeta/clang_ops/elementwise.h"

namespace tensormeta::onnx {

inline Tensor LinearWeights(const Tensor& distances) { return clang::maximum(1 - distances, 0); }

// Keys's kernel, with the coefficient `a`.
inline Tensor CubicWeights(const Tensor& distances, double a) {
  const Tensor d = clang::minimum(distances, 2);
  const Tensor near = (d * (a + 2) - (a + 3)) * d * d + 1;
  const Tensor far = (((d - 5) * d + 8) * d - 4) * a;
  return clang::where(clang::le(d, 1), near, far);
}

}  // namespace tensormeta::onnx
