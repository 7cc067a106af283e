// Reductions over consecutive runs of elements along one dimension.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// The runs are given by `offsets`, or else by `lengths`. Their values are checked only in a run.
extern const Op<Tensor(const Tensor& data, std::string_view reduce, const MaybeTensor& lengths,
                       const MaybeTensor& indices, const MaybeTensor& offsets, int64_t axis,
                       bool unsafe, std::optional<Scalar> initial)>
    segment_reduce;

}  // namespace tensormeta::torch
