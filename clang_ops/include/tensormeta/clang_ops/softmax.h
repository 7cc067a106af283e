// Normalised exponentials of floating tensors. Halves are computed in float32 and converted back.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

extern const Op<Tensor(const Tensor& a, int64_t dim)> softmax, log_softmax;

// As softmax, but a row that is all -inf gives zeros and not NaN, as attention needs.
extern const Op<Tensor(const Tensor& a, int64_t dim)> safe_softmax;

// Also takes complex tensors and integers. No elements give -inf.
extern const Op<Tensor(const Tensor& a, Ints dims, bool keepdim)> logsumexp;

}  // namespace tensormeta::clang
