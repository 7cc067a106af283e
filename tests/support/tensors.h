// Short ways to make tensors and to state what they should look like.
#pragma once

#include <string>

#include "tensormeta/meta/tensor.h"
#include "tensormeta/meta/text.h"

namespace tensormeta {

inline constexpr Device kCuda(DeviceType::kCuda);

inline Tensor Strided(SymInts shape, SymInts strides, SymInt offset = 0, DType dtype = kFloat32) {
  return Tensor::Strided(shape, strides, dtype, kCpu, offset);
}

// Such as "float32[2, 3] by [3, 1] at 0".
inline std::string LayoutOf(const Tensor& a) {
  return Text(a, " by ", a.strides(), " at ", a.offset());
}

}  // namespace tensormeta
