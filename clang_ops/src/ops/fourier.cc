// The gradients of the Fourier prims. This layer has no op of its own for them.
#include "tensormeta/prims/fourier.h"

#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/clang_ops/core.h"

namespace tensormeta::clang {

OpFamily fourier_family = {"fourier", Layer::kClang};

TM_GRADIENT(prims::fft, [](const Backward& out, const Tensor& /*a*/, Ints dims, bool inverse) {
  return prims::fft(out.grad, dims, !inverse);
});
TM_GRADIENT(prims::rfft, [](const Backward& out, const Tensor& a, int64_t dim) {
  return prims::fft(SliceAdjoint(out.grad, a.shape(), dim, 0, 1), {dim}, true);
});
// A frequency counts twice if its mirror image was left out.
TM_GRADIENT(prims::irfft, [](const Backward& out, const Tensor& a, int64_t dim, SymInt size) {
  const Tensor frequency = positions(a.shape(), dim, a.device());
  const Tensor is_positive = gt(frequency, 0);
  const Tensor is_mirrored = is_positive & le(frequency, size - a.size(dim));
  const Tensor spectrum = prims::rfft(out.grad, dim);
  return where(is_mirrored, spectrum * 2, spectrum);
});

TM_RULE(BatchingRules, batching::SameOp, prims::fft, prims::rfft, prims::irfft);

}  // namespace tensormeta::clang
