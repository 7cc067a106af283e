// Sequences of different lengths: packing them, and aligning them with labels.
#pragma once

#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<TensorPair(const Tensor& input, const Tensor& lengths, bool batch_first)>
    pack_padded_sequence;
extern const Op<TensorPair(const Tensor& data, const Tensor& batch_sizes, bool batch_first,
                           const Scalar& padding_value, SymInt total_length)>
    pad_packed_sequence;
extern const Op<Tensor(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                       const Tensor& target_lengths, int64_t blank, int64_t reduction,
                       bool zero_infinity)>
    aten_ctc_loss, ctc_loss;
extern const Op<Tensor(const Tensor& log_probs, const Tensor& targets, SymInts input_lengths,
                       SymInts target_lengths, int64_t blank, int64_t reduction,
                       bool zero_infinity)>
    aten_ctc_loss_lists, ctc_loss_lists;
extern const Op<TensorPair(const Tensor& log_probs, const Tensor& targets, SymInts input_lengths,
                           SymInts target_lengths, int64_t blank, bool zero_infinity)>
    native_ctc_loss;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                       const Tensor& target_lengths, int64_t blank, std::string_view reduction,
                       bool zero_infinity)>
    ctc_loss;
extern const Op<Tensor(const Tensor& log_probs, const Tensor& targets, SymInts input_lengths,
                       SymInts target_lengths, int64_t blank, std::string_view reduction,
                       bool zero_infinity)>
    ctc_loss_lists;

}  // namespace nn

}  // namespace tensormeta::torch
