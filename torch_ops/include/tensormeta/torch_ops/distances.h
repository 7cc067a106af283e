// Distances between vectors, and scaling by norms.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& x1, const Tensor& x2, int64_t dim, double eps)>
    cosine_similarity;
extern const Op<Tensor(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim)>
    pairwise_distance;
extern const Op<Tensor(const Tensor& self, double p)> pdist;
extern const Op<Tensor(const Tensor& x1, const Tensor& x2, double p, std::string_view compute_mode)>
    cdist;
extern const Op<Tensor(const Tensor& x1, const Tensor& x2, double p,
                       std::optional<int64_t> compute_mode)>
    native_cdist;
extern const Op<Tensor(const Tensor& v, int64_t pow, int64_t dim)> norm_except_dim;
extern const Op<Tensor(const Tensor& v, const Tensor& g, int64_t dim)> weight_norm;
extern const Op<TensorPair(const Tensor& v, const Tensor& g, int64_t dim)> weight_norm_interface;

// With the signatures of torch.nn.functional.
namespace nn {

extern const Op<Tensor(const Tensor& input, const Scalar& p, std::optional<Ints> dim, double eps)>
    normalize;
extern const Op<Tensor(const Tensor& input, int64_t size, double alpha, double beta, double k)>
    local_response_norm;

}  // namespace nn

}  // namespace tensormeta::torch
