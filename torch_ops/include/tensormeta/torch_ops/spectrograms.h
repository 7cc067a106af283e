// The short-time Fourier transform and its inverse.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, SymInt n_fft, std::optional<SymInt> hop_length,
                       std::optional<SymInt> win_length, const MaybeTensor& window, bool center,
                       std::string_view pad_mode, bool normalized, std::optional<bool> onesided,
                       std::optional<bool> return_complex, std::optional<bool> align_to_window)>
    stft;
// ATen's default overload, which does not pad.
extern const Op<Tensor(const Tensor& self, SymInt n_fft, std::optional<SymInt> hop_length,
                       std::optional<SymInt> win_length, const MaybeTensor& window, bool normalized,
                       std::optional<bool> onesided, std::optional<bool> return_complex,
                       std::optional<bool> align_to_window)>
    stft_uncentered;

extern const Op<Tensor(const Tensor& self, SymInt n_fft, std::optional<SymInt> hop_length,
                       std::optional<SymInt> win_length, const MaybeTensor& window, bool center,
                       bool normalized, std::optional<bool> onesided, std::optional<SymInt> length,
                       bool return_complex)>
    istft;

}  // namespace tensormeta::torch
