#include "tensormeta/clang_ops/reductions.h"

#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/clang_ops/creation.h"
#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/clang_ops/elementwise.h"
#include "tensormeta/clang_ops/views.h"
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

}  // namespace tensormeta::clang
