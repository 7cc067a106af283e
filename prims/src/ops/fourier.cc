#include "tensormeta/prims/fourier.h"

#include "folding.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

void CheckSignal(const Tensor& a, Ints dims) {
  TM_CHECK(!dims.empty(), "there must be a dimension to transform");
  CheckSortedDims(dims, a.rank());
  for (const int64_t dim : dims) TM_CHECK(a.size(dim) > 0, "dimension ", dim, " is empty");
}

Tensor Transform(const Tensor& a, Ints dims, bool /*inverse*/) {
  CheckSignal(a, dims);
  return Tensor(a.shape(), a.dtype(), a.device());
}

Tensor FromReal(const Tensor& a, int64_t dim) {
  CheckSignal(a, {dim});
  return Tensor(WithSize(a.shape(), dim, FloorDiv(a.size(dim), 2) + 1), ComplexType(a.dtype()),
                a.device());
}

Tensor ToReal(const Tensor& a, int64_t dim, SymInt size) {
  CheckSignal(a, {dim});
  TM_CHECK((size > 0) & (a.size(dim) == FloorDiv(size, 2) + 1), a.size(dim),
           " frequencies do not determine ", size, " real values");
  return Tensor(WithSize(a.shape(), dim, size), RealType(a.dtype()), a.device());
}

}  // namespace

TM_FAMILY(fourier, Layer::kPrims);
TM_OP(fft, Transform, "fft(a, dims, inverse)", kPlain, kComplexes);
TM_OP(rfft, FromReal, "rfft(a, dim)", kPlain, kFullFloats);
TM_OP(irfft, ToReal, "irfft(a, dim, size)", kPlain, kComplexes);

TM_NO_RULE(FoldingRules, kNotForSizes, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::prims
