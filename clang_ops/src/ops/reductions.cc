#include "tensormeta/clang_ops/reductions.h"

#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/clang_ops/creation.h"
#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/clang_ops/elementwise.h"
#include "tensormeta/clang_ops/indexing.h"
#include "tensormeta/clang_ops/views.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/reductions.h"

namespace tensormeta::clang {
namespace {

template <const prims::ReductionOp& prim, bool kNeedsElements = false>
Tensor Reduce(const Tensor& a, Ints given, bool keepdim) {
  CheckDType(a.dtype(), prim.dtypes());
  const Dims dims = SortedDims(given, a.rank());
  if (kNeedsElements) CheckNotEmptyAlong(a, dims);
  Tensor result = prim(a, dims);
  return keepdim ? unsqueeze(result, dims) : result;
}

Tensor Mean(const Tensor& a, Ints dims, bool keepdim) {
  const DType dtype = InexactType(a.dtype());
  const SymInt count = Product(SizesAt(a.shape(), SortedDims(dims, a.rank())));
  return convert(sum(convert(a, ComputeType(dtype)), dims, keepdim) / count, dtype);
}

Tensor Any(const Tensor& a, Ints dims, bool keepdim) {
  return sum(convert(a, kBool), dims, keepdim);
}

Tensor All(const Tensor& a, Ints dims, bool keepdim) {
  return prod(convert(a, kBool), dims, keepdim);
}

template <const prims::AlongDimOp& prim>
Tensor Locate(const Tensor& a, int64_t dim, bool keepdim) {
  CheckDType(a.dtype(), prim.dtypes() | kBool);
  dim = CanonicalDim(dim, a.rank());
  if (a.rank() == 0) return full({}, 0, kInt64, a.device());
  CheckNotEmptyAlong(a, {dim});
  Tensor result = prim(a.dtype() == kBool ? convert(a, kUInt8) : a, dim);
  return keepdim ? unsqueeze(result, {dim}) : result;
}

Tensor Cumsum(const Tensor& a, int64_t dim) {
  dim = CanonicalDim(dim, a.rank());
  return a.rank() == 0 ? clone(a) : prims::cumsum(a, dim);
}

// The product of the elements before each one along `dim`.
Tensor ProductsBefore(const Tensor& a, int64_t dim) {
  const Shape none(a.rank());
  const Tensor shifted = prims::pad(a, WithSize(none, dim, 1), none, 1);
  return narrow(prims::cumprod(shifted, dim), dim, 0, a.size(dim));
}

// Multiplies the other elements, and so never divides by a zero.
Tensor ProdGradient(const Backward& out, const Tensor& a, Ints dims) {
  if (dims.empty()) return out.grad;
  const int64_t last = a.rank() - std::ssize(dims);
  const Dims trailing = DimRange(last, a.rank());
  const Tensor moved = movedim(a, dims, trailing);
  const Tensor rows = flatten(moved, last, -1);
  const Tensor before = ProductsBefore(rows, last);
  const Tensor others = before * flip(ProductsBefore(flip(rows, {last}), last), {last});
  const Tensor scaled = unsqueeze(out.grad, {last}) * Conj(others);
  return movedim(reshape(scaled, moved.shape()), trailing, dims);
}

// Equal extremes share the gradient.
Tensor ExtremeGradient(const Backward& out, const Tensor& a, Ints dims) {
  const Tensor is_extreme = eq(a, unsqueeze(out.value, dims));
  const Tensor count = sum(convert(is_extreme, kInt64), dims);
  return unsqueeze(out.grad / count, dims) * is_extreme;
}

// Element i gets the products before it, times the sum over j >= i of grad[j] and the elements
// from i + 1 to j. That takes quadratic space, and can be differentiated at zeros.
Tensor CumprodGradientByPairs(const Tensor& grad, const Tensor& a, int64_t dim) {
  const Shape square = WithInserted(a.shape(), dim, a.size(dim));
  const Tensor i = positions(square, dim, a.device());
  const Tensor j = positions(square, dim + 1, a.device());
  const Tensor is_after = gt(j, i);
  const Tensor spans = prims::cumprod(where(is_after, unsqueeze(a, {dim}), 1), dim + 1);
  const Tensor terms = spans * unsqueeze(grad, {dim});
  const Tensor total = sum(where(ge(j, i), terms, 0), {dim + 1});
  return ProductsBefore(a, dim) * total;
}

// Up to the first zero, an element divides the products that it is in. After it, all are flat.
Tensor CumprodGradient(const Backward& out, const Tensor& given, int64_t dim) {
  const Tensor a = Conj(given);
  if (context.grad_enabled) return CumprodGradientByPairs(out.grad, a, dim);
  const Tensor is_zero = eq(a, 0);
  const Tensor zeros = cumsum(convert(is_zero, kInt64), dim);
  const Tensor is_first_zero = is_zero & eq(zeros, 1);
  const Tensor at_zero =
      CumsumAdjoint(out.grad * prims::cumprod(where(is_first_zero, 1, a), dim), dim);
  const Tensor before = CumsumAdjoint(out.grad * Conj(out.value), dim) / a;
  const Tensor from_zero = where(is_first_zero, at_zero, 0);
  return where(eq(zeros, 0), before, from_zero);
}

// Each result comes from the latest element that equals it.
Tensor RunningExtremeGradient(const Backward& out, const Tensor& a, int64_t dim) {
  const Tensor is_equal = eq(a, out.value);
  const Tensor is_source = is_equal | IsNan(a);
  const Tensor sources = where(is_source, positions(a.shape(), dim, a.device()), 0);
  return GatherAdjoint(out.grad, a.shape(), dim, prims::cummax(sources, dim));
}

}  // namespace

TM_FAMILY(reductions, Layer::kClang);
TM_OP(sum, Reduce<prims::sum>, "sum(a, dims, keepdim=False)");
TM_OP(prod, Reduce<prims::prod>, "prod(a, dims, keepdim=False)");
TM_OP(amax, Reduce<prims::amax, true>, "amax(a, dims, keepdim=False)");
TM_OP(amin, Reduce<prims::amin, true>, "amin(a, dims, keepdim=False)");
TM_OP(mean, Mean, "mean(a, dims, keepdim=False)");
TM_OP(any, Any, "any(a, dims, keepdim=False)");
TM_OP(all, All, "all(a, dims, keepdim=False)");
TM_OP(argmax, Locate<prims::argmax>, "argmax(a, dim, keepdim=False)");
TM_OP(argmin, Locate<prims::argmin>, "argmin(a, dim, keepdim=False)");
TM_OP(cumsum, Cumsum, "cumsum(a, dim)", kPlain, kNumbers);

TM_GRADIENT(prims::sum, [](const Backward& out, const Tensor& a, Ints dims) {
  return SumAdjoint(out.grad, a.shape(), dims);
});
TM_GRADIENT(prims::prod, ProdGradient);
TM_GRADIENT(prims::amax, ExtremeGradient);
TM_GRADIENT(prims::amin, ExtremeGradient);
TM_GRADIENT(prims::cumsum, [](const Backward& out, const Tensor& /*a*/, int64_t dim) {
  return CumsumAdjoint(out.grad, dim);
});
TM_GRADIENT(prims::cumprod, CumprodGradient);
TM_GRADIENT(prims::cummax, RunningExtremeGradient);
TM_GRADIENT(prims::cummin, RunningExtremeGradient);
TM_NO_RULE(GradientRules, "the result holds positions", prims::argmax, prims::argmin);

TM_RULE(BatchingRules, batching::SameOp, prims::sum, prims::prod, prims::amax, prims::amin,
        prims::argmax, prims::argmin, prims::cumsum, prims::cumprod, prims::cummax, prims::cummin);

}  // namespace tensormeta::clang
