#include "backward_ops.h"

#include <cmath>

#include "family.h"
#include "tensormeta/prims/views.h"
#include "tensormeta/torch_ops/unary.h"

namespace tensormeta::torch {

void CheckGradient(const Tensor& gradient, const Tensor& input, SymInts output_shape) {
  CheckSameDType(gradient, input, "the gradient and the input");
  CheckSameDevice(gradient, input, "the gradient and the input");
  TM_CHECK(Equal(gradient.shape(), output_shape), "the gradient must have the output's shape, ",
           output_shape, ", not ", gradient.shape());
}

Dims ReadMask(Scalars output_mask, size_t count) {
  TM_CHECK(output_mask.size() == count, "output_mask must have ", count, " entries, not ",
           output_mask.size());
  Dims wanted;
  for (const Scalar& entry : output_mask) wanted.push_back(Guard(ToSymBool(entry)) ? 1 : 0);
  return wanted;
}

Tensor Tracking(const Tensor& saved, const Tensor& recomputed) {
  const Tensor change = recomputed - prims::detach(recomputed);
  return prims::detach(saved) + change;
}

Tensor RaisedInValue(const Tensor& a, double least) {
  Tensor raised = clang::maximum(a, least);
  if (!IsDifferentiated(a)) return raised;
  const Tensor lifted = Tracking(raised, a);
  return clang::where(clang::lt(a, least), lifted, a);
}

Tensor NormInputGradient(const Tensor& gradient, const Tensor& normalised, const Tensor& rstd,
                         Ints dims) {
  const Tensor centered = gradient - clang::mean(gradient, dims, true);
  return rstd * (centered - normalised * clang::mean(gradient * normalised, dims, true));
}

// Zeros get no gradient. They are replaced before any division, which keeps NaN out of the next
// derivative too.
Tensor VectorNormGradient(const Tensor& grad, const Tensor& a, const Tensor& norm, double p) {
  if (p == 1) return sgn(a) * grad;
  if (std::isinf(p)) {
    const Tensor is_equal = clang::eq(clang::abs(a), norm);
    const Tensor is_extreme = is_equal | clang::IsNan(a);
    const Tensor scaled = sgn(a) * grad;
    return scaled * is_extreme;
  }
  const Tensor is_flat = clang::eq(norm, 0);
  const Tensor divisor = clang::where(is_flat, 1, norm);
  if (p == 2) return grad * clang::where(is_flat, 0, a / divisor);
  const Tensor is_zero = is_flat | clang::eq(a, 0);
  const Tensor ratio = clang::abs(clang::where(is_zero, 1, a)) / divisor;
  const Tensor steepness = clang::pow(ratio, p - 1);
  return grad * clang::where(is_zero, 0, sgn(a) * steepness);
}

Tensor SharedAmongEqual(const Backward& out, const Tensor& self) {
  const Tensor is_equal = clang::eq(self, out.value);
  const Tensor gave_nan = clang::IsNan(out.value);
  const Tensor is_source = is_equal | (gave_nan & clang::IsNan(self));
  const Tensor count = clang::sum(clang::convert(is_source, kInt64), AllDims(self));
  return clang::where(is_source, out.grad / count, 0);
}

}  // namespace tensormeta::torch
