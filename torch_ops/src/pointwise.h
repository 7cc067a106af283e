// What the families of elementwise ops share.
#pragma once

#include <array>
#include <limits>
#include <utility>

#include "family.h"

namespace tensormeta::torch {

// The usual traits of an elementwise op whose body gives eager's layout, as one clang call and
// Fuse do. kSameType is for those whose out= must have the result's dtype.
inline constexpr Trait kPointwise = kMethod | kInPlace | kOut | kOwnLayout;
inline constexpr Trait kSameType = kPointwise | kExactOut;

// What a floating function takes, since it converts integers first.
inline constexpr DTypeSet kAnyReal = kReals | kWideUnsigned | kBool;
inline constexpr DTypeSet kAnyNumber = kAnyReal | kComplexes;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The bodies of ops that are one clang call.
template <const UnaryOp& op>
Tensor Unary(const Tensor& self) {
  return op(self);
}
template <const BinaryOp& op, class Left = Tensor, class Right = Operand>
Tensor Binary(const Left& self, const Right& other) {
  return op(self, other);
}
// The body of a reflected operator, such as __rsub__.
template <Tensor (*Body)(const Operand&, const Operand&)>
Tensor Reflected(const Tensor& self, const Operand& other) {
  return Body(other, self);
}

// `dtype`, the one that the operands promote to, once it is checked to be among `allowed`.
DType Checked(DType dtype, DTypeSet allowed);
// The floating or complex type in which a function of the two is computed.
inline DType InexactResultType(const Operand& a, const Operand& b, DTypeSet allowed = kFloats) {
  return Checked(InexactType(ResultType(a, b)), allowed);
}
void CheckNotComplex(const Operand& a, std::string_view name = "input");
// For ops that take complex inputs, and have no derivative for them.
void CheckNoComplexGrad(const Tensor& a);
// For ops that take a number on either side, and not on both.
void CheckHasTensor(const Operand& a, const Operand& b);

// A tensor like the one that eager allocates for an elementwise result, after it has converted the
// operands to `dtype`. It records nothing, so a leaf may return it.
Tensor ElementwiseResult(OperandRefs operands, DType dtype);

// `result`, computed from `self` and numbers, laid out as by a kernel of one operand of `dtype`.
// Only strides of dimensions of size 1 differ, and those decide whether it looks channels-last.
Tensor AsUnary(const Tensor& result, const Tensor& self, DType dtype);
inline Tensor AsUnary(const Tensor& result, const Tensor& self) {
  return AsUnary(result, self, result.dtype());
}

// An operand, rounded to the dtype of `like` as eager's operands are, in the dtype in which
// arithmetic on `like` is done. A number becomes a 0-d tensor.
Tensor Widened(const Operand& operand, const Tensor& like);
// A value computed from widened operands, with the precision and the strides of `like`.
Tensor Narrowed(const Tensor& value, const Tensor& like);

// An elementwise op of several steps, with the rounding and the layout of a single kernel on
// `dtype`. The formula takes one widened tensor for each operand.
template <class Formula, class... T>
Tensor Fuse(DType dtype, Formula formula, const T&... given) {
  const std::array<Operand, sizeof...(T)> operands{given...};
  return [&]<size_t... I>(std::index_sequence<I...>) {
    const Tensor like = ElementwiseResult({&operands[I]...}, dtype);
    const std::array<Tensor, sizeof...(T)> wide{Widened(operands[I], like)...};
    return Narrowed(formula(wide[I]...), like);
  }(std::index_sequence_for<T...>());
}

// The same for one operand, whose integers become floats.
template <class Formula>
Tensor Fuse(const Tensor& self, Formula formula) {
  return Fuse(InexactType(self.dtype()), formula, self);
}

// `result`, which has the shape and dtype of `self` and none of its values. As in eager, it
// requires grad if `self` does.
Tensor Replacing(const Tensor& self, const Tensor& result);

// Raises if eager would not fill `numel` elements of `dtype` with `value`.
void CheckFillValue(const Scalar& value, DType dtype, SymInt numel);

}  // namespace tensormeta::torch
