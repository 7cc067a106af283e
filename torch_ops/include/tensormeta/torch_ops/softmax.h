// Softmax and its relatives, in every spelling.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// The input is converted to `dtype` first.
extern const Op<Tensor(const Tensor& self, int64_t dim, std::optional<DType> dtype)> softmax,
    log_softmax, safe_softmax;

// torch.nn.functional's, which guess a missing `dim` from the rank.
extern const Op<Tensor(const Tensor& input, std::optional<int64_t> dim, int64_t stacklevel,
                       std::optional<DType> dtype)>
    nn_softmax, nn_log_softmax, softmin;

extern const Op<Tensor(const Tensor& logits, const Operand& tau, bool hard, double eps,
                       int64_t dim)>
    gumbel_softmax;

// Leaves out the elements at which `mask` is true. For a 4-d input, a 2-d mask is over the last two
// dimensions if `mask_type` is 0, and over the first and the last if it is 1.
extern const Op<Tensor(const Tensor& self, const Tensor& mask, std::optional<int64_t> dim,
                       std::optional<int64_t> mask_type)>
    masked_softmax;

// ATen's _softmax and _log_softmax, and their gradients.
extern const Op<Tensor(const Tensor& self, int64_t dim, bool half_to_float)> softmax_kernel,
    log_softmax_kernel;
extern const Op<Tensor(const Tensor& grad_output, const Tensor& output, int64_t dim,
                       DType input_dtype)>
    softmax_backward_data, log_softmax_backward_data;

}  // namespace tensormeta::torch
