#include "tensormeta/prims/matmul.h"

#include "folding.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

Tensor Matmul(const Tensor& a, const Tensor& b) {
  TM_CHECK(a.rank() >= 2 && b.rank() >= 2, "a and b must have 2 dimensions or more");
  CheckSameDType(a, b, "a and b");
  CheckSameDevice(a, b, "a and b");
  TM_CHECK(a.size(-1) == b.size(-2), "the inner sizes (", a.size(-1), " and ", b.size(-2),
           ") must be equal");
  TM_CHECK(
      b.rank() == 2 || Require(Equal(a.shape().first(a.rank() - 2), b.shape().first(b.rank() - 2))),
      "the batch dimensions must be equal");
  return Tensor(WithSize(a.shape(), a.rank() - 1, b.size(-1)), a.dtype(), a.device());
}

Tensor GroupedMatmul(const Tensor& a, const Tensor& b, const Tensor& ends) {
  TM_CHECK(a.rank() >= 2 && b.rank() >= 2 && a.rank() + b.rank() <= 5,
           "one of a and b must be a matrix, and the other a matrix or a batch of them");
  CheckSameDType(a, b, "a and b");
  CheckSameDevice(a, b, "a and b");
  TM_CHECK(ends.dtype() == kInt32 && ends.rank() == 1, "ends must be an int32 vector");
  CheckSameDevice(a, ends, "a and ends");
  if (a.rank() == b.rank()) {
    return Tensor({ends.size(0), a.size(0), b.size(1)}, a.dtype(), a.device());
  }
  TM_CHECK(a.size(-1) == b.size(-2), "the inner sizes (", a.size(-1), " and ", b.size(-2),
           ") must be equal");
  TM_CHECK(ends.size(0) == (a.rank() == 3 ? a : b).size(0),
           "ends must have an entry for each matrix of the batch");
  return Tensor({a.size(-2), b.size(-1)}, a.dtype(), a.device());
}

SymInt CountMatmul(Values args, const Value& result) {
  return result.tensor().numel() * args[0].tensor().size(-1);
}

SymInt CountGroupedMatmul(Values args, const Value& /*result*/) {
  return Product(args[0].tensor().shape().last(2)) * args[1].tensor().size(-1);
}

}  // namespace

TM_FAMILY(matmul, Layer::kPrims);
TM_OP(matmul, Matmul, "matmul(a, b)", kPlain, kNumbers | (kFloat8s - kFloat8E8M0FNU));
TM_OP(grouped_matmul, GroupedMatmul, "grouped_matmul(a, b, ends)", kPlain, kFloats);

TM_NO_RULE(FoldingRules, kNotForSizes, this_family);
TM_RULE(FlopRules, CountMatmul, matmul);
TM_RULE(FlopRules, CountGroupedMatmul, grouped_matmul);

}  // namespace tensormeta::prims
