#include "tensormeta/prims/sorting.h"

#include "folding.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

TensorPair ValuesAndPositions(SymInts shape, const Tensor& a) {
  return {Tensor(shape, a.dtype(), a.device()), Tensor(shape, kInt64, a.device())};
}

TensorPair Sort(const Tensor& a, int64_t dim, bool /*descending*/) {
  CheckCanonicalDim(dim, a.rank());
  return ValuesAndPositions(a.shape(), a);
}

TensorPair TopK(const Tensor& a, SymInt k, int64_t dim, bool /*largest*/, bool /*sorted*/) {
  CheckCanonicalDim(dim, a.rank());
  TM_CHECK(Require(k >= 0) && Require(k <= a.size(dim)), "k (", k, ") must be from 0 to ",
           a.size(dim));
  return ValuesAndPositions(WithSize(a.shape(), dim, k), a);
}

Tensor SearchSorted(const Tensor& sequence, const Tensor& values, bool /*right*/) {
  CheckSameDType(sequence, values, "sequence and values");
  CheckSameDevice(sequence, values, "sequence and values");
  const int64_t batch = sequence.rank() - 1;
  TM_CHECK(
      batch == 0 || (batch > 0 && values.rank() == sequence.rank() &&
                     Require(Equal(sequence.shape().first(batch), values.shape().first(batch)))),
      "sequence must be a vector, or differ from values in its last size alone");
  return Tensor(values.shape(), kInt64, values.device());
}

}  // namespace

TM_FAMILY(sorting, Layer::kPrims);
TM_OP(sort, Sort, "sort(a, dim, descending)", kPlain, kReals | kWideUnsigned | kBool);
TM_OP(topk, TopK, "topk(a, k, dim, largest, sorted)", kPlain, kReals);
TM_OP(searchsorted, SearchSorted, "searchsorted(sequence, values, right)", kPlain, kReals);

TM_NO_RULE(FoldingRules, kNotForSizes, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::prims
