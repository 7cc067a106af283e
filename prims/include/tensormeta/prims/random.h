// Independent random draws. Results are contiguous. In all:
//   1. No size is negative.
//   2. The dtype is one that the prim gives.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

using DrawOp = Op<Tensor(SymInts shape, DType dtype, Device device)>;

// Floating values, uniform on [0, 1).
// Example: uniform((2, 3), float32, cpu).shape gives (2, 3)
extern const DrawOp uniform;

// Floating values, normal with mean 0 and variance 1.
// Example: normal((2, 3), float32, cpu).shape gives (2, 3)
extern const DrawOp normal;

// int64 values, uniform from `low` to `high` - 1.
//   3. low < high.
// Example: randint((2,), 4, 5, cpu) gives [4, 4]
extern const Op<Tensor(SymInts shape, SymInt low, SymInt high, Device device)> randint;

}  // namespace tensormeta::prims
