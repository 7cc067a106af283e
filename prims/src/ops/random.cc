#include "tensormeta/prims/random.h"

#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/checks.h"

namespace tensormeta::prims {
namespace {

Tensor Draw(SymInts shape, DType dtype, Device device) {
  CheckShape(shape);
  CheckDType(dtype, kFloats, "dtype");
  return Tensor(shape, dtype, device);
}

Tensor DrawIntegers(SymInts shape, SymInt low, SymInt high, Device device) {
  CheckShape(shape);
  TM_CHECK(low < high, "low (", low, ") must be below high (", high, ")");
  return Tensor(shape, kInt64, device);
}

}  // namespace

TM_FAMILY(random, Layer::kPrims);
TM_OP(uniform, Draw, "uniform(shape, dtype, device)", kRandom);
TM_OP(normal, Draw, "normal(shape, dtype, device)", kRandom);
TM_OP(randint, DrawIntegers, "randint(shape, low, high, device)", kRandom);

TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::prims
