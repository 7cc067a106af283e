// torch.fft, and the three ATen ops that it is built on.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// `normalization` divides by nothing (0), the root of the signal's size (1) or that size (2).
extern const Op<Tensor(const Tensor& self, Ints dim, int64_t normalization, bool forward)> fft_c2c;
extern const Op<Tensor(const Tensor& self, Ints dim, int64_t normalization, bool onesided)> fft_r2c;
extern const Op<Tensor(const Tensor& self, Ints dim, int64_t normalization, SymInt last_dim_size)>
    fft_c2r;

extern const Op<Tensor(const Tensor& self, std::optional<SymInt> n, int64_t dim,
                       std::optional<std::string_view> norm)>
    fft, ifft, rfft, irfft, hfft, ihfft;
extern const Op<Tensor(const Tensor& self, std::optional<SymInts> s, std::optional<Ints> dim,
                       std::optional<std::string_view> norm)>
    fft2, ifft2, rfft2, irfft2, hfft2, ihfft2, fftn, ifftn, rfftn, irfftn, hfftn, ihfftn;

extern const Op<Tensor(SymInt n, double d, const Options& options)> fftfreq, rfftfreq;
extern const Op<Tensor(const Tensor& self, std::optional<Ints> dim)> fftshift, ifftshift;

}  // namespace tensormeta::torch
