// Where values stand among others.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& sorted_sequence, const Operand& self, bool out_int32,
                       bool right, std::optional<std::string_view> side, const MaybeTensor& sorter)>
    searchsorted;
extern const Op<Tensor(const Operand& self, const Tensor& boundaries, bool out_int32, bool right)>
    bucketize;

extern const Op<Tensor(const Operand& elements, const Operand& test_elements, bool assume_unique,
                       bool invert)>
    isin;

}  // namespace tensormeta::torch
