#include "tensormeta/clang_ops/creation.h"

#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/clang_ops/operands.h"
#include "tensormeta/prims/creation.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::clang {
namespace {

// Raises for a shape that no tensor can have, and otherwise gives its strides.
Shape CheckedStrides(SymInts shape, DType dtype) {
  CheckShape(shape);
  const Tensor model(shape, dtype);
  return ToShape(model.strides());
}

Tensor Empty(SymInts shape, DType dtype, Device device) {
  return prims::empty(shape, CheckedStrides(shape, dtype), dtype, device);
}

Tensor Filled(SymInts shape, const Scalar& value, DType dtype, Device device) {
  CheckShape(shape);
  return prims::full(shape, CastNumber(value, dtype), dtype, device);
}

Tensor Constant(Scalars values, SymInts shape, DType dtype, Device device) {
  CheckShape(shape);
  TM_CHECK(Product(shape) == SymInt(values.size()), "shape ", shape, " does not have ",
           values.size(), " elements");
  std::vector<Scalar> elements;
  elements.reserve(values.size());
  for (const Scalar& value : values) elements.push_back(CastNumber(value, dtype));
  return prims::constant(elements, shape, dtype, device);
}

Tensor Positions(SymInts shape, int64_t dim, Device device) {
  TM_CHECK_INDEX(!shape.empty(), "shape must have a dimension");
  CheckShape(shape);
  dim = CanonicalDim(dim, std::ssize(shape));
  Tensor line = prims::iota(shape[dim], device);
  if (shape.size() == 1) return line;
  return prims::broadcast_in_dim(line, WithSize(Shape(shape.size(), 1), dim, shape[dim]), {dim});
}

}  // namespace

TM_FAMILY(creation, Layer::kClang);
TM_OP(empty, Empty, "empty(shape, dtype, device)");
TM_OP(full, Filled, "full(shape, value, dtype, device)");
TM_OP(constant, Constant, "constant(values, shape, dtype, device)");
TM_OP(positions, Positions, "positions(shape, dim, device)");

}  // namespace tensormeta::clang
