// The private matrix products that models call for speed: grouped, quantised and scaled.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// `offs` holds where each group ends. See prims::grouped_matmul for what the groups divide.
extern const Op<Tensor(const Tensor& self, const Tensor& mat2, const MaybeTensor& offs,
                       const MaybeTensor& bias, std::optional<DType> out_dtype)>
    grouped_mm, nn_grouped_mm;

// addmm, and then relu or gelu.
extern const Op<Tensor(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                       const Scalar& beta, const Scalar& alpha, bool use_gelu)>
    addmm_activation;

extern const Op<Tensor(const Tensor& self, const Tensor& mat2)> int_mm;
extern const Op<Tensor(const Tensor& self, const Tensor& mat2, const Tensor& scales)>
    weight_int8pack_mm;

extern const Op<Tensor(const Tensor& self, const Tensor& mat2, const Tensor& scale_a,
                       const Tensor& scale_b, const MaybeTensor& bias,
                       const MaybeTensor& scale_result, std::optional<DType> out_dtype,
                       bool use_fast_accum)>
    scaled_mm;

}  // namespace tensormeta::torch
