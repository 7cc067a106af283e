// Matrix products.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// [..., m, k] times [..., k, n] or times one matrix [k, n], giving a contiguous [..., m, n].
//   1. Both have 2 dimensions or more.
//   2. They have the same dtype, a number, and the same device.
//   3. The inner sizes are equal.
//   4. Unless `b` is one matrix, they have the same batch dimensions.
// Example: matmul(tensor([[1, 2], [3, 4]]), tensor([[1], [10]])) gives [[21], [43]]
extern const Op<Tensor(const Tensor& a, const Tensor& b)> matmul;

// One product for each of g groups. Group i covers the positions from ends[i - 1], or 0, up to
// ends[i] of a dimension that the ranks choose. The result is contiguous, and 0 outside all groups.
//   [m, k] and [g, k, n] give [m, n]: the groups divide m.
//   [g, m, k] and [k, n] give [m, n]: the groups divide n.
//   [m, k] and [k, n] give [g, m, n]: the groups divide k.
//   1. One operand is a matrix, and the other a matrix or a batch of g.
//   2. They have the same dtype, a floating one, and the same device.
//   3. The inner sizes are equal, unless the groups divide them.
//   4. `ends` is an int32 vector of length g, on that device.
// Example: grouped_matmul(tensor([[1.0], [2.0], [3.0]]), tensor([[[10.0]], [[100.0]]]), tensor([1,
//     2], dtype=int32)) gives [[10.0], [200.0], [0.0]]
extern const Op<Tensor(const Tensor& a, const Tensor& b, const Tensor& ends)> grouped_matmul;

}  // namespace tensormeta::prims
