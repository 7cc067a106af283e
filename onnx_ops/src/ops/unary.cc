// Functions of single elements, and activations.
#include "family.h"
#include "folding.h"
#include "tensormeta/torch_ops/activations.h"

namespace tensormeta::onnx {
namespace {

template <const UnaryOp& op>
Tensor Apply(const Tensor& x) {
  return convert(op(Carried(x)), x.dtype());
}

template <const UnaryOp& op, SymInt (*kRound)(const Scalar&)>
Tensor Rounded(const Tensor& x) {
  return Folded(op(x), x, [](const Scalar& value) { return Element(kRound(value)); });
}

Tensor Sqrt(const Tensor& x) {
  return Folded(clang::sqrt(x), x, [](const Scalar& value) {
    return value.is_constant() ? Element(SquareRoot(value)) : std::nullopt;
  });
}

Tensor Reciprocal(const Tensor& x) {
  return Folded(clang::reciprocal(x), x, [](const Scalar& value) {
    return value.is_constant() ? Element(1.0 / value) : std::nullopt;
  });
}

Tensor Abs(const Tensor& x) { return IsSigned(x.dtype()) ? clang::abs(x) : x; }

Tensor Sign(const Tensor& x) {
  return IsSigned(x.dtype()) ? clang::sign(x) : convert(clang::ne(Carried(x), 0), x.dtype());
}

Tensor Relu(const Tensor& x) { return clang::maximum(x, 0); }
Tensor IsNaN(const Tensor& x) { return clang::IsNan(Widen(x)); }

Tensor IsInf(const Tensor& x, bool negative, bool positive) {
  if (negative && positive) return clang::eq(clang::abs(Widen(x)), kInfinity);
  if (!negative && !positive) return clang::full(x.shape(), false, kBool, x.device());
  return clang::eq(Widen(x), positive ? kInfinity : -kInfinity);
}

Tensor Selu(const Tensor& x, double alpha, double gamma) {
  const Tensor wide = Widen(x);
  const Tensor below = clang::expm1(wide) * alpha;
  return convert(clang::where(clang::gt(wide, 0), wide, below) * gamma, x.dtype());
}

Tensor Elu(const Tensor& x, double alpha) { return Selu(x, alpha, 1); }
Tensor Celu(const Tensor& x, double alpha) { return torch::celu(x, alpha); }
Tensor LeakyRelu(const Tensor& x, double alpha) { return torch::leaky_relu(x, alpha); }
Tensor ThresholdedRelu(const Tensor& x, double alpha) {
  return clang::where(clang::gt(x, alpha), x, 0);
}

Tensor HardSigmoid(const Tensor& x, double alpha, double beta) {
  return convert(clang::Clamp(Widen(x) * alpha + beta, 0, 1), x.dtype());
}

Tensor Softplus(const Tensor& x) {
  const Tensor wide = Widen(x);
  const Tensor correction = clang::log1p(clang::exp(-clang::abs(wide)));
  return convert(clang::maximum(wide, 0) + correction, x.dtype());
}

Tensor Shrink(const Tensor& x, double bias, double lambd) {
  const Tensor wide = IsFloating(x.dtype()) ? Widen(x) : convert(x, kFloat64);
  const Tensor shrunk = wide - clang::sign(wide) * bias;
  return convert(clang::where(clang::gt(clang::abs(wide), lambd), shrunk, 0), x.dtype());
}

Tensor Gelu(const Tensor& x, std::string_view approximate) {
  Choice("approximate", approximate, {"none", "tanh"});
  return torch::gelu(x, approximate);
}

Tensor Swish(const Tensor& x, double alpha) {
  const Tensor wide = Widen(x);
  return convert(wide * clang::sigmoid(wide * alpha), x.dtype());
}

Tensor Gated(const Tensor& gate, const Tensor& a, const Tensor& b) {
  CheckSameDType(a, b, "A and B");
  CheckShapeIs(b, a.shape(), "B");
  return convert(gate * Widen(b), a.dtype());
}

Tensor GeGLU(const Tensor& a, const Tensor& b, std::string_view approximate) {
  return Gated(Gelu(Widen(a), approximate), a, b);
}

Tensor SwiGLU(const Tensor& a, const Tensor& b, double alpha) {
  return Gated(Swish(Widen(a), alpha), a, b);
}

Tensor Biased(const Tensor& x, const MaybeTensor& bias) {
  if (!bias) return x;
  CheckSameDType(x, *bias, "X and bias");
  return x + StretchOneWay(*bias, x.shape(), "bias");
}

Tensor BiasGelu(const Tensor& x, const MaybeTensor& bias) { return Gelu(Biased(x, bias), "none"); }
Tensor FastGelu(const Tensor& x, const MaybeTensor& bias) { return Gelu(Biased(x, bias), "tanh"); }

}  // namespace

TM_ONNX_FAMILY(unary);
TM_ONNX_OP(Abs, "Abs(X)", kNumeric);
TM_ONNX_OP(Sign, "Sign(input)", kNumeric);
TM_ONNX_OP(Apply<clang::neg>, "Neg(X)", kSignedInts | kFloats);
TM_ONNX_OP(Apply<clang::bitwise_not>, "Not(X)", kBool);
TM_ONNX_OP(Apply<clang::bitwise_not>, "BitwiseNot(X)", kIntegers);
TM_ONNX_OP(Rounded<clang::ceil, CeilToInt>, "Ceil(X)", kFloats);
TM_ONNX_OP(Rounded<clang::floor, FloorToInt>, "Floor(X)", kFloats);
TM_ONNX_OP(Apply<clang::round>, "Round(X)", kFloats);
TM_ONNX_OP(Sqrt, "Sqrt(X)", kFloats);
TM_ONNX_OP(Reciprocal, "Reciprocal(X)", kFloats);
TM_ONNX_OP(Apply<clang::acos>, "Acos(input)", kFloats);
TM_ONNX_OP(Apply<clang::acosh>, "Acosh(input)", kFloats);
TM_ONNX_OP(Apply<clang::asin>, "Asin(input)", kFloats);
TM_ONNX_OP(Apply<clang::asinh>, "Asinh(input)", kFloats);
TM_ONNX_OP(Apply<clang::atan>, "Atan(input)", kFloats);
TM_ONNX_OP(Apply<clang::atanh>, "Atanh(input)", kFloats);
TM_ONNX_OP(Apply<clang::cos>, "Cos(input)", kFloats);
TM_ONNX_OP(Apply<clang::cosh>, "Cosh(input)", kFloats);
TM_ONNX_OP(Apply<clang::exp>, "Exp(input)", kFloats);
TM_ONNX_OP(Apply<clang::expm1>, "Expm1(input)", kFloats);
TM_ONNX_OP(Apply<clang::log>, "Log(input)", kFloats);
TM_ONNX_OP(Apply<clang::log1p>, "Log1p(input)", kFloats);
TM_ONNX_OP(Apply<clang::sin>, "Sin(input)", kFloats);
TM_ONNX_OP(Apply<clang::sinh>, "Sinh(input)", kFloats);
TM_ONNX_OP(Apply<clang::tan>, "Tan(input)", kFloats);
TM_ONNX_OP(Apply<clang::tanh>, "Tanh(input)", kFloats);
TM_ONNX_OP(Apply<clang::erf>, "Erf(input)", kNumeric);
TM_ONNX_OP(IsNaN, "IsNaN(X)", kFloats | kFloat8s);
TM_ONNX_OP(IsInf, "IsInf(X, *, detect_negative=True, detect_positive=True)", kFloats | kFloat8s);

TM_ONNX_OP(Relu, "Relu(X)", kSignedInts | kFloats);
TM_ONNX_OP(Apply<clang::sigmoid>, "Sigmoid(X)", kFloats);
TM_ONNX_OP(Apply<torch::hardswish>, "HardSwish(X)", kFloats);
TM_ONNX_OP(Apply<torch::mish>, "Mish(X)", kFloats);
TM_ONNX_OP(Apply<torch::softsign>, "Softsign(input)", kFloats);
TM_ONNX_OP(Softplus, "Softplus(X)", kFloats);
TM_ONNX_OP(Selu, "Selu(X, *, alpha=1.6732631921768188, gamma=1.0507010221481323)", kFloats);
TM_ONNX_OP(Elu, "Elu(X, *, alpha=1.0)", kFloats);
TM_ONNX_OP(Celu, "Celu(X, *, alpha=1.0)", kFloats);
TM_ONNX_OP(LeakyRelu, "LeakyRelu(X, *, alpha=0.01)", kFloats);
TM_ONNX_OP(ThresholdedRelu, "ThresholdedRelu(X, *, alpha=1.0)", kFloats);
TM_ONNX_OP(HardSigmoid, "HardSigmoid(X, *, alpha=0.2, beta=0.5)", kFloats);
TM_ONNX_OP(Shrink, "Shrink(input, *, bias=0.0, lambd=0.5)", kNumeric);
TM_ONNX_OP(Gelu, "Gelu(X, *, approximate='none')", kFloats);
TM_ONNX_OP(Swish, "Swish(X, *, alpha=1.0)", kFloats);
TM_ONNX_OP(GeGLU, "GeGLU(A, B, *, approximate='none')", kFloats);
TM_ONNX_OP(SwiGLU, "SwiGLU(A, B, *, alpha=1.0)", kFloats);

TM_ONNX_OP(Gelu, "ms_Gelu(X, *, approximate='none')", kFloats);
TM_ONNX_OP(BiasGelu, "ms_BiasGelu(A, B)", kFloats);
TM_ONNX_OP(FastGelu, "ms_FastGelu(X, bias=None)", kFloats);
TM_ONNX_OP(Swish, "ms_QuickGelu(X, *, alpha=1.702)", kFloats);

}  // namespace tensormeta::onnx
