#include "tensormeta/torch_ops/fused_matmul.h"

#include "autocast_tables.h"
#include "matrices.h"
#include "tensormeta/prims/matmul.h"
#include "tensormeta/torch_ops/activations.h"
#include "tensormeta/torch_ops/matmul.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;

// The grouped kernels want each row or column to start at a multiple of this many bytes.
constexpr int64_t kAlignment = 16;

void CheckGroupedOperand(const Tensor& a, std::string_view name) {
  TM_CHECK(a.dtype() == kFloat32 || kHalves.Has(a.dtype()), name,
           " must be float32, float16 or bfloat16, not ", a.dtype());
  TM_CHECK(a.rank() == 2 || a.rank() == 3, name, " must be 2-d or 3-d, and has shape ", a.shape());
  const int64_t unit = kAlignment / ItemSize(a.dtype());
  const auto aligned_along = [&](int64_t inner, int64_t outer) {
    return a.stride(inner) == 1 & a.stride(outer) >= Max(a.size(inner), 1) &
           Mod(a.stride(outer), unit) == 0;
  };
  TM_CHECK(aligned_along(-2, -1) | aligned_along(-1, -2), "the rows or columns of ", name,
           " must be dense and start at multiples of ", kAlignment, " bytes, and its strides are ",
           a.strides());
}

Tensor GroupedProduct(const Tensor& self, const Tensor& mat2, const Tensor& offs) {
  CheckRank(offs, 1, "offs");
  TM_CHECK(offs.dtype() == kInt32, "offs must be int32, not ", offs.dtype());
  CheckSameDevice(self, offs, "input and offs");
  if (self.rank() != mat2.rank()) {
    const SymInt groups = (self.rank() == 3 ? self : mat2).size(0);
    TM_CHECK(offs.size(0) == groups, "offs must have an entry for each of the ", groups,
             " groups, and has ", offs.size(0));
  }
  return prims::grouped_matmul(self, mat2, offs);
}

Tensor GroupedMm(const Tensor& self, const Tensor& mat2, const MaybeTensor& offs,
                 const MaybeTensor& bias, std::optional<DType> out_dtype) {
  CheckGroupedOperand(self, "input");
  CheckGroupedOperand(mat2, "mat2");
  CheckSameDType(self, mat2, "input and mat2");
  CheckSameDevice(self, mat2, "input and mat2");
  const int64_t ranks = self.rank() + mat2.rank();
  TM_CHECK(ranks == 4 || Require(self.size(-1) == mat2.size(-2)), "the last dimension of input (",
           self.size(-1), ") must equal the second-to-last of mat2 (", mat2.size(-2), ")");
  TM_CHECK(offs.has_value() == (ranks < 6),
           "offs must be given if, and only if, an operand is 2-d");
  TM_CHECK(!bias, "bias must be None: add it to the result");
  TM_CHECK(out_dtype.value_or(self.dtype()) == self.dtype(), "out_dtype (", out_dtype,
           ") must be the input's, ", self.dtype());
  const Tensor product = offs ? GroupedProduct(self, mat2, *offs) : bmm(self, mat2);
  const int64_t unit = kAlignment / ItemSize(self.dtype());
  const SymInt padded = CeilDiv(product.size(-1), unit) * unit;
  return WithStrides(product,
                     ContiguousStrides(WithSize(product.shape(), product.rank() - 1, padded)));
}

Tensor AddMmActivation(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                       const Scalar& beta, const Scalar& alpha, bool use_gelu) {
  const Tensor total = addmm(self, mat1, mat2, beta, alpha);
  return use_gelu ? gelu(total) : relu(total);
}

Tensor IntMm(const Tensor& self, const Tensor& mat2) {
  TM_CHECK((self.dtype() == kInt8 || self.dtype() == kUInt8) && mat2.dtype() == kInt8,
           "input must be int8 or uint8, and mat2 int8");
  return mm(clang::convert(self, kInt32), clang::convert(mat2, kInt32));
}

Tensor WeightInt8PackMm(const Tensor& self, const Tensor& mat2, const Tensor& scales) {
  TM_CHECK(self.dtype() == kFloat32 || kHalves.Has(self.dtype()),
           "input must be float32, float16 or bfloat16, not ", self.dtype());
  TM_CHECK(mat2.dtype() == kInt8 && mat2.rank() == 2, "mat2 must be an int8 matrix");
  TM_CHECK(Equal(scales.shape(), {mat2.size(0)}), "scales must have an entry for each of the ",
           mat2.size(0), " rows of mat2");
  CheckSameDType(self, scales, "input and scales");
  const Tensor product = mm(clang::Widen(self), clang::transpose(clang::convert(mat2, kFloat32)));
  TM_CHECK(self.stride(1) == 1 & ContiguityCondition(mat2),
           "mat2 and the rows of input must be contiguous");
  return clang::convert(product * clang::Widen(scales), self.dtype());
}

// One scale for the tensor, or one for each row of the left operand or column of the right.
Tensor Scale(const Tensor& scale, SymInts per_line, std::string_view name) {
  TM_CHECK_AS(kUnsupported, !kFloat8s.Has(scale.dtype()),
              "block-wise scales are not supported: use one scale for each tensor or row");
  TM_CHECK_VALUE(scale.dtype() == kFloat32, name, " must be float32, not ", scale.dtype());
  if (Provable(scale.numel() == 1)) return clang::reshape(scale, {});
  TM_CHECK_VALUE(Equal(scale.shape(), per_line), name, " must have one element, or the shape ",
                 per_line);
  return scale;
}

Tensor ScaledMm(const Tensor& self, const Tensor& mat2, const Tensor& scale_a,
                const Tensor& scale_b, const MaybeTensor& bias, const MaybeTensor& scale_result,
                std::optional<DType> out_dtype, bool /*use_fast_accum*/) {
  TM_CHECK_AS(kUnsupported, self.dtype() != kFloat4E2M1FNX2, "float4 operands are not supported");
  TM_CHECK_VALUE(kFloat8s.Has(self.dtype()) && kFloat8s.Has(mat2.dtype()),
                 "input and mat2 must be float8, not ", self.dtype(), " and ", mat2.dtype());
  Tensor result = mm(clang::convert(self, kFloat32), clang::convert(mat2, kFloat32));
  result = result * Scale(scale_a, {self.size(0), 1}, "scale_a");
  result = result * Scale(scale_b, {1, mat2.size(1)}, "scale_b");
  if (bias) {
    TM_CHECK(bias->numel() == mat2.size(1), "bias must have an entry for each of the ",
             mat2.size(1), " columns of mat2");
    result = result + clang::convert(clang::flatten(*bias), kFloat32);
  }
  const DType dtype = out_dtype.value_or(self.dtype());
  if (scale_result) {
    TM_CHECK(scale_result->dtype() == kFloat32 && Require(scale_result->numel() == 1),
             "scale_result must be one float32");
    // The CPU ignores it.
    TM_CHECK_AS(kUnsupported, self.device().is_cpu() || !kFloat8s.Has(dtype),
                "scale_result is not supported on accelerators: scale the result yourself");
  }
  return clang::convert(result, dtype);
}

}  // namespace

TM_TORCH_FAMILY(fused_matmul);

TM_OP(grouped_mm, GroupedMm, "_grouped_mm(self, mat2, offs=None, bias=None, out_dtype=None)",
      kOwnLayout);
TM_OP(nn_grouped_mm, Calls<grouped_mm>,
      "nn::grouped_mm(mat_a, mat_b, *, offs=None, bias=None, out_dtype=None)", kOwnLayout);
TM_OP(addmm_activation, AddMmActivation,
      "_addmm_activation(self, mat1, mat2, *, beta=1, alpha=1, use_gelu=False)", kMethod);
TM_OP(int_mm, IntMm, "_int_mm(self, mat2)");
TM_OP(weight_int8pack_mm, WeightInt8PackMm, "_weight_int8pack_mm(self, mat2, scales)");
TM_OP(scaled_mm, ScaledMm,
      "_scaled_mm(self, mat2, scale_a, scale_b, bias=None, scale_result=None, out_dtype=None, "
      "use_fast_accum=False)");

TM_REFUSE("torch._scaled_mm_v2", "scaling recipes are not modelled: use torch._scaled_mm");
TM_REFUSE("torch._scaled_grouped_mm", "use torch._grouped_mm on operands that are scaled first");

TM_RULE(AutocastRules, {.cpu = Cast::kLower}, addmm_activation);

}  // namespace tensormeta::torch
