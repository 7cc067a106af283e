#include "tensormeta/torch_ops/spectra.h"

#include <cmath>
#include <limits>

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"
#include "matrices.h"
#include "matrix_gradients.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/torch_ops/norms.h"
#include "tensormeta/torch_ops/solvers.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;

// The gradient of the values is written in terms of the vectors.
bool NeedsVectors(const Tensor& a) { return context.grad_enabled && a.requires_grad(); }

TensorPair Eig(const Tensor& self) {
  CheckSquare(self, "input");
  const Tensor values = VectorsFor(self, self.size(-1), ComplexType(self.dtype()));
  return {values, ColumnMajor(self.shape(), values)};
}

Tensor EigVals(const Tensor& self) { return std::get<0>(linalg_eig(self)); }

TensorPair EighKernel(const Tensor& a, std::string_view uplo, bool compute_v) {
  CheckSquare(a, "input");
  TM_CHECK(uplo == "L" || uplo == "U" || uplo == "l" || uplo == "u",
           "UPLO must be 'L' or 'U', not ", Quoted(uplo));
  return {VectorsFor(a, a.size(-1), RealType(a.dtype())),
          compute_v ? ColumnMajor(a.shape(), a) : Omitted(a)};
}

TensorPair Eigh(const Tensor& self, std::string_view uplo) { return eigh_kernel(self, uplo, true); }

Tensor EigValsH(const Tensor& self, std::string_view uplo) {
  return std::get<0>(eigh_kernel(self, uplo, NeedsVectors(self)));
}

TensorTriple SvdKernel(const Tensor& a, bool full_matrices, bool compute_uv, Driver driver) {
  CheckMatrices(a, "input");
  TM_CHECK(!driver || (!a.device().is_cpu() &&
                       (driver == "gesvd" || driver == "gesvdj" || driver == "gesvda")),
           "driver must be None, or on an accelerator 'gesvd', 'gesvdj' or 'gesvda'");
  const Tensor values = VectorsFor(a, ShorterSide(a), RealType(a.dtype()));
  if (!compute_uv) return {Omitted(a), values, Omitted(a)};
  const SymInt rows = a.size(-2);
  const SymInt columns = a.size(-1);
  return {ColumnMajor(BatchOf(a), rows, full_matrices ? rows : ShorterSide(a), a), values,
          ColumnMajor(BatchOf(a), full_matrices ? columns : ShorterSide(a), columns, a)};
}

TensorTriple Svd(const Tensor& a, bool full_matrices, Driver driver) {
  return svd_kernel(a, full_matrices, true, driver);
}

Tensor SvdVals(const Tensor& a, Driver driver = std::nullopt) {
  return std::get<1>(svd_kernel(a, false, NeedsVectors(a), driver));
}

// This gives V, as the adjoint of linalg.svd's Vh. Vectors that are not computed are square zeros.
TensorTriple SvdWithV(const Tensor& self, bool some, bool compute_uv) {
  if (compute_uv) {
    const auto [u, values, vh] = Svd(self, !some, std::nullopt);
    return {u, values, Adjoint(vh)};
  }
  const Tensor values = SvdVals(self);
  const auto zeros = [&](SymInt n) { return clang::Full(Joined(BatchOf(self), {n, n}), 0, self); };
  const Tensor u = zeros(self.size(-2));
  return {u, values, Adjoint(zeros(self.size(-1)))};
}

using Tolerance = const std::optional<Operand>&;

// The batch shape of a result that thresholds the singular values.
Shape ThresholdedBatch(const Tensor& self, Tolerance atol, Tolerance rtol, bool hermitian) {
  (hermitian ? CheckSquare : CheckMatrices)(self, "input");
  Shape batch = ToShape(BatchOf(self));
  for (const std::optional<Operand>& tolerance : {atol, rtol}) {
    if (!tolerance) continue;
    TM_CHECK(tolerance->kind() != NumberKind::kComplex, "a tolerance must be real");
    if (!tolerance->is_tensor()) continue;
    CheckSameDevice(self, tolerance->tensor(), "input and the tolerances");
    // For an empty input eager does not read the tolerances.
    if (!self.numel().Is(0)) batch = BroadcastShapes(batch, tolerance->shape());
  }
  return batch;
}

// A tolerance, to compare with each matrix's row of singular values.
Tensor AsColumn(const Operand& tolerance, Device device) {
  if (!tolerance.is_tensor()) return clang::full({1}, tolerance.number(), kFloat64, device);
  return clang::unsqueeze(tolerance.tensor(), {-1});
}

// Which of the singular values of `self` count as more than 0.
Tensor IsSignificant(const Tensor& values, const Tensor& self, Tolerance atol, Tolerance rtol) {
  const Scoped no_grad(context.grad_enabled, false);
  const Tensor absolute = AsColumn(atol.value_or(0.0), self.device());
  const Scalar rounding = Scalar(Max(self.size(-2), self.size(-1))) * Epsilon(self.dtype());
  Tensor relative = AsColumn(rtol.value_or(rounding), self.device());
  if (atol && !rtol) relative = clang::where(clang::gt(absolute, 0), 0, relative);
  // The padding gives a matrix that turns out empty a largest value too.
  const Tensor largest = clang::amax(clang::pad(values, {0}, {1}, 0), {-1}, true);
  return clang::gt(values, clang::maximum(absolute, relative * largest));
}

Tensor MatrixRank(const Tensor& self, Tolerance atol, Tolerance rtol, bool hermitian) {
  const Shape batch = ThresholdedBatch(self, atol, rtol, hermitian);
  if (self.numel().Is(0)) return clang::full(batch, 0, kInt64, self.device());
  const Scoped no_grad(context.grad_enabled, false);
  const Tensor values = hermitian ? clang::abs(EigValsH(self, "L")) : SvdVals(self);
  return clang::sum(clang::convert(IsSignificant(values, self, atol, rtol), kInt64), {-1});
}

Tensor MatrixRankWithin(const Tensor& self, const Operand& tol, bool hermitian) {
  return linalg_matrix_rank(self, tol, Operand(0.0), hermitian);
}

Tensor Pinv(const Tensor& self, Tolerance atol, Tolerance rtol, bool hermitian) {
  ThresholdedBatch(self, atol, rtol, hermitian);
  if (self.numel().Is(0)) return clang::conj(clang::transpose(self));
  const auto inverted = [&](const Tensor& u, const Tensor& values, const Tensor& v) {
    const Tensor kept = IsSignificant(hermitian ? clang::abs(values) : values, self, atol, rtol);
    const Tensor scales = clang::where(kept, clang::reciprocal(values), 0);
    const Tensor scaled = v * clang::unsqueeze(scales, {-2});
    return clang::matmul(scaled, Adjoint(u));
  };
  if (hermitian) {
    const auto [values, vectors] = Eigh(self, "L");
    return inverted(vectors, values, vectors);
  }
  const auto [u, values, vh] = Svd(self, false, std::nullopt);
  return inverted(u, values, Adjoint(vh));
}

Tensor PinvWithin(const Tensor& self, const Operand& rcond, bool hermitian) {
  return linalg_pinv(self, std::nullopt, rcond, hermitian);
}

Tensor Pinverse(const Tensor& self, double rcond) { return PinvWithin(self, rcond, false); }

bool HasNoElements(const Tensor& self) {
  return self.numel().Is(0) || Guard(ShorterSide(self) == 0);
}

Tensor ZeroForEach(const Tensor& self) {
  return clang::full(BatchOf(self), 0, RealType(self.dtype()), self.device());
}

// The norm of each matrix times that of its inverse, which is infinite for a singular one.
template <class Order>
Tensor NormTimesInverse(const Tensor& self, const NormOp<Order, Ints>& norm, Order order) {
  TM_CHECK(self.size(-2) == self.size(-1),
           "this norm needs the inverse, so input must be square, and is ", self.size(-2), " by ",
           self.size(-1));
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  const auto [inverse, info] = linalg_inv_ex(self, false);
  const Tensor own = norm(self, order);
  const Tensor product = own * norm(inverse, order);
  const Tensor singular = clang::gt(info, 0);
  return clang::where(singular | clang::IsNan(product), kInfinite, product);
}

Tensor Cond(const Tensor& self, std::optional<double> p) {
  const double order = p.value_or(2);
  TM_CHECK(std::abs(order) == 1 || std::abs(order) == 2 || std::isinf(order),
           "p must be 1, 2, inf, one of their negatives, 'fro' or 'nuc', not ", p);
  CheckMatrices(self, "input");
  if (HasNoElements(self)) return ZeroForEach(self);
  if (std::abs(order) != 2) return NormTimesInverse<const Scalar&>(self, linalg_matrix_norm, order);
  const Tensor values = SvdVals(self);
  const Tensor largest = clang::select(values, -1, 0);
  const Tensor least = clang::select(values, -1, -1);
  return order > 0 ? largest / least : least / largest;
}

Tensor NamedCond(const Tensor& self, std::string_view p) {
  TM_CHECK(p == "fro" || p == "nuc", "a named norm must be 'fro' or 'nuc', not ", Quoted(p));
  CheckSquare(self, "input");
  if (HasNoElements(self)) return ZeroForEach(self);
  if (p == "fro") return NormTimesInverse(self, linalg_matrix_norm_named, p);
  const Tensor values = SvdVals(self);
  const Tensor total = clang::sum(values, {-1});
  return total * clang::sum(clang::reciprocal(values), {-1});
}

Tensor MatrixExp(const Tensor& self) {
  CheckSquare(self, "input");
  if (!self.size(-1).Is(1)) return RowMajor(self.shape(), self);
  return Tensor::Strided(self.shape(), ElementwiseStrides(self.shape(), {&self}), self.dtype(),
                         self.device());
}

}  // namespace

TM_TORCH_FAMILY(spectra);

TM_OP(linalg_eig, Eig, "linalg::eig(self) -> (eigenvalues, eigenvectors)", kLeaf | kOut,
      kLapackTypes);
TM_OP(linalg_eigvals, EigVals, "linalg::eigvals(self)", kOut, kLapackTypes);
TM_OP(linalg_eigh, Eigh, "linalg::eigh(self, UPLO='L') -> (eigenvalues, eigenvectors)",
      kOverRoutine, kLapackTypes);
TM_OP(linalg_eigvalsh, EigValsH, "linalg::eigvalsh(self, UPLO='L')", kOverRoutine, kLapackTypes);
TM_OP(eigh_kernel, EighKernel,
      "_linalg_eigh(A, UPLO='L', compute_v=True) -> (eigenvalues, eigenvectors)", kLeaf,
      kLapackTypes);

TM_OP(linalg_svd, Svd, "linalg::svd(A, full_matrices=True, *, driver=None) -> (U, S, Vh)",
      kOverRoutine, kLapackTypes);
TM_OP(linalg_svdvals, SvdVals, "linalg::svdvals(A, *, driver=None)", kOverRoutine, kLapackTypes);
TM_OP(svd, SvdWithV, "svd(self, some=True, compute_uv=True) -> (U, S, V)", kOverRoutine | kMethod,
      kLapackTypes);
TM_OP(svd_kernel, SvdKernel,
      "_linalg_svd(A, full_matrices=False, compute_uv=True, *, driver=None) -> (U, S, Vh)", kLeaf,
      kLapackTypes);

TM_OP(linalg_matrix_rank, MatrixRank,
      "linalg::matrix_rank.atol_rtol_tensor(self, *, atol=None, rtol=None, hermitian=False)", kOut,
      kLapackTypes);
TM_OP(linalg_matrix_rank_tol, MatrixRankWithin, "linalg::matrix_rank(self, tol, hermitian=False)",
      kOut, kLapackTypes);
TM_OP(linalg_pinv, Pinv,
      "linalg::pinv.atol_rtol_tensor(self, *, atol=None, rtol=None, hermitian=False)", kOut,
      kLapackTypes);
TM_OP(linalg_pinv_rcond, PinvWithin, "linalg::pinv(self, rcond, hermitian=False)", kOut,
      kLapackTypes);
TM_OP(pinverse, Pinverse, "pinverse(self, rcond=1e-15)", kMethod, kLapackTypes);

TM_OP(linalg_cond, Cond, "linalg::cond(self, p=None)", kOut, kLapackTypes);
TM_OP(linalg_cond_named, NamedCond, "linalg::cond.p_str(self, p)", kOut, kLapackTypes);

TM_OP(matrix_exp, MatrixExp, "matrix_exp(self)", kLeaf | kMethod, kInexacts);

TM_ALIAS("linalg::matrix_exp", "matrix_exp");
TM_ALIAS("aten._linalg_eigvals", "torch.linalg.eigvals");

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, linalg_eig, linalg_eigvals, linalg_eigh,
        linalg_eigvalsh, linalg_svd, linalg_svdvals, svd, linalg_matrix_rank,
        linalg_matrix_rank_tol, pinverse, linalg_cond, linalg_cond_named);
TM_RULE(AutocastRules, {.cpu = Cast::kUnsupported}, linalg_pinv, linalg_pinv_rcond);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(FlopRules, kRoutineChoosesSteps, this_family);
TM_RULE(CudaRules, {.order = Order::kRowMajor, .ordered = 1}, linalg_eig);
TM_RULE(CudaRules, {.order = Order::kRowMajor, .ordered = 2}, svd_kernel);

TM_RULE(BatchingRules, batching::Matrices, this_family);

TM_GRADIENT(linalg_eig, gradient_of::Eig);
TM_GRADIENT(eigh_kernel, gradient_of::Eigh);
TM_GRADIENT(svd_kernel, gradient_of::Svd);
// The gradient of an SVD is infinite where singular values repeat, and this is not.
TM_GRADIENT(linalg_pinv, gradient_of::Pinv);
TM_GRADIENT(matrix_exp, gradient_of::MatrixExp);

}  // namespace tensormeta::torch
