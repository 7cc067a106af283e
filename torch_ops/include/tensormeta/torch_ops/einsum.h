#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// `path` lists the pairs of operands to contract in turn, as opt_einsum gives them. Without it they
// are contracted from the left. With one operand and nothing to sum, the result is a view.
extern const Op<Tensor(std::string_view equation, Tensors tensors, std::optional<Ints> path)>
    einsum;

}  // namespace tensormeta::torch
