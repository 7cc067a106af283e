#include "tensormeta/prims/reductions.h"

#include <algorithm>

#include "folding.h"
#include "prims/internal/flop_rules.h"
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

using namespace folding;

Rule ReducedBy(Combine combine) {
  return [combine](const Call& call, Ints position) {
    const Dims kept = OtherDims(call[0].tensor().rank(), call[1].ints());
    return Accumulate(call, combine, [&](Ints source) {
      return std::ranges::equal(kept, position, {}, [&](int64_t dim) { return source[dim]; });
    });
  };
}

Element RunningSum(const Call& call, Ints position) {
  const int64_t dim = call[1].integer();
  return Accumulate(call, Plus, [&](Ints source) {
    Dims moved = ToDims(source);
    moved[dim] = std::max(moved[dim], position[dim]);
    return std::ranges::equal(moved, position);
  });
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

TM_RULE(FoldingRules, ReducedBy(Plus), sum);
TM_RULE(FoldingRules, ReducedBy(Times), prod);
TM_RULE(FoldingRules, ReducedBy(Greater), amax);
TM_RULE(FoldingRules, ReducedBy(Lesser), amin);
TM_RULE(FoldingRules, RunningSum, cumsum);
TM_NO_RULE(FoldingRules, kNotForSizes, argmax, argmin, cumprod, cummax, cummin);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::prims
