// Rows of a table, one by one or reduced in bags.
#pragma once

#include <optional>
#include <string_view>
#include <tuple>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& weight, const Tensor& indices, SymInt padding_idx,
                       bool scale_grad_by_freq, bool sparse)>
    embedding;
extern const Op<Tensor(const Tensor& input, const Tensor& weight, std::optional<SymInt> padding_idx,
                       std::optional<double> max_norm, double norm_type, bool scale_grad_by_freq,
                       bool sparse)>
    nn_embedding;
extern const Op<Tensor(const Tensor& self, const Tensor& indices, double max_norm,
                       double norm_type)>
    embedding_renorm_;

extern const Op<Tensor(const Tensor& input, const Tensor& weight, const MaybeTensor& offsets,
                       std::optional<double> max_norm, double norm_type, bool scale_grad_by_freq,
                       std::string_view mode, bool sparse, const MaybeTensor& per_sample_weights,
                       bool include_last_offset, std::optional<SymInt> padding_idx)>
    nn_embedding_bag;

// The bags, and what the backward pass needs: each index's bag, each bag's size, and the row of
// each maximum. Mode 0 sums, 1 averages and 2 takes the maximum.
using BagResults = std::tuple<Tensor, Tensor, Tensor, Tensor>;
extern const Op<BagResults(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                           bool scale_grad_by_freq, int64_t mode, bool sparse,
                           const MaybeTensor& per_sample_weights, bool include_last_offset,
                           std::optional<SymInt> padding_idx)>
    embedding_bag;
extern const Op<BagResults(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                           bool scale_grad_by_freq, int64_t mode, bool sparse,
                           const MaybeTensor& per_sample_weights, bool include_last_offset,
                           SymInt padding_idx)>
    embedding_bag_for_backward, embedding_bag_forward_only;

}  // namespace tensormeta::torch
