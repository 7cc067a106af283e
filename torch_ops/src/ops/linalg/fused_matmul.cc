#include "tensormeta/torch_ops/fused_matmul.h"

#include "autocast_tables.h"
#include "cuda_rules.h"
#include "matrices.h"
#include "regroup.h"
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

Tensor InAlignedRows(const Tensor& product) {
  const int64_t unit = kAlignment / ItemSize(product.dtype());
  const SymInt padded = CeilDiv(product.size(-1), unit) * unit;
  return WithStrides(product,
                     ContiguousStrides(WithSize(product.shape(), product.rank() - 1, padded)));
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
  return InAlignedRows(offs ? GroupedProduct(self, mat2, *offs) : bmm(self, mat2));
}

Tensor AddMmActivation(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                       const Scalar& beta, const Scalar& alpha, bool use_gelu) {
  const Tensor total = addmm(self, mat1, mat2, beta, alpha);
  return use_gelu ? gelu(total) : relu(total);
}

void CheckFactors(const Tensor& self, const Tensor& mat2) {
  CheckRank(self, 2, "input");
  CheckRank(mat2, 2, "mat2");
  TM_CHECK(self.size(1) == mat2.size(0), "the last dimension of input (", self.size(1),
           ") must equal the second-to-last of mat2 (", mat2.size(0), ")");
}

void CheckIntMmOnCuda(Values args) {
  const Tensor& self = args[0].tensor();
  const Tensor& mat2 = args[1].tensor();
  CheckFactors(self, mat2);
  const auto in_eights = [](SymInt size) { return size > 0 & Mod(size, 8) == 0; };
  TM_CHECK(self.size(0) > 16 & in_eights(self.size(1)) & in_eights(mat2.size(1)),
           "on CUDA input must have more than 16 rows, and the sizes of mat2 must be positive "
           "multiples of 8");
}

Tensor IntMm(const Tensor& self, const Tensor& mat2) {
  TM_CHECK((self.dtype() == kInt8 || self.dtype() == kUInt8) && mat2.dtype() == kInt8,
           "input must be int8 or uint8, and mat2 int8");
  CheckFactors(self, mat2);
  const Tensor left = clang::convert(self, kInt32);
  return clang::matmul(left, clang::convert(mat2, kInt32));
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
              "block-wise scales are not supported here: use torch.nn.functional.scaled_mm");
  TM_CHECK_VALUE(scale.dtype() == kFloat32, name, " must be float32, not ", scale.dtype());
  if (Provable(scale.numel() == 1)) return clang::reshape(scale, {});
  TM_CHECK_VALUE(Equal(scale.shape(), per_line), name, " must have one element, or the shape ",
                 per_line);
  return scale;
}

void CheckFloat8s(const Tensor& self, const Tensor& mat2) {
  TM_CHECK_AS(kUnsupported, self.dtype() != kFloat4E2M1FNX2, "float4 operands are not supported");
  TM_CHECK_VALUE(kFloat8s.Has(self.dtype()) && kFloat8s.Has(mat2.dtype()),
                 "input and mat2 must be float8, not ", self.dtype(), " and ", mat2.dtype());
}

void CheckScaledOnCuda(Values args) {
  const Tensor& self = args[0].tensor();
  const Tensor& mat2 = args[1].tensor();
  CheckFloat8s(self, mat2);
  CheckCapability(89);
  CheckMatrices(self, "input");
  CheckMatrices(mat2, "mat2");
  TM_CHECK(self.stride(-1) == 1 & mat2.stride(-2) == 1,
           "on CUDA input must be row-major and mat2 column-major: pass weight.t()");
  TM_CHECK(Mod(self.size(-1), 16) == 0 & Mod(mat2.size(-1), 16) == 0,
           "on CUDA the last sizes of input and mat2 must be multiples of 16, not ", self.size(-1),
           " and ", mat2.size(-1));
}

Tensor Biased(const Tensor& product, const MaybeTensor& bias) {
  if (!bias) return product;
  TM_CHECK(bias->numel() == product.size(1), "bias must have an entry for each of the ",
           product.size(1), " columns of mat2");
  return product + clang::convert(clang::flatten(*bias), kFloat32);
}

Tensor ScaledMm(const Tensor& self, const Tensor& mat2, const Tensor& scale_a,
                const Tensor& scale_b, const MaybeTensor& bias, const MaybeTensor& scale_result,
                std::optional<DType> out_dtype, bool /*use_fast_accum*/) {
  CheckFloat8s(self, mat2);
  Tensor result = mm(clang::convert(self, kFloat32), clang::convert(mat2, kFloat32));
  result = result * Scale(scale_a, {self.size(0), 1}, "scale_a");
  result = result * Scale(scale_b, {1, mat2.size(1)}, "scale_b");
  result = Biased(result, bias);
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

// As torch.nn.functional.ScalingType numbers them.
enum Recipe : uint8_t {
  kTensorWise,
  kRowWise,
  kBlocksOf16,
  kBlocksOf32,
  kBlocksOf128,
  kTilesOf128
};

// Scales for blocks of 32 are stored in tiles of 128 rows by 4 blocks, each as [32, 4, 4].
Tensor Unswizzled(const Tensor& scale, SymInt rows, SymInt blocks, std::string_view name) {
  const SymInt down = CeilDiv(rows, 128);
  const SymInt across = CeilDiv(blocks, 4);
  TM_CHECK_VALUE(scale.dtype() == kFloat8E8M0FNU && Require(scale.numel() == down * across * 512),
                 name, " must have ", down * across * 512, " elements of float8_e8m0fnu");
  const Tensor tiles = Regrouped(clang::convert(scale, kFloat32), {down, across, 32, 4, 4});
  const Tensor all = Regrouped(clang::permute(tiles, {0, 3, 2, 1, 4}), {down * 128, across * 4});
  return clang::narrow(clang::narrow(all, 0, 0, rows), 1, 0, blocks);
}

// `a` is [rows, inner]: the left operand, or the right one transposed.
Tensor Dequantized(const Tensor& a, const Tensor& scale, int64_t recipe, std::string_view name) {
  const Tensor wide = clang::convert(a, kFloat32);
  const SymInt rows = a.size(0);
  if (recipe == kTensorWise) return wide * Scale(scale, {1}, name);
  if (recipe == kRowWise)
    return wide * Scale(Regrouped(scale, {scale.numel(), 1}), {rows, 1}, name);
  TM_CHECK_AS(kUnsupported, recipe >= kBlocksOf32 && recipe <= kTilesOf128 && IsOnCuda(a),
              "this recipe is not supported on ", a.device(), ": use TensorWise or RowWise");
  if (recipe != kBlocksOf32) CheckCapability(90);
  const int64_t width = recipe == kBlocksOf32 ? 32 : 128;
  const SymInt blocks = CeilDiv(a.size(1), width);
  Tensor by_block = recipe == kBlocksOf32 ? Unswizzled(scale, rows, blocks, name) : scale;
  if (recipe != kBlocksOf32) {
    const Shape shape = recipe == kBlocksOf128
                            ? Shape{rows, blocks}
                            : Shape{CeilDiv(blocks, 4) * 4, CeilDiv(rows, width)};
    TM_CHECK_VALUE(scale.dtype() == kFloat32 && Require(Equal(scale.shape(), shape)), name,
                   " must be float32, of shape ", shape);
  }
  const auto block_of = [&](SymInt size) {
    return clang::floor_divide(clang::Iota(size, a.device()), width);
  };
  if (recipe == kTilesOf128) by_block = clang::take(clang::transpose(scale), 0, block_of(rows));
  return wide * clang::take(by_block, 1, block_of(a.size(1)));
}

Tensor ScaledMmByRecipe(const Tensor& self, const Tensor& mat2, Tensors scale_a, Ints recipe_a,
                        Ints /*swizzle_a*/, Tensors scale_b, Ints recipe_b, Ints /*swizzle_b*/,
                        const MaybeTensor& bias, std::optional<DType> out_dtype,
                        Ints contraction_dim, bool /*use_fast_accum*/) {
  CheckFloat8s(self, mat2);
  CheckFactors(self, mat2);
  TM_CHECK_AS(kUnsupported, contraction_dim.empty(), "contraction_dim is not supported: transpose");
  TM_CHECK_VALUE(
      scale_a.size() == 1 && recipe_a.size() == 1 && scale_b.size() == 1 && recipe_b.size() == 1,
      "a float8 operand has one scale and one recipe");
  const Tensor left = Dequantized(self, scale_a[0], recipe_a[0], "scale_a");
  const Tensor right = Dequantized(clang::transpose(mat2), scale_b[0], recipe_b[0], "scale_b");
  const Tensor result = Biased(clang::matmul(left, clang::transpose(right)), bias);
  return clang::convert(result, out_dtype.value_or(self.dtype()));
}

// There is a scale for each row of `self` and each column of `mat2`, in each group.
Tensor ScaledGroupedMm(const Tensor& self, const Tensor& mat2, const Tensor& scale_a,
                       const Tensor& scale_b, const MaybeTensor& offs, const MaybeTensor& bias,
                       const MaybeTensor& scale_result, std::optional<DType> out_dtype,
                       bool /*use_fast_accum*/) {
  CheckCapability(90);
  TM_CHECK(self.rank() <= 3 && mat2.rank() <= 3, "input and mat2 must be 2-d or 3-d");
  const int64_t ranks = self.rank() + mat2.rank();
  TM_CHECK(offs.has_value() == (ranks < 6),
           "offs must be given if, and only if, an operand is 2-d");
  TM_CHECK(!bias && !scale_result, "bias and scale_result must be None");
  TM_CHECK(out_dtype.value_or(kBFloat16) == kBFloat16, "out_dtype must be bfloat16");
  const auto along = [&](const Tensor& scale, const Tensor& a, int64_t inner,
                         std::string_view name) {
    Shape shape = WithSize(a.shape(), a.rank() + inner, 1);
    if (ranks == 4) shape = WithInserted(shape, 0, offs->numel());
    TM_CHECK_AS(kUnsupported, !kFloat8s.Has(scale.dtype()), "block-wise scales are not supported");
    TM_CHECK(scale.dtype() == kFloat32 && Require(scale.numel() == Product(shape)), name,
             " must have ", Product(shape), " elements of float32");
    return Regrouped(scale, shape);
  };
  const Tensor rows = along(scale_a, self, -1, "scale_a");
  const Tensor columns = along(scale_b, mat2, -2, "scale_b");
  Tensor left = clang::convert(self, kFloat32);
  Tensor right = clang::convert(mat2, kFloat32);
  // Where the groups divide the inner dimension, each has scales of its own for the same rows.
  if (ranks == 4)
    return InAlignedRows(
        clang::convert(GroupedProduct(left, right, *offs) * rows * columns, kBFloat16));
  TM_CHECK(self.size(-1) == mat2.size(-2), "the last dimension of input (", self.size(-1),
           ") must equal the second-to-last of mat2 (", mat2.size(-2), ")");
  left = left * rows;
  right = right * columns;
  return InAlignedRows(
      clang::convert(offs ? GroupedProduct(left, right, *offs) : bmm(left, right), kBFloat16));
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

static const Op<decltype(ScaledMmByRecipe)> scaled_mm_v2(
    this_family, ScaledMmByRecipe,
    "_scaled_mm_v2(self, mat2, scale_a, recipe_a, swizzle_a, scale_b, recipe_b, swizzle_b, bias, "
    "out_dtype, contraction_dim=[], use_fast_accum=False)");
TM_CUDA_OP(scaled_grouped_mm, ScaledGroupedMm,
           "_scaled_grouped_mm(self, mat2, scale_a, scale_b, offs=None, bias=None, "
           "scale_result=None, out_dtype=None, use_fast_accum=False)",
           kOwnLayout);

TM_RULE(AutocastRules, {.cpu = Cast::kLower, .accelerator = Cast::kNever}, addmm_activation);
TM_RULE(AutocastRules, Everywhere(Cast::kNever), weight_int8pack_mm, scaled_mm, scaled_grouped_mm);
TM_RULE(CudaRules, {.lacks = kUInt8, .check = CheckIntMmOnCuda}, int_mm);
TM_RULE(CudaRules, {.check = CheckScaledOnCuda}, scaled_mm, scaled_mm_v2);
TM_RULE(CudaRules, {.adds = kFloat8E4M3FN, .check = CheckScaledOnCuda}, scaled_grouped_mm);

}  // namespace tensormeta::torch
