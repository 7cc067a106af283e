#include "tensormeta/clang_ops/softmax.h"

#include <limits>

#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/clang_ops/core.h"

namespace tensormeta::clang {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The greatest elements along `dims`, which are kept. Where there are none, -inf.
Tensor Peak(const Tensor& a, Ints dims) {
  Shape after;
  for (const int64_t dim : SortedDims(dims, a.rank())) {
    if (Provable(a.size(dim) > 0)) continue;
    after.resize(a.rank());
    after[dim] = 1;
  }
  return amax(after.empty() ? a : pad(a, Shape(a.rank()), after, -kInfinity), dims, true);
}

// `a` less its peak, so that no exponential overflows.
Tensor Shifted(const Tensor& a, int64_t dim) {
  const Tensor wide = Widen(a);
  return wide - Peak(wide, {dim});
}

Tensor Softmax(const Tensor& a, int64_t dim) {
  const Tensor weights = exp(Shifted(a, dim));
  return convert(weights / sum(weights, {dim}, true), a.dtype());
}

Tensor LogSoftmax(const Tensor& a, int64_t dim) {
  const Tensor shifted = Shifted(a, dim);
  return convert(shifted - log(sum(exp(shifted), {dim}, true)), a.dtype());
}

Tensor SafeSoftmax(const Tensor& a, int64_t dim) {
  const Tensor masked = all(eq(a, -kInfinity), {dim}, true);
  return where(masked, 0, softmax(a, dim));
}

Tensor LogSumExp(const Tensor& a, Ints given, bool keepdim) {
  const Dims dims = SortedDims(given, a.rank());
  const DType dtype = InexactType(a.dtype());
  const Tensor wide = convert(a, ComputeType(dtype));
  const Tensor peak = Peak(real(wide), dims);
  const Tensor shift = where(eq(abs(peak), kInfinity), 0, peak);
  const Tensor kept = convert(log(sum(exp(wide - shift), dims, true)) + shift, dtype);
  return keepdim ? kept : squeeze(kept, dims);
}

Tensor SoftmaxGradient(const Backward& out, const Tensor& /*a*/, int64_t dim) {
  return SoftmaxAdjoint(out.grad, out.value, dim);
}

}  // namespace

TM_FAMILY(softmax, Layer::kClang);
TM_OP(softmax, Softmax, "softmax(a, dim)", kPlain, kFloats);
TM_OP(log_softmax, LogSoftmax, "log_softmax(a, dim)", kPlain, kFloats);
TM_OP(safe_softmax, SafeSoftmax, "safe_softmax(a, dim)", kPlain, kFloats);
TM_OP(logsumexp, LogSumExp, "logsumexp(a, dims, keepdim=False)", kPlain,
      kCommonDTypes | kWideUnsigned);

// These save only the result, and nothing flows through the peak that is taken off.
TM_GRADIENT(softmax, SoftmaxGradient);
TM_GRADIENT(safe_softmax, SoftmaxGradient);
TM_GRADIENT(log_softmax, [](const Backward& out, const Tensor& /*a*/, int64_t dim) {
  return LogSoftmaxAdjoint(out.grad, out.value, dim);
});
TM_GRADIENT(logsumexp, [](const Backward& out, const Tensor& a, Ints dims, bool keepdim) {
  const Dims dropped = keepdim ? Dims() : SortedDims(dims, a.rank());
  const Tensor weights = Conj(exp(a - unsqueeze(out.value, dropped)));
  return unsqueeze(out.grad, dropped) * weights;
});

}  // namespace tensormeta::clang
