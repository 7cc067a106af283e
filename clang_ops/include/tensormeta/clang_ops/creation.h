// New tensors, all contiguous. Numbers are cast to the dtype.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

extern const Op<Tensor(SymInts shape, DType dtype, Device device)> empty;
extern const Op<Tensor(SymInts shape, const Scalar& value, DType dtype, Device device)> full;
extern const Op<Tensor(Scalars values, SymInts shape, DType dtype, Device device)> constant;

// The int64 positions along `dim` of `shape`. The other dimensions have size 1, to broadcast.
extern const Op<Tensor(SymInts shape, int64_t dim, Device device)> positions;

// With the dtype and device of `like`.
inline Tensor Full(SymInts shape, const Scalar& value, const Tensor& like) {
  return full(shape, value, like.dtype(), like.device());
}
// 0, 1, ..., length - 1, as int64.
inline Tensor Iota(SymInt length, Device device) { return positions({length}, 0, device); }

}  // namespace tensormeta::clang
