#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

// As torch.matmul: vectors are taken as a row or a column, and batch dimensions broadcast.
extern const Op<Tensor(const Tensor& a, const Tensor& b)> matmul;

}  // namespace tensormeta::clang
