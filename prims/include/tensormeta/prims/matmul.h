#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// [..., m, k] times [..., k, n] or times one matrix [k, n], giving a contiguous [..., m, n].
//   1. Both have 2 dimensions or more.
//   2. They have the same dtype, a number, and the same device.
//   3. The inner sizes are equal.
//   4. Unless `b` is one matrix, they have the same batch dimensions.
extern const Op<Tensor(const Tensor& a, const Tensor& b)> matmul;

}  // namespace tensormeta::prims
