// Bringing the operands of an elementwise op to one dtype, shape and device.
#pragma once

#include "absl/types/span.h"
#include "tensormeta/meta/tensor.h"

namespace tensormeta {

// Written as {&a, &b}.
using OperandRefs = absl::Span<const Operand* const>;

// torch.result_type.
DType ResultType(OperandRefs operands);
DType ResultType(Tensors tensors);
inline DType ResultType(const Operand& a, const Operand& b) { return ResultType({&a, &b}); }

struct Common {
  Shape shape;
  Device device;
};

// Raises unless the operands broadcast and are on one device. A 0-d CPU tensor goes with any.
Common CommonOf(OperandRefs operands);

// `a` must be known to broadcast to `shape`.
Tensor BroadcastTo(const Tensor& a, SymInts shape);
// The same, but a number, or a tensor that has the shape, stays as it is.
Operand BroadcastOperand(const Operand& operand, SymInts shape);

// A tensor converted and moved. A number stays a number, of a kind that suits `dtype`.
Operand ConvertOperand(const Operand& operand, DType dtype, Device device);

inline Operand Conform(const Operand& operand, DType dtype, const Common& common) {
  return BroadcastOperand(ConvertOperand(operand, dtype, common.device), common.shape);
}

// `number` as an element of `dtype` would hold it: 2.5 becomes 2 for an integer, True for a bool.
Scalar CastNumber(const Scalar& number, DType dtype);

}  // namespace tensormeta
