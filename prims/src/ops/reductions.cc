#include "tensormeta/prims/reductions.h"

#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

Tensor Reduction(const Tensor& a, Ints dims) {
  CheckSortedDims(dims, a.rank());
  return Tensor(WithoutDims(a.shape(), dims), a.dtype(), a.device());
}

Tensor Extreme(const Tensor& a, Ints dims) {
  Tensor result = Reduction(a, dims);
  CheckNotEmptyAlong(a, dims);
  return result;
}

Tensor ExtremePosition(const Tensor& a, int64_t dim) {
  return Tensor(Extreme(a, {dim}).shape(), kInt64, a.device());
}

Tensor Scan(const Tensor& a, int64_t dim) {
  CheckCanonicalDim(dim, a.rank());
  return Tensor(a.shape(), a.dtype(), a.device());
}

}  // namespace

TM_FAMILY(reductions, Layer::kPrims);
TM_OP(sum, Reduction, "sum(a, dims)", kPlain, kCommonDTypes);
TM_OP(prod, Reduction, "prod(a, dims)", kPlain, kCommonDTypes);
TM_OP(amax, Extreme, "amax(a, dims)", kPlain, kReals | kBool);
TM_OP(amin, Extreme, "amin(a, dims)", kPlain, kReals | kBool);
TM_OP(argmax, ExtremePosition, "argmax(a, dim)", kPlain, kReals);
TM_OP(argmin, ExtremePosition, "argmin(a, dim)", kPlain, kReals);
TM_OP(cumsum, Scan, "cumsum(a, dim)", kPlain, kNumbers);
TM_OP(cumprod, Scan, "cumprod(a, dim)", kPlain, kNumbers);
TM_OP(cummax, Scan, "cummax(a, dim)", kPlain, kReals | kBool);
TM_OP(cummin, Scan, "cummin(a, dim)", kPlain, kReals | kBool);

}  // namespace tensormeta::prims
