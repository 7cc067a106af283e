// The special functions. Integers give the default floating dtype.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const UnaryOp erf, erfc, erfinv, lgamma, digamma, i0, entr, ndtr, modified_bessel_i0,
    spherical_bessel_j0;
extern const Op<Tensor(const Tensor& self, int64_t p)> mvlgamma;

// The rest are library calls, with no decomposition.
extern const UnaryOp i0e, i1, i1e, airy_ai, bessel_j0, bessel_j1, bessel_y0, bessel_y1, erfcx,
    log_ndtr, modified_bessel_i1, modified_bessel_k0, modified_bessel_k1, ndtri,
    scaled_modified_bessel_k0, scaled_modified_bessel_k1;
extern const Op<Tensor(int64_t n, const Tensor& self)> polygamma;
extern const Op<Tensor(const Tensor& self, int64_t n)> polygamma_method;
extern const Op<Tensor(const Tensor& self, const Tensor& other)> igamma, igammac;
extern const BinaryOp zeta, chebyshev_polynomial_t, chebyshev_polynomial_u, chebyshev_polynomial_v,
    chebyshev_polynomial_w, shifted_chebyshev_polynomial_t, shifted_chebyshev_polynomial_u,
    shifted_chebyshev_polynomial_v, shifted_chebyshev_polynomial_w, hermite_polynomial_h,
    hermite_polynomial_he, laguerre_polynomial_l, legendre_polynomial_p;

}  // namespace tensormeta::torch
