// Matrix products, plain and quantized.
#include "family.h"
#include "quantized.h"
#include "tensormeta/torch_ops/einsum.h"
#include "tensormeta/torch_ops/solvers.h"

namespace tensormeta::onnx {
namespace {

Tensor MatMul(const Tensor& a, const Tensor& b) {
  CheckSameDType(a, b, "A and B");
  const Tensor left = Carried(a);
  return convert(MatrixProduct(left, Carried(b)), a.dtype());
}

Tensor Scaled(const Tensor& a, double factor) {
  return factor == 1 ? a : convert(a * factor, a.dtype());
}

Tensor FusedMatMul(const Tensor& a, const Tensor& b, double alpha, bool trans_a, bool trans_b,
                   bool batch_a, bool batch_b) {
  const auto arranged = [](const Tensor& given, bool transposes, bool moves_batch) {
    if (given.rank() < 2) return given;
    const Tensor moved = moves_batch ? clang::movedim(given, {0}, {-2}) : given;
    return transposes ? clang::transpose(moved) : moved;
  };
  const Tensor left = arranged(a, trans_a, batch_a);
  return Scaled(MatMul(left, arranged(b, trans_b, batch_b)), alpha);
}

Tensor Gemm(const Tensor& a, const Tensor& b, const MaybeTensor& c, double alpha, double beta,
            bool trans_a, bool trans_b) {
  CheckMinRank(a, 1, "A");
  CheckRank(b, 2, "B");
  Tensor product = FusedMatMul(a, b, alpha, trans_a, trans_b, false, false);
  if (!c || beta == 0) return product;
  CheckSameDType(a, *c, "A and C");
  const Tensor addend = Carried(Scaled(StretchOneWay(*c, product.shape(), "C"), beta));
  return convert(Carried(product) + addend, a.dtype());
}

Tensor GroupedMatMul(const Tensor& input, const Tensor& weights, const Tensor& groups,
                     const MaybeTensor& bias, bool trans_b) {
  CheckRank(input, 2, "input");
  CheckRank(weights, 3, "weights");
  CheckRank(groups, 2, "group_indices");
  CheckShapeIs(groups, {input.size(0), groups.size(1)}, "group_indices");
  // Every group's product, of which each row keeps its own: that needs no copy of the weights.
  Tensor all = MatMul(input, trans_b ? clang::transpose(weights) : weights);
  if (bias) {
    CheckShapeIs(*bias, {all.size(0), all.size(2)}, "bias");
    all = all + clang::unsqueeze(*bias, {1});
  }
  return clang::index(all, {groups, clang::positions(groups.shape(), 0, input.device())});
}

Tensor Einsum(Tensors inputs, std::string_view equation) {
  for (const Tensor& a : inputs) CheckSameDType(inputs[0], a, "the inputs");
  TM_CHECK_VALUE(!inputs.empty(), "there must be at least one input");
  return convert(torch::einsum(equation, inputs), inputs[0].dtype());
}

Tensor Det(const Tensor& x) { return convert(torch::linalg_det(Widen(x)), x.dtype()); }

// A vector of scales or zero points has one for each row of A, or for each column of B.
Tensor PerLine(const Tensor& given, const Tensor& matrix, bool rows) {
  if (given.numel().Is(1)) return AsScalar(given, "a scale or zero point");
  return StretchOneWay(rows && given.rank() == 1 ? clang::unsqueeze(given, {1}) : given,
                       matrix.shape(), "a scale or zero point");
}

Tensor Centered(const Tensor& a, const MaybeTensor& zero_point, bool rows) {
  CheckDType(a.dtype(), kInt8 | kUInt8 | kFloat8s);
  const Tensor wide = convert(a, IsInteger(a.dtype()) ? kInt32 : kFloat32);
  return zero_point ? wide - PerLine(convert(*zero_point, wide.dtype()), a, rows) : wide;
}

Tensor MatMulInteger(const Tensor& a, const Tensor& b, const MaybeTensor& a_zero,
                     const MaybeTensor& b_zero) {
  const Tensor left = Centered(a, a_zero, true);
  return MatrixProduct(left, Centered(b, b_zero, false));
}

Tensor MatMulIntegerToFloat(const Tensor& a, const Tensor& b, const Tensor& a_scale,
                            const Tensor& b_scale, const MaybeTensor& a_zero,
                            const MaybeTensor& b_zero, const MaybeTensor& bias) {
  const Tensor sums = convert(MatMulInteger(a, b, a_zero, b_zero), kFloat32);
  const Tensor of_rows = PerLine(Widen(a_scale), sums, true);
  const Tensor product = sums * (of_rows * PerLine(Widen(b_scale), sums, false));
  return convert(bias ? product + StretchOneWay(*bias, sums.shape(), "bias") : product,
                 a_scale.dtype());
}

Tensor QLinearMatMul(const Tensor& a, const Tensor& a_scale, const Tensor& a_zero, const Tensor& b,
                     const Tensor& b_scale, const Tensor& b_zero, const Tensor& y_scale,
                     const Tensor& y_zero) {
  CheckDType(y_zero.dtype(), kInt8 | kUInt8 | kFloat8s, "y_zero_point");
  const Tensor real =
      MatMulIntegerToFloat(a, b, Widen(a_scale), b_scale, a_zero, b_zero, std::nullopt);
  const Tensor scaled = real / PerLine(Widen(y_scale), real, true);
  const Tensor zero = PerLine(convert(y_zero, kFloat32), real, true);
  return Saturated((IsInteger(y_zero.dtype()) ? clang::round(scaled) : scaled) + zero,
                   y_zero.dtype());
}

Tensor DynamicQuantizeMatMul(const Tensor& a, const Tensor& b, const Tensor& b_scale,
                             const MaybeTensor& b_zero, const MaybeTensor& bias) {
  const auto [quantized, scale, zero] = DynamicQuantizeLinear(a);
  return MatMulIntegerToFloat(quantized, b, scale, b_scale, zero, b_zero, bias);
}

// B holds, for each of N columns, blocks of K values of `bits` bits, with a scale for each block.
Tensor MatMulNBits(const Tensor& a, const Tensor& b, const Tensor& scales,
                   const MaybeTensor& zero_points, const MaybeTensor& g_idx,
                   const MaybeTensor& bias, int64_t k, int64_t n, int64_t bits, int64_t block_size,
                   int64_t /*accuracy_level*/) {
  TM_CHECK_AS(kUnsupported, bits == 2 || bits == 4 || bits == 8, "bits must be 2, 4 or 8, not ",
              bits);
  CheckPositive(k, "K");
  CheckPositive(n, "N");
  CheckPositive(block_size, "block_size");
  CheckDType(b.dtype(), kUInt8, "B");
  const SymInt blocks = CeilDiv(k, block_size);
  const auto unpacked = [&](const Tensor& bytes, SymInt count) {
    return convert(clang::narrow(Fields(clang::reshape(bytes, {n, -1}), 8, bits), 1, 0, count),
                   a.dtype());
  };
  const Tensor block_of =
      g_idx ? clang::narrow(*g_idx, 0, 0, k) : clang::floor_divide(Iota(k, a.device()), block_size);
  const auto spread = [&](const Tensor& given) {
    return clang::take(clang::reshape(given, {n, blocks}), 1, block_of);
  };
  Operand zero = int64_t{1} << (bits - 1);
  if (zero_points)
    zero = spread(IsFloating(zero_points->dtype()) ? *zero_points : unpacked(*zero_points, blocks));
  const Tensor centered = unpacked(b, k) - zero;
  const Tensor product = MatMul(a, clang::transpose(centered * spread(scales)));
  return bias ? product + StretchOneWay(*bias, product.shape(), "bias") : product;
}

}  // namespace

TM_ONNX_FAMILY(linalg);
TM_ONNX_OP(MatMul, "MatMul(A, B)", kNumeric);
TM_ONNX_OP(Gemm, "Gemm(A, B, C=None, *, alpha=1.0, beta=1.0, transA=False, transB=False)",
           kNumeric);
TM_ONNX_OP(GroupedMatMul,
           "GroupedMatMul(input, weights, group_indices, bias=None, *, transB=False)", kFloats);
TM_ONNX_OP(Einsum, "Einsum(*inputs, equation)", kReals);
TM_ONNX_OP(Det, "Det(X)", kFloats);
TM_ONNX_OP(MatMulInteger, "MatMulInteger(A, B, a_zero_point=None, b_zero_point=None)",
           kInt8 | kUInt8);
TM_ONNX_OP(
    QLinearMatMul,
    "QLinearMatMul(a, a_scale, a_zero_point, b, b_scale, b_zero_point, y_scale, y_zero_point)",
    kInt8 | kUInt8 | kFloat8s);

TM_ONNX_OP(FusedMatMul,
           "ms_FusedMatMul(A, B, *, alpha=1.0, transA=False, transB=False, transBatchA=False, "
           "transBatchB=False)",
           kFloats);
TM_ONNX_OP(MatMulIntegerToFloat,
           "ms_MatMulIntegerToFloat(A, B, a_scale, b_scale, a_zero_point=None, b_zero_point=None, "
           "bias=None)",
           kInt8 | kUInt8);
TM_ONNX_OP(DynamicQuantizeMatMul,
           "ms_DynamicQuantizeMatMul(A, B, b_scale, b_zero_point=None, bias=None)", kFloat32);
TM_ONNX_OP(MatMulNBits,
           "ms_MatMulNBits(A, B, scales, zero_points=None, g_idx=None, bias=None, *, K, N, bits=4, "
           "block_size, accuracy_level=0)",
           kFloats);

}  // namespace tensormeta::onnx
