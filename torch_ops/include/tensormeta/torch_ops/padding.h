// Padding in every mode. Amounts come in pairs, from the last dimension inward.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& input, SymInts pad, std::string_view mode,
                       const std::optional<Scalar>& value)>
    pad;
extern const Op<Tensor(const Tensor& self, SymInts pad, const Scalar& value)> constant_pad_nd;
extern const Op<Tensor(const Tensor& self, SymInts padding)> reflection_pad1d, reflection_pad2d,
    reflection_pad3d, replication_pad1d, replication_pad2d, replication_pad3d, pad_circular;

extern const Op<Tensor(Tensors sequences, bool batch_first, const Scalar& padding_value,
                       std::string_view padding_side)>
    pad_sequence;

}  // namespace tensormeta::torch
