// Window functions. A periodic window is the symmetric one of one more point, without its last.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(SymInt window_length, bool periodic, const Options& options)>
    bartlett_window, blackman_window, hann_window;
extern const Op<Tensor(SymInt window_length, bool periodic, double alpha, double beta,
                       const Options& options)>
    hamming_window;
extern const Op<Tensor(SymInt window_length, bool periodic, double beta, const Options& options)>
    kaiser_window;

}  // namespace tensormeta::torch
