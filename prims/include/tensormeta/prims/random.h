// Independent random draws. Results are contiguous. In all:
//   1. No size is negative.
//   2. The dtype is one that the prim gives.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

using DrawOp = Op<Tensor(SymInts shape, DType dtype, Device device)>;

// Floating values: uniform on [0, 1), and normal with mean 0 and variance 1.
extern const DrawOp uniform;
extern const DrawOp normal;

// int64 values, uniform from `low` to `high` - 1.
//   3. low < high.
extern const Op<Tensor(SymInts shape, SymInt low, SymInt high, Device device)> randint;

}  // namespace tensormeta::prims
