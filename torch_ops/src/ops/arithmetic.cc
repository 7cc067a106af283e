#include "tensormeta/torch_ops/arithmetic.h"

#include "family.h"

namespace tensormeta::torch {
namespace {

Tensor Add(const Operand& self, const Operand& other, const Scalar& alpha) {
  if (alpha.is_int() && alpha.Is(1)) return self + other;
  const DType dtype = ResultType(self, other);
  TM_CHECK(alpha.is_bool() ? dtype == kBool : alpha.is_int() || alpha.kind() <= KindOf(dtype),
           "alpha (", alpha, ") does not suit operands of ", dtype);
  const Scalar scale = CastNumber(alpha, dtype);
  if (!other.is_tensor()) return self + CastNumber(other.number() * scale, dtype);
  return clang::convert(self + clang::convert(other.tensor(), dtype) * scale, dtype);
}

Tensor Mul(const Operand& self, const Operand& other) { return self * other; }

constexpr Trait kAllForms = kMethod | kInPlace | kOut;

}  // namespace

TM_TORCH_FAMILY(arithmetic);

TM_OP(add, Add, "add(self, other, *, alpha=1)", kAllForms | kOwnLayout);
TM_OP(mul, Mul, "mul(self, other)", kAllForms | kOwnLayout);

TM_ALIAS("multiply", "mul");
TM_ALIAS("Tensor.__add__", "Tensor.add");
TM_ALIAS("Tensor.__iadd__", "Tensor.add_");
TM_ALIAS("Tensor.__mul__", "Tensor.mul");

}  // namespace tensormeta::torch
