#include "tensormeta/prims/matmul.h"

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

}  // namespace

TM_FAMILY(matmul, Layer::kPrims);
TM_OP(matmul, Matmul, "matmul(a, b)", kPlain, kNumbers);

}  // namespace tensormeta::prims
