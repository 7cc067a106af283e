#include "tensormeta/prims/creation.h"

#include "folding.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/checks.h"

namespace tensormeta::prims {
namespace {

Tensor Empty(SymInts shape, SymInts strides, DType dtype, Device device) {
  CheckLayout(shape, strides);
  return Tensor::Strided(shape, strides, dtype, device);
}

Tensor Full(SymInts shape, const Scalar& value, DType dtype, Device device) {
  CheckShape(shape);
  CheckNumberSuits(value, dtype);
  return WithFillValue(Tensor(shape, dtype, device), value);
}

Tensor Iota(SymInt length, Device device) {
  CheckShape({length});
  return WithPositions(Tensor({length}, kInt64, device));
}

Tensor Constant(Scalars values, SymInts shape, DType dtype, Device device) {
  CheckShape(shape);
  TM_CHECK(Product(shape) == SymInt(values.size()), "shape ", shape, " does not have ",
           values.size(), " elements");
  for (const Scalar& value : values) CheckNumberSuits(value, dtype);
  return WithElements(Tensor(shape, dtype, device), values);
}

}  // namespace

TM_FAMILY(creation, Layer::kPrims);
TM_OP(empty, Empty, "empty(shape, strides, dtype, device)");
TM_OP(full, Full, "full(shape, value, dtype, device)");
TM_OP(iota, Iota, "iota(length, device)");
TM_OP(constant, Constant, "constant(values, shape, dtype, device)");

TM_NO_RULE(FoldingRules, "it has no operands, and sets the values itself", this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::prims
