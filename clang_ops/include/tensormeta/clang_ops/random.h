// Independent random draws, contiguous, in a floating or complex dtype. The two parts of a complex
// value are drawn separately.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

// On [0, 1).
extern const Op<Tensor(SymInts shape, DType dtype, Device device)> uniform;
// With mean 0 and variance 1.
extern const Op<Tensor(SymInts shape, DType dtype, Device device)> normal;

}  // namespace tensormeta::clang
