// Ops between counts and what they count.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, SymInt repeats, std::optional<int64_t> dim,
                       std::optional<SymInt> output_size)>
    repeat_interleave;
extern const Op<Tensor(const Tensor& self, const Tensor& repeats, std::optional<int64_t> dim,
                       std::optional<SymInt> output_size)>
    repeat_interleave_tensor;
// Each position i, repeats[i] times.
extern const Op<Tensor(const Tensor& repeats, std::optional<SymInt> output_size)>
    repeat_interleave_positions;

extern const Op<Tensor(const Tensor& self, const MaybeTensor& weights, SymInt minlength)> bincount;
extern const Op<Tensor(const Tensor& self, SymInt num_classes)> one_hot;

}  // namespace tensormeta::torch
