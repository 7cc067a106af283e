#include "tensormeta/torch_ops/spectra.h"

#include <cmath>

#include "matrices.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;

Tensor EigVals(const Tensor& self) {
  CheckSquare(self, "input");
  return VectorsFor(self, self.size(-1), ComplexType(self.dtype()));
}

TensorPair Eig(const Tensor& self) {
  const Tensor values = EigVals(self);
  return {values, ColumnMajor(self.shape(), values)};
}

Tensor EigValsH(const Tensor& self, std::string_view uplo) {
  CheckSquare(self, "input");
  TM_CHECK(uplo == "L" || uplo == "U" || uplo == "l" || uplo == "u",
           "UPLO must be 'L' or 'U', not ", Quoted(uplo));
  return VectorsFor(self, self.size(-1), RealType(self.dtype()));
}

TensorPair EighKernel(const Tensor& a, std::string_view uplo, bool compute_v) {
  return {EigValsH(a, uplo), compute_v ? ColumnMajor(a.shape(), a) : Omitted(a)};
}

TensorPair Eigh(const Tensor& self, std::string_view uplo) { return EighKernel(self, uplo, true); }

Tensor SvdVals(const Tensor& a, Driver driver) {
  CheckMatrices(a, "input");
  TM_CHECK(!driver || (!a.device().is_cpu() &&
                       (driver == "gesvd" || driver == "gesvdj" || driver == "gesvda")),
           "driver must be None, or on an accelerator 'gesvd', 'gesvdj' or 'gesvda'");
  return VectorsFor(a, ShorterSide(a), RealType(a.dtype()));
}

TensorTriple SvdKernel(const Tensor& a, bool full_matrices, bool compute_uv, Driver driver) {
  const Tensor values = SvdVals(a, driver);
  if (!compute_uv) return {Omitted(a), values, Omitted(a)};
  const SymInt rows = a.size(-2);
  const SymInt columns = a.size(-1);
  return {ColumnMajor(BatchOf(a), rows, full_matrices ? rows : ShorterSide(a), a), values,
          ColumnMajor(BatchOf(a), full_matrices ? columns : ShorterSide(a), columns, a)};
}

TensorTriple Svd(const Tensor& a, bool full_matrices, Driver driver) {
  return SvdKernel(a, full_matrices, true, driver);
}

// This gives V, as the adjoint of linalg.svd's Vh. Vectors that are not computed are square zeros.
TensorTriple SvdWithV(const Tensor& self, bool some, bool compute_uv) {
  const auto [u, values, vh] = Svd(self, !(some && compute_uv), {});
  const Shape shape = Joined(BatchOf(self), {vh.size(-1), vh.size(-2)});
  if (compute_uv) return {u, values, Conjugated(RowMajor(shape, self))};
  return {Undifferentiated(RowMajor(u.shape(), self)), values,
          Undifferentiated(Conjugated(ColumnMajor(shape, self)))};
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

Tensor MatrixRank(const Tensor& self, Tolerance atol, Tolerance rtol, bool hermitian) {
  return Tensor(ThresholdedBatch(self, atol, rtol, hermitian), kInt64, self.device());
}

Tensor MatrixRankWithin(const Tensor& self, const Operand& tol, bool hermitian) {
  return MatrixRank(self, tol, {}, hermitian);
}

Tensor Pinv(const Tensor& self, Tolerance atol, Tolerance rtol, bool hermitian) {
  const Shape batch = ThresholdedBatch(self, atol, rtol, hermitian);
  return RowMajor(Joined(batch, {self.size(-1), self.size(-2)}), self);
}

Tensor PinvWithin(const Tensor& self, const Operand& rcond, bool hermitian) {
  return Pinv(self, {}, rcond, hermitian);
}

Tensor Pinverse(const Tensor& self, double rcond) { return PinvWithin(self, rcond, false); }

Tensor ConditionNumbers(const Tensor& self, bool inverts) {
  CheckMatrices(self, "input");
  TM_CHECK(!inverts || Require(self.size(-2) == self.size(-1) | self.numel() == 0),
           "this norm needs the inverse, so input must be square, and is ", self.size(-2), " by ",
           self.size(-1));
  return Tensor(BatchOf(self), RealType(self.dtype()), self.device());
}

Tensor Cond(const Tensor& self, std::optional<double> p) {
  const double kind = std::abs(p.value_or(2));
  TM_CHECK(kind == 1 || kind == 2 || std::isinf(kind),
           "p must be 1, 2, inf, one of their negatives, 'fro' or 'nuc', not ", p);
  return ConditionNumbers(self, kind != 2);
}

Tensor NamedCond(const Tensor& self, std::string_view p) {
  TM_CHECK(p == "fro" || p == "nuc", "a named norm must be 'fro' or 'nuc', not ", Quoted(p));
  CheckSquare(self, "input");
  return ConditionNumbers(self, true);
}

Tensor MatrixExp(const Tensor& self) {
  CheckSquare(self, "input");
  if (!self.size(-1).Is(1)) return RowMajor(self.shape(), self);
  return Tensor::Strided(self.shape(), PreservedStrides(self), self.dtype(), self.device());
}

}  // namespace

TM_TORCH_FAMILY(spectra);

TM_OP(linalg_eig, Eig, "linalg::eig(self) -> (eigenvalues, eigenvectors)", kLeaf | kOut,
      kLapackTypes);
TM_OP(linalg_eigvals, EigVals, "linalg::eigvals(self)", kLeaf | kOut, kLapackTypes);
TM_OP(linalg_eigh, Eigh, "linalg::eigh(self, UPLO='L') -> (eigenvalues, eigenvectors)", kRoutine,
      kLapackTypes);
TM_OP(linalg_eigvalsh, EigValsH, "linalg::eigvalsh(self, UPLO='L')", kRoutine, kLapackTypes);
TM_OP(eigh_kernel, EighKernel,
      "_linalg_eigh(A, UPLO='L', compute_v=True) -> (eigenvalues, eigenvectors)", kLeaf,
      kLapackTypes);

TM_OP(linalg_svd, Svd, "linalg::svd(A, full_matrices=True, *, driver=None) -> (U, S, Vh)", kRoutine,
      kLapackTypes);
TM_OP(linalg_svdvals, SvdVals, "linalg::svdvals(A, *, driver=None)", kRoutine, kLapackTypes);
TM_OP(svd, SvdWithV, "svd(self, some=True, compute_uv=True) -> (U, S, V)", kRoutine | kMethod,
      kLapackTypes);
TM_OP(svd_kernel, SvdKernel,
      "_linalg_svd(A, full_matrices=False, compute_uv=True, *, driver=None) -> (U, S, Vh)", kLeaf,
      kLapackTypes);

TM_OP(linalg_matrix_rank, MatrixRank,
      "linalg::matrix_rank.atol_rtol_tensor(self, *, atol=None, rtol=None, hermitian=False)",
      kLeaf | kOut, kLapackTypes);
TM_OP(linalg_matrix_rank_tol, MatrixRankWithin, "linalg::matrix_rank(self, tol, hermitian=False)",
      kLeaf | kOut, kLapackTypes);
TM_OP(linalg_pinv, Pinv,
      "linalg::pinv.atol_rtol_tensor(self, *, atol=None, rtol=None, hermitian=False)", kLeaf | kOut,
      kLapackTypes);
TM_OP(linalg_pinv_rcond, PinvWithin, "linalg::pinv(self, rcond, hermitian=False)", kLeaf | kOut,
      kLapackTypes);
TM_OP(pinverse, Pinverse, "pinverse(self, rcond=1e-15)", kLeaf | kMethod, kLapackTypes);

TM_OP(linalg_cond, Cond, "linalg::cond(self, p=None)", kLeaf | kOut, kLapackTypes);
TM_OP(linalg_cond_named, NamedCond, "linalg::cond.p_str(self, p)", kLeaf | kOut, kLapackTypes);

TM_OP(matrix_exp, MatrixExp, "matrix_exp(self)", kLeaf | kMethod, kInexacts);

TM_ALIAS("linalg::matrix_exp", "matrix_exp");
TM_ALIAS("aten._linalg_eigvals", "torch.linalg.eigvals");

}  // namespace tensormeta::torch
