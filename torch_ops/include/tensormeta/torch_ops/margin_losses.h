// Losses that ask for a margin between scores or distances.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& input1, const Tensor& input2, const Tensor& target,
                       double margin, int64_t reduction)>
    aten_margin_ranking_loss, margin_ranking_loss, aten_cosine_embedding_loss,
    cosine_embedding_loss;
extern const Op<Tensor(const Tensor& self, const Tensor& target, double margin, int64_t reduction)>
    aten_hinge_embedding_loss, hinge_embedding_loss;
extern const Op<Tensor(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                       double margin, double p, double eps, bool swap, int64_t reduction)>
    aten_triplet_margin_loss, triplet_margin_loss;
extern const Op<Tensor(const Tensor& self, const Tensor& target, const Scalar& p,
                       const Scalar& margin, const MaybeTensor& weight, int64_t reduction)>
    multi_margin_loss;
extern const Op<Tensor(const Tensor& self, const Tensor& target, int64_t reduction)>
    multilabel_margin_loss;
extern const Op<TensorPair(const Tensor& self, const Tensor& target, int64_t reduction)>
    multilabel_margin_loss_forward;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input1, const Tensor& input2, const Tensor& target,
                       double margin, std::optional<bool> size_average, std::optional<bool> reduce,
                       std::string_view reduction)>
    margin_ranking_loss, cosine_embedding_loss;
extern const Op<Tensor(const Tensor& input, const Tensor& target, double margin,
                       std::optional<bool> size_average, std::optional<bool> reduce,
                       std::string_view reduction)>
    hinge_embedding_loss;
extern const Op<Tensor(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                       double margin, double p, double eps, bool swap,
                       std::optional<bool> size_average, std::optional<bool> reduce,
                       std::string_view reduction)>
    triplet_margin_loss;
extern const Op<Tensor(const Tensor& input, const Tensor& target, const Scalar& p,
                       const Scalar& margin, const MaybeTensor& weight,
                       std::optional<bool> size_average, std::optional<bool> reduce,
                       std::string_view reduction)>
    multi_margin_loss;
extern const Op<Tensor(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                       std::optional<bool> reduce, std::string_view reduction)>
    multilabel_margin_loss;

}  // namespace nn

}  // namespace tensormeta::torch
