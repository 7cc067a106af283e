#include "tensormeta/torch_ops/bitwise.h"

#include "clang_ops/internal/batching.h"
#include "nested/rules.h"
#include "pointwise.h"

namespace tensormeta::torch {
namespace {

Tensor LogicalNot(const Tensor& self) {
  return AsUnary(clang::eq(self, false), self, self.dtype());
}

template <const BinaryOp& op>
Tensor Logical(const Tensor& self, const Tensor& other) {
  const Operand a = self;
  const Operand b = other;
  const Tensor like = ElementwiseResult({&a, &b}, Checked(ResultType(a, b), kCommonDTypes));
  // A 0-d operand may be wider than the common dtype, in which it may be 0.
  const auto truth = [&](const Tensor& x) {
    const bool narrows = PromoteTypes(x.dtype(), like.dtype()) != like.dtype();
    return clang::convert(narrows ? clang::convert(x, like.dtype()) : x, kBool);
  };
  const Tensor left = truth(self);
  return WithStrides(op(left, truth(other)), like.strides());
}

Tensor Invert(const Tensor& self) {
  TM_CHECK_TYPE(!IsInexact(self.dtype()), "~ takes an integer or bool tensor, not ", self.dtype());
  return ~self;
}

template <const BinaryOp& op>
Tensor Bitwise(const Operand& self, const Operand& other) {
  CheckHasTensor(self, other);
  return op(self, other);
}

Tensor LeastCommonMultiple(const Tensor& self, const Tensor& other) {
  const auto formula = [](const Tensor& a, const Tensor& b) {
    const Tensor divisor = clang::gcd(a, b);
    return clang::abs(clang::floor_divide(a, clang::where(clang::eq(divisor, 0), 1, divisor)) * b);
  };
  return Fuse(Checked(ResultType(self, other), kInts), formula, self, other);
}

}  // namespace

TM_TORCH_FAMILY(bitwise);

TM_OP(logical_not, LogicalNot, "logical_not(self)", kPointwise, kCommonDTypes);
TM_OP(logical_and, Logical<clang::bitwise_and>, "logical_and(self, other)", kPointwise);
TM_OP(logical_or, Logical<clang::bitwise_or>, "logical_or(self, other)", kPointwise);
TM_OP(logical_xor, Logical<clang::bitwise_xor>, "logical_xor(self, other)", kPointwise);

TM_OP(bitwise_not, Unary<clang::bitwise_not>, "bitwise_not(self)", kSameType, kInts | kBool);
TM_OP(invert, Invert, "Tensor::__invert__(self)", kOwnLayout);
TM_OP(bitwise_and, Bitwise<clang::bitwise_and>, "bitwise_and(self, other)", kPointwise);
TM_OP(bitwise_or, Bitwise<clang::bitwise_or>, "bitwise_or(self, other)", kPointwise);
TM_OP(bitwise_xor, Bitwise<clang::bitwise_xor>, "bitwise_xor(self, other)", kPointwise);
TM_OP(bitwise_left_shift, Bitwise<clang::shift_left>, "bitwise_left_shift(self, other)",
      kPointwise);
TM_OP(bitwise_right_shift, Bitwise<clang::shift_right>, "bitwise_right_shift(self, other)",
      kPointwise);
TM_OP(reflected_left_shift, Reflected<Bitwise<clang::shift_left>>,
      "Tensor::__rlshift__(self, other)", kOwnLayout);
TM_OP(reflected_right_shift, Reflected<Bitwise<clang::shift_right>>,
      "Tensor::__rrshift__(self, other)", kOwnLayout);

TM_OP(gcd, (Binary<clang::gcd, Tensor, Tensor>), "gcd(self, other)", kPointwise);
TM_OP(lcm, LeastCommonMultiple, "lcm(self, other)", kPointwise);

TM_ALIAS("Tensor.__and__", "Tensor.bitwise_and");
TM_ALIAS("Tensor.__rand__", "Tensor.bitwise_and");
TM_ALIAS("Tensor.__iand__", "Tensor.bitwise_and_");
TM_ALIAS("aten.__and__", "aten.bitwise_and");
TM_ALIAS("aten.__iand__", "aten.bitwise_and_");
TM_ALIAS("Tensor.__or__", "Tensor.bitwise_or");
TM_ALIAS("Tensor.__ror__", "Tensor.bitwise_or");
TM_ALIAS("Tensor.__ior__", "Tensor.bitwise_or_");
TM_ALIAS("aten.__or__", "aten.bitwise_or");
TM_ALIAS("aten.__ior__", "aten.bitwise_or_");
TM_ALIAS("Tensor.__xor__", "Tensor.bitwise_xor");
TM_ALIAS("Tensor.__rxor__", "Tensor.bitwise_xor");
TM_ALIAS("Tensor.__ixor__", "Tensor.bitwise_xor_");
TM_ALIAS("aten.__xor__", "aten.bitwise_xor");
TM_ALIAS("aten.__ixor__", "aten.bitwise_xor_");
TM_ALIAS("Tensor.__lshift__", "Tensor.bitwise_left_shift");
TM_ALIAS("Tensor.__ilshift__", "Tensor.bitwise_left_shift_");
TM_ALIAS("aten.__lshift__", "aten.bitwise_left_shift");
TM_ALIAS("aten.__ilshift__", "aten.bitwise_left_shift_");
TM_ALIAS("Tensor.__rshift__", "Tensor.bitwise_right_shift");
TM_ALIAS("Tensor.__irshift__", "Tensor.bitwise_right_shift_");
TM_ALIAS("aten.__rshift__", "aten.bitwise_right_shift");
TM_ALIAS("aten.__irshift__", "aten.bitwise_right_shift_");

TM_RULE(NestedRules, nested::Elementwise, this_family);

TM_RULE(BatchingRules, batching::Pointwise, this_family);

}  // namespace tensormeta::torch
