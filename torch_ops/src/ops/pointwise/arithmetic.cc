#include "tensormeta/torch_ops/arithmetic.h"

#include <algorithm>

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"
#include "nested/rules.h"
#include "pointwise.h"

namespace tensormeta::torch {
namespace {

// op(a, alpha * b), where op adds or subtracts.
Tensor WithAlpha(const BinaryOp& op, const Operand& a, const Operand& b, const Scalar& alpha) {
  if (alpha.is_int() && alpha.Is(1)) return op(a, b);
  const DType dtype = Checked(ResultType(a, b), kCommonDTypes | kComplex32);
  TM_CHECK(alpha.is_bool() ? dtype == kBool : alpha.is_int() || alpha.kind() <= KindOf(dtype),
           "alpha (", alpha, ") does not suit operands of ", dtype);
  CheckFits(alpha, dtype, "alpha");
  const Scalar scale = CastNumber(alpha, dtype);
  return Fuse(dtype, [&](const Tensor& x, const Tensor& y) { return op(x, y * scale); }, a, b);
}

Tensor Add(const Operand& self, const Operand& other, const Scalar& alpha) {
  return WithAlpha(clang::add, self, other, alpha);
}

Tensor Sub(const Operand& self, const Operand& other, const Scalar& alpha) {
  TM_CHECK(self.kind() != NumberKind::kBool && other.kind() != NumberKind::kBool,
           "bools cannot be subtracted: use ~ to invert a mask, or ^ to compare two");
  return WithAlpha(clang::sub, self, other, alpha);
}

Tensor SubFrom(const Tensor& self, const Operand& other, const Scalar& alpha) {
  return Sub(other, self, alpha);
}

using ScaledBody = Tensor (*)(const Operand&, const Operand&, const Scalar&);

template <ScaledBody Body>
Tensor AlphaLast(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return Body(self, other, alpha);
}

template <ScaledBody Body>
Tensor AlphaFirst(const Tensor& self, const Scalar& alpha, const Operand& other) {
  return Body(self, other, alpha);
}

// A divisor that is a tensor can be checked only at run time.
void CheckDivisor(const Operand& self, const Operand& other) {
  if (other.is_tensor() || !other.number().Is(0) || !IsInteger(ResultType(self, other))) return;
  TM_CHECK(Product(self.shape()) == 0, "integers cannot be divided by zero");
}

Tensor FloorDivide(const Operand& self, const Operand& other) {
  CheckDivisor(self, other);
  return clang::floor_divide(self, other);
}

// Whether one value divides every element. Eager's kernel then holds it in float32.
SymBool IsOneDivisor(const Operand& other, DType dtype) {
  if (!other.is_tensor()) return true;
  const Tensor& divisor = other.tensor();
  SymBool is_one = divisor.device().is_cpu();
  for (int64_t dim = 0; dim < divisor.rank(); ++dim) {
    // Conversion to `dtype` would give each repeated element a place of its own.
    if (divisor.dtype() == dtype && divisor.stride(dim).Is(0)) continue;
    is_one = is_one & divisor.size(dim) == 1;
  }
  return is_one;
}

// With one divisor, a 16-bit quotient is not rounded before it is truncated.
Tensor TruncDivideFloats(const Operand& self, const Operand& other, DType dtype) {
  const Tensor like = ElementwiseResult({&self, &other}, dtype);
  const SymBool unrounded = kHalves.Has(dtype) ? IsOneDivisor(other, dtype) : false;
  const auto plain = [&] { return clang::trunc(self / other); };
  if (Provable(!unrounded)) return WithStrides(plain(), like.strides());
  const Tensor dividend = Widened(self, like);
  const Tensor quotient = dividend / ConvertOperand(other, kFloat32, like.device());
  const Tensor precise = clang::convert(clang::trunc(quotient), dtype);
  if (Provable(unrounded)) return WithStrides(precise, like.strides());
  const Tensor chooser = clang::full({}, unrounded, kBool, like.device());
  return WithStrides(clang::where(chooser, precise, plain()), like.strides());
}

Tensor TruncDivide(const Operand& self, const Operand& other) {
  const DType dtype = Checked(ResultType(self, other), kReals);
  CheckDivisor(self, other);
  if (IsFloating(dtype)) return TruncDivideFloats(self, other, dtype);
  const auto formula = [](const Tensor& a, const Tensor& b) {
    return clang::floor_divide(a - clang::fmod(a, b), b);
  };
  return Fuse(dtype, formula, self, other);
}

Tensor Divide(const Operand& self, const Operand& other, std::optional<std::string_view> mode) {
  if (!mode) return self / other;
  TM_CHECK(*mode == "floor" || *mode == "trunc",
           "rounding_mode must be None, 'trunc' or 'floor', not ", Quoted(*mode));
  return *mode == "floor" ? FloorDivide(self, other) : TruncDivide(self, other);
}

Tensor DivideInto(const Tensor& self, const Operand& other) {
  return clang::reciprocal(self) * other;
}

Tensor Remainder(const Operand& self, const Operand& other) {
  CheckHasTensor(self, other);
  CheckDivisor(self, other);
  return clang::remainder(self, other);
}

Tensor Fmod(const Tensor& self, const Operand& other) {
  CheckDivisor(self, other);
  return clang::fmod(self, other);
}

Tensor PowerOfNumber(const Scalar& base, const Tensor& exponent) {
  return WithFormat(clang::pow(base, exponent), MemoryFormat::kContiguous);
}

Tensor PowerToNumber(const Tensor& base, const Scalar& exponent) {
  const DType dtype = ResultType(base, exponent);
  if (dtype == kBool) return AsUnary(base | !ToSymBool(exponent), base);
  TM_CHECK(!IsInteger(dtype) || Require(exponent >= 0), "integers have no negative powers, and ",
           "the exponent is ", exponent, ": convert the input to floating point");
  if (!kFullFloats.Has(dtype)) CheckFits(exponent, dtype, "exponent");
  return AsUnary(clang::pow(base, exponent), base);
}

Tensor Pow(const Operand& self, const Operand& exponent) {
  CheckHasTensor(self, exponent);
  if (!self.is_tensor()) return PowerOfNumber(self.number(), exponent.tensor());
  if (!exponent.is_tensor()) return PowerToNumber(self.tensor(), exponent.number());
  return clang::pow(self, exponent);
}

Tensor FloatPower(const Operand& self, const Operand& exponent) {
  const bool complex = std::max(self.kind(), exponent.kind()) == NumberKind::kComplex;
  const auto widest = [&](const Operand& a) -> Operand {
    if (!a.is_tensor()) return a;
    return clang::convert(a.tensor(), complex ? kComplex128 : kFloat64);
  };
  const Operand base = widest(self);
  return Pow(base, widest(exponent));
}

// self + value * op(tensor1, tensor2).
Tensor AddCombined(const BinaryOp& op, DTypeSet allowed, const Tensor& self, const Tensor& tensor1,
                   const Tensor& tensor2, const Scalar& value) {
  const DType dtype = Checked(ResultType(Tensors{self, tensor1, tensor2}), allowed);
  CheckFits(value, ComputeType(dtype));
  const Scalar scale = CastNumber(value, dtype);
  const auto formula = [&](const Tensor& x, const Tensor& a, const Tensor& b) {
    return x + op(scale.Is(1) ? a : a * scale, b);
  };
  return Fuse(dtype, formula, self, tensor1, tensor2);
}

Tensor AddProduct(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
                  const Scalar& value) {
  return AddCombined(clang::mul, kNumbers | kComplex32, self, tensor1, tensor2, value);
}

Tensor AddQuotient(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
                   const Scalar& value) {
  TM_CHECK(IsInexact(tensor1.dtype()) || IsInexact(tensor2.dtype()),
           "tensor1 and tensor2 cannot both be integers: convert one to floating point");
  return AddCombined(clang::div, kInexacts, self, tensor1, tensor2, value);
}

template <Tensor (*Body)(const Tensor&, const Tensor&, const Tensor&, const Scalar&)>
Tensor ValueFirst(const Tensor& self, const Scalar& value, const Tensor& tensor1,
                  const Tensor& tensor2) {
  return Body(self, tensor1, tensor2, value);
}

template <class Weight>
Tensor Lerp(const Tensor& self, const Tensor& end, const Weight& given) {
  const Operand weight = given;
  CheckSameDType(self, end, "input and end");
  if (!weight.shape().empty()) CheckSameDType(self, weight.tensor(), "input and weight");
  const DType dtype =
      Checked(weight.is_tensor() ? ResultType(Tensors{self, end, weight.tensor()}) : self.dtype(),
              kInexacts);
  if (!weight.is_tensor()) CheckFits(weight.number(), ComputeType(dtype), "weight");
  // Starting from the nearer end makes both ends exact.
  const auto formula = [](const Tensor& a, const Tensor& b, const Tensor& w) {
    const Tensor span = b - a;
    const Tensor near_start = clang::lt(clang::abs(w), 0.5);
    const Tensor from_start = a + w * span;
    return clang::where(near_start, from_start, b - span * (1 - w));
  };
  if (weight.is_tensor()) return Fuse(dtype, formula, self, end, weight);
  // A number is a parameter of eager's kernel, and has no say in the layout.
  const auto with_number = [&](const Tensor& a, const Tensor& b) {
    return formula(a, b, clang::Full({}, weight.number(), a));
  };
  return Fuse(dtype, with_number, self, end);
}

}  // namespace

TM_TORCH_FAMILY(arithmetic);

TM_OP(add, Add, "add(self, other, *, alpha=1)", kPointwise);
TM_OP(add_scalar, AlphaLast<Add>, "aten::add.Scalar(self, other, alpha)", kInPlace | kOwnLayout);
TM_OP(add_alpha_first, AlphaFirst<Add>, "add.alpha_first(self, alpha, other)", kPointwise);
TM_OP(sub, Sub, "sub(self, other, *, alpha=1)", kPointwise);
TM_OP(sub_scalar, AlphaLast<Sub>, "aten::sub.Scalar(self, other, alpha)", kInPlace | kOwnLayout);
TM_OP(sub_alpha_first, AlphaFirst<Sub>, "sub.alpha_first(self, alpha, other)", kPointwise);
TM_OP(rsub, SubFrom, "rsub(self, other, alpha=1)", kOwnLayout);
TM_OP(mul, (Binary<clang::mul, Operand>), "mul(self, other)", kPointwise);
TM_OP(div, Divide, "div(self, other, *, rounding_mode=None)", kPointwise);
TM_OP(true_divide, (Binary<clang::div, Operand>), "true_divide(self, other)", kPointwise);
TM_OP(floor_divide, FloorDivide, "floor_divide(self, other)", kPointwise);
TM_OP(remainder, Remainder, "remainder(self, other)", kPointwise);
TM_OP(fmod, Fmod, "fmod(self, other)", kPointwise);
TM_OP(pow, Pow, "pow(self, exponent)", kPointwise);
TM_OP(float_power, FloatPower, "float_power(self, exponent)", kSameType);

TM_OP(reflected_div, DivideInto, "Tensor::__rtruediv__(self, other)", kOwnLayout);
TM_OP(reflected_floor_divide, Reflected<FloorDivide>, "Tensor::__rfloordiv__(self, other)",
      kOwnLayout);
TM_OP(reflected_remainder, Reflected<Remainder>, "Tensor::__rmod__(self, other)", kOwnLayout);
TM_OP(reflected_pow, Reflected<Pow>, "Tensor::__rpow__(self, other)", kOwnLayout);

TM_OP(addcmul, AddProduct, "addcmul(self, tensor1, tensor2, *, value=1)", kPointwise);
TM_OP(addcmul_value_first, ValueFirst<AddProduct>,
      "addcmul.value_first(self, value, tensor1, tensor2)", kPointwise);
TM_OP(addcdiv, AddQuotient, "addcdiv(self, tensor1, tensor2, *, value=1)", kPointwise);
TM_OP(addcdiv_value_first, ValueFirst<AddQuotient>,
      "addcdiv.value_first(self, value, tensor1, tensor2)", kPointwise);
TM_OP(lerp_tensor, Lerp<Tensor>, "lerp.Tensor(self, end, weight)", kSameType);
TM_OP(lerp, Lerp<Scalar>, "lerp.Scalar(self, end, weight)", kPointwise);

TM_ALIAS("subtract", "sub");
TM_ALIAS("multiply", "mul");
TM_ALIAS("divide", "div");

TM_ALIAS("Tensor.__add__", "Tensor.add");
TM_ALIAS("Tensor.__radd__", "Tensor.add");
TM_ALIAS("Tensor.__iadd__", "Tensor.add_");
TM_ALIAS("Tensor.__sub__", "Tensor.sub");
TM_ALIAS("Tensor.__rsub__", "torch.rsub");
TM_ALIAS("Tensor.__isub__", "Tensor.sub_");
TM_ALIAS("Tensor.__mul__", "Tensor.mul");
TM_ALIAS("Tensor.__rmul__", "Tensor.mul");
TM_ALIAS("Tensor.__imul__", "Tensor.mul_");
TM_ALIAS("Tensor.__truediv__", "Tensor.div");
TM_ALIAS("Tensor.__itruediv__", "Tensor.div_");
TM_ALIAS("Tensor.__div__", "Tensor.div");
TM_ALIAS("Tensor.__rdiv__", "Tensor.__rtruediv__");
TM_ALIAS("Tensor.__idiv__", "Tensor.div_");
TM_ALIAS("Tensor.__floordiv__", "Tensor.floor_divide");
TM_ALIAS("Tensor.__ifloordiv__", "Tensor.floor_divide_");
TM_ALIAS("Tensor.__mod__", "Tensor.remainder");
TM_ALIAS("Tensor.__imod__", "Tensor.remainder_");
TM_ALIAS("Tensor.__pow__", "Tensor.pow");
TM_ALIAS("Tensor.__ipow__", "Tensor.pow_");

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, pow, reflected_div, reflected_pow);
TM_RULE(AutocastRules, {.accelerator = Cast::kWidest}, addcmul, addcmul_value_first, addcdiv,
        addcdiv_value_first);
TM_RULE(NestedRules, nested::Elementwise, this_family);
TM_RULE(CudaRules, {.widens = kComplex32}, div, true_divide, pow, lerp, lerp_tensor);

TM_RULE(BatchingRules, batching::Pointwise, this_family);

// Rounded quotients are flat, even where they are infinite.
TM_GRADIENT_IF(
    div,
    [](const Operand&, const Operand&, std::optional<std::string_view> mode) {
      return mode.has_value();
    },
    [](const Backward& out, const Operand&, const Operand&, std::optional<std::string_view>) {
      return out.Each([&] { return ZerosLike(out.grad); }, [&] { return ZerosLike(out.grad); });
    });

}  // namespace tensormeta::torch
