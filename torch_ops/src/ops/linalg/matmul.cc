#include "tensormeta/torch_ops/matmul.h"

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"
#include "matrices.h"
#include "nested/rules.h"
#include "regroup.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;

// What an op calls the two factors of its product, and their ranks.
struct Factors {
  std::string_view first;
  int64_t first_rank;
  std::string_view second;
  int64_t second_rank;
};

// Eager multiplies float8 only in products that it can make one product of two matrices.
Tensor CheckedMatmul(const Tensor& a, const Tensor& b) {
  // With nothing to multiply, it does not look at the dtype.
  if (a.dtype() == kBool && a.rank() >= 2 && b.rank() >= 2 &&
      (a.numel().Is(0) || b.numel().Is(0))) {
    const Tensor left = clang::convert(a, kUInt8);
    return clang::convert(clang::matmul(left, clang::convert(b, kUInt8)), kBool);
  }
  CheckDType(a.dtype(), a.rank() >= 2 && b.rank() == 2 ? clang::matmul.dtypes() : kNumbers);
  return clang::matmul(a, b);
}

Tensor Multiply(const Factors& factors, const Tensor& a, const Tensor& b) {
  CheckRank(a, factors.first_rank, factors.first);
  CheckRank(b, factors.second_rank, factors.second);
  TM_CHECK(a.rank() < 3 || Require(a.size(0) == b.size(0)), factors.first, " and ", factors.second,
           " must hold as many matrices, not ", a.size(0), " and ", b.size(0),
           ": use matmul to broadcast");
  const SymInt inner = b.size(b.rank() == 1 ? -1 : -2);
  TM_CHECK(a.size(-1) == inner, "the last dimension of ", factors.first, " (", a.size(-1),
           ") must equal the ", b.rank() == 1 ? "length" : "second-to-last", " of ", factors.second,
           " (", inner, ")");
  CheckSameDType(a, b, "the factors");
  return CheckedMatmul(a, b);
}

Tensor Matmul(const Tensor& self, const Tensor& other) {
  CheckSameDType(self, other, "input and other");
  return CheckedMatmul(self, other);
}

Tensor ReflectedMatmul(const Tensor& self, const Tensor& other) { return Matmul(other, self); }

Tensor Mm(const Tensor& self, const Tensor& mat2) {
  return Multiply({"input", 2, "mat2", 2}, self, mat2);
}

Tensor Bmm(const Tensor& self, const Tensor& mat2) {
  return Multiply({"input", 3, "mat2", 3}, self, mat2);
}

Tensor Mv(const Tensor& self, const Tensor& vec) {
  CheckHasDims(self, "input");
  return Multiply({"input", 2, "vec", 1}, self, vec);
}

Tensor Dot(const Tensor& self, const Tensor& other) {
  return Multiply({"input", 1, "other", 1}, self, other);
}

Tensor VDot(const Tensor& self, const Tensor& other) { return Dot(clang::conj(self), other); }

Tensor Outer(const Tensor& self, const Tensor& vec2) {
  CheckRank(self, 1, "input");
  CheckRank(vec2, 1, "vec2");
  return clang::unsqueeze(self, {1}) * vec2;
}

void CheckAddend(const Tensor& addend, std::string_view name, const Tensor& product) {
  CheckSameDevice(addend, product, "the operands");
  TM_CHECK(BroadcastsTo(addend.shape(), product.shape()), "the shape of ", name, ", ",
           addend.shape(), ", does not broadcast to that of the product, ", product.shape());
}

// Float8 has no addition of its own.
Tensor Plus(const Tensor& product, const Tensor& addend) {
  if (!kFloat8s.Has(product.dtype())) return product + addend;
  return clang::convert(clang::Widen(product) + clang::Widen(addend), product.dtype());
}

Tensor Linear(const Tensor& input, const Tensor& weight, const MaybeTensor& bias) {
  TM_CHECK(input.rank() > 0, "input must have a dimension for its features");
  TM_CHECK(weight.rank() == 1 || weight.rank() == 2,
           "weight must be a matrix or a vector, and has ", "shape ", weight.shape());
  TM_CHECK(input.size(-1) == weight.size(-1), "input has ", input.size(-1),
           " features in its last dimension, and weight expects ", weight.size(-1));
  CheckSameDType(input, weight, "input and weight");
  CheckSameDevice(input, weight, "input and weight");
  Tensor product = CheckedMatmul(input, weight.rank() == 2 ? clang::transpose(weight) : weight);
  if (!bias) return product;
  CheckAddend(*bias, "bias", product);
  TM_CHECK(input.rank() != 2 || weight.rank() == 2, "with a bias, weight must be a matrix");
  if (bias->dtype() == input.dtype()) return Plus(product, *bias);
  // Where eager cannot fuse the bias into the product it adds it in place, which converts.
  const bool fused =
      input.rank() == 2 || (bias->rank() == 1 && IsContiguous(*bias) && IsContiguous(input));
  TM_CHECK(!fused && CanCast(bias->dtype(), input.dtype()),
           "input and bias must have the same dtype, not ", input.dtype(), " and ", bias->dtype());
  return clang::convert(product + *bias, input.dtype());
}

Tensor Scaled(const Tensor& a, const Scalar& factor, std::string_view name) {
  if (factor.Is(1)) return a;
  CheckFits(factor, ComputeType(a.dtype()), name);
  return a * CastNumber(factor, a.dtype());
}

// Where beta is 0, `self` is not read, so that its NaN and infinities do not spread.
Tensor ScaledSum(const Tensor& self, const Tensor& product, const Scalar& beta,
                 const Scalar& alpha) {
  Tensor scaled = Scaled(product, alpha, "alpha");
  if (beta.Is(0) && !self.requires_grad()) return scaled;
  Tensor total = Scaled(self, beta, "beta") + scaled;
  if (Provable(beta != 0)) return total;
  return clang::where(clang::full({}, beta == 0, kBool, total.device()), scaled, total);
}

Tensor Accumulate(const Tensor& self, const Tensor& factor, const Tensor& product,
                  const Scalar& beta, const Scalar& alpha) {
  CheckSameDType(self, factor, "input and the factors");
  CheckAddend(self, "input", product);
  if (beta.Is(1) && alpha.Is(1)) return Plus(product, self);
  return clang::convert(ScaledSum(clang::Widen(self), clang::Widen(product), beta, alpha),
                        self.dtype());
}

// A float16 product may overflow where its multiple does not, so one that is scaled stays wide.
Tensor ProductToScale(const Factors& factors, const Tensor& a, const Tensor& b,
                      const Scalar& alpha) {
  if (alpha.Is(1) || a.dtype() != kFloat16 || b.dtype() != kFloat16) return Multiply(factors, a, b);
  return Multiply(factors, clang::Widen(a), clang::Widen(b));
}

Tensor AddMm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
             const Scalar& alpha) {
  return Accumulate(self, mat1, ProductToScale({"mat1", 2, "mat2", 2}, mat1, mat2, alpha), beta,
                    alpha);
}

Tensor AddMv(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
             const Scalar& alpha) {
  return Accumulate(self, mat, ProductToScale({"mat", 2, "vec", 1}, mat, vec, alpha), beta, alpha);
}

Tensor BAddBmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
               const Scalar& alpha) {
  return Accumulate(self, batch1, ProductToScale({"batch1", 3, "batch2", 3}, batch1, batch2, alpha),
                    beta, alpha);
}

Tensor AddBmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
              const Scalar& alpha) {
  const Tensor products = ProductToScale({"batch1", 3, "batch2", 3}, batch1, batch2, alpha);
  const Tensor total = clang::convert(clang::sum(clang::Widen(products), {0}), products.dtype());
  return Accumulate(self, batch1, total, beta, alpha);
}

void CheckFactorSuits(const Scalar& factor, DType dtype, std::string_view name) {
  TM_CHECK(factor.is_bool() ? dtype == kBool : factor.is_int() || IsInexact(dtype), name, " (",
           factor, ") does not suit operands of ", dtype);
}

// Unlike the others this is an elementwise op in eager: it promotes, and follows its operands.
Tensor AddR(const Tensor& self, const Tensor& vec1, const Tensor& vec2, const Scalar& beta,
            const Scalar& alpha) {
  CheckRank(vec1, 1, "vec1");
  CheckRank(vec2, 1, "vec2");
  const DType dtype = PromoteTypes(self.dtype(), PromoteTypes(vec1.dtype(), vec2.dtype()));
  CheckDType(dtype, kCommonDTypes, "the dtype");
  CheckFactorSuits(beta, dtype, "beta");
  CheckFactorSuits(alpha, dtype, "alpha");
  const auto wide = [&](const Tensor& a) { return clang::Widen(clang::convert(a, dtype)); };
  const Tensor product = Outer(wide(vec1), wide(vec2));
  CheckAddend(self, "input", product);
  const Tensor total = clang::convert(ScaledSum(wide(self), product, beta, alpha), dtype);
  const Tensor column = vec1.View({vec1.size(0), 1}, {vec1.stride(0), vec1.stride(0)}, 0);
  return WithStrides(total, ElementwiseStrides(total.shape(), {&self, &column, &vec2}));
}

Tensor WidenedTo(const Tensor& a, DType out_dtype) {
  TM_CHECK_AS(kNotImplemented, !a.device().is_cpu(),
              "the CPU does not take out_dtype: convert the operands instead");
  TM_CHECK(out_dtype == a.dtype() || (out_dtype == kFloat32 && kHalves.Has(a.dtype())),
           "out_dtype (", out_dtype, ") must be the operands' dtype, or float32 for halves");
  return clang::convert(a, out_dtype);
}

template <auto kProduct>
Tensor ProductAs(const Tensor& self, const Tensor& mat2, DType out_dtype) {
  CheckSameDType(self, mat2, "the factors");
  return kProduct(WidenedTo(self, out_dtype), WidenedTo(mat2, out_dtype));
}

template <auto kAccumulate>
Tensor AccumulateAs(const Tensor& self, const Tensor& first, const Tensor& second, DType out_dtype,
                    const Scalar& beta, const Scalar& alpha) {
  CheckSameDType(first, second, "the factors");
  return kAccumulate(WidenedTo(self, out_dtype), WidenedTo(first, out_dtype),
                     WidenedTo(second, out_dtype), beta, alpha);
}

constexpr Trait kExact = kOut | kExactOut;
constexpr Trait kForms = kMethod | kExact;

// The weight's gradient is one product, which has the weight's layout.
Gradients LinearGradient(const Backward& out, const Tensor& input, const Tensor& weight,
                         const MaybeTensor& /*bias*/) {
  const auto rows = [](const Tensor& a) {
    return Regrouped(a, {Product(a.shape().first(a.rank() - 1)), a.size(-1)});
  };
  const auto of_weight = [&] {
    const Tensor columns = clang::transpose(rows(out.grad));
    return mm(columns, Conj(rows(input)));
  };
  return out.Each([&] { return matmul(out.grad, Conj(weight)); }, of_weight, out.grad);
}

}  // namespace

TM_TORCH_FAMILY(matmul);

TM_OP(matmul, Matmul, "matmul(self, other)", kForms);
TM_OP(rmatmul, ReflectedMatmul, "Tensor::__rmatmul__(self, other)");
TM_OP(mm, Mm, "mm(self, mat2)", kForms);
TM_OP(bmm, Bmm, "bmm(self, mat2)", kForms);
TM_OP(mv, Mv, "mv(self, vec)", kForms);
TM_OP(dot, Dot, "dot(self, tensor)", kForms);
TM_OP(vdot, VDot, "vdot(self, other)", kForms);
TM_OP(outer, Outer, "outer(self, vec2)", kMethod | kOut);
TM_OP(linear, Linear, "nn::linear(input, weight, bias=None)");

TM_OP(addmm, AddMm, "addmm(self, mat1, mat2, *, beta=1, alpha=1)", kForms | kInPlace);
TM_OP(addmv, AddMv, "addmv(self, mat, vec, *, beta=1, alpha=1)", kForms | kInPlace);
TM_OP(addbmm, AddBmm, "addbmm(self, batch1, batch2, *, beta=1, alpha=1)", kForms | kInPlace);
TM_OP(baddbmm, BAddBmm, "baddbmm(self, batch1, batch2, *, beta=1, alpha=1)", kForms | kInPlace);
TM_OP(addr, AddR, "addr(self, vec1, vec2, *, beta=1, alpha=1)",
      kMethod | kOut | kInPlace | kOwnLayout);

TM_OP(mm_dtype, ProductAs<Mm>, "mm.dtype(self, mat2, out_dtype)", kExact);
TM_OP(bmm_dtype, ProductAs<Bmm>, "bmm.dtype(self, mat2, out_dtype)", kExact);
TM_OP(addmm_dtype, AccumulateAs<AddMm>,
      "addmm.dtype(self, mat1, mat2, out_dtype, *, beta=1, alpha=1)", kExact);
TM_OP(baddbmm_dtype, AccumulateAs<BAddBmm>,
      "baddbmm.dtype(self, batch1, batch2, out_dtype, *, beta=1, alpha=1)", kExact);

TM_ALIAS("Tensor.__matmul__", "Tensor.matmul");
TM_ALIAS("linalg::matmul", "matmul");
TM_ALIAS("ger", "outer");

TM_RULE(AutocastRules, Everywhere(Cast::kLower), matmul, rmatmul, mm, bmm, linear, addmm, addbmm,
        baddbmm, mm_dtype, bmm_dtype, addmm_dtype, baddbmm_dtype);
TM_RULE(AutocastRules, {.accelerator = Cast::kLower}, mv, addmv, addr);
TM_RULE(AutocastRules, {.accelerator = Cast::kWidest}, dot, vdot);
TM_RULE(NestedRules, nested::Matmul, matmul, bmm, bmm_dtype);
TM_RULE(NestedRules, nested::OverLastDims, linear);
TM_RULE(CudaRules, {.lacks = kInts | kFloat8s}, matmul, rmatmul, mm, bmm, mv, dot, vdot, linear,
        addmm, addmv, addbmm, baddbmm, mm_dtype, bmm_dtype, addmm_dtype, baddbmm_dtype);

TM_RULE(BatchingRules, batching::OverLastDims, linear);

TM_GRADIENT_IF(
    linear,
    [](const Tensor&, const Tensor& weight, const MaybeTensor&) { return weight.rank() == 2; },
    LinearGradient);

}  // namespace tensormeta::torch
