#include "tensormeta/torch_ops/factorizations.h"

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "matrices.h"
#include "matrix_gradients.h"
#include "prims/internal/flop_rules.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;

TensorPair CholeskyEx(const Tensor& self, bool /*upper*/, bool /*check_errors*/) {
  CheckSquare(self, "input");
  return {ColumnMajor(self.shape(), self), StatusFor(self)};
}

Tensor Cholesky(const Tensor& self, bool upper) {
  return std::get<0>(linalg_cholesky_ex(self, upper, true));
}

Tensor CholeskyOut(const Tensor& self, bool upper, const Tensor& out) {
  return CopyOut(cholesky, out, cholesky(self, upper));
}

TensorTriple LuFactorEx(const Tensor& a, bool pivot, bool /*check_errors*/) {
  CheckMatrices(a, "input");
  TM_CHECK(pivot || !a.device().is_cpu() || Require(a.numel() == 0),
           "the CPU always pivots: pass pivot=True");
  return {ColumnMajor(a.shape(), a), VectorsFor(a, ShorterSide(a), kInt32), StatusFor(a)};
}

// LU or LDL factors and their pivots. A failure raises.
template <const auto& kFactorEx>
TensorPair Factor(const Tensor& a, bool option) {
  const auto [factors, pivots, info] = kFactorEx(a, option, true);
  return {factors, pivots};
}

// Eager ignores check_errors here.
TensorTriple LuWithInfo(const Tensor& a, bool pivot, bool /*check_errors*/) {
  return linalg_lu_factor_ex(a, pivot, false);
}

TensorList LuWithInfos(const Tensor& a, bool pivot, bool get_infos) {
  const auto [factors, pivots, info] = lu_with_info(a, pivot, !get_infos);
  if (get_infos) return {factors, pivots, info};
  return {factors, pivots};
}

TensorTriple LuUnpack(const Tensor& lu_data, const Tensor& lu_pivots, bool unpack_data,
                      bool unpack_pivots) {
  CheckMatrices(lu_data, "LU_data");
  if (unpack_pivots) CheckPivots(lu_data, lu_pivots, kInt32);
  const auto part = [&](bool wanted, SymInt rows, SymInt columns) {
    return wanted ? RowMajor(Joined(BatchOf(lu_data), {rows, columns}), lu_data) : Omitted(lu_data);
  };
  const SymInt rows = lu_data.size(-2);
  return {Undifferentiated(part(unpack_pivots, rows, rows)),
          part(unpack_data, rows, ShorterSide(lu_data)),
          part(unpack_data, ShorterSide(lu_data), lu_data.size(-1))};
}

TensorTriple Lu(const Tensor& a, bool pivot) {
  const auto [factors, pivots, info] = linalg_lu_factor_ex(a, pivot, false);
  return lu_unpack(factors, pivots, true, pivot);
}

TensorTriple LdlFactorEx(const Tensor& self, bool /*hermitian*/, bool check_errors) {
  CheckSquare(self, "input");
  return LuFactorEx(self, true, check_errors);
}

TensorPair Qr(const Tensor& a, std::string_view mode) {
  CheckMatrices(a, "input");
  TM_CHECK(mode == "reduced" || mode == "complete" || mode == "r",
           "mode must be 'reduced', 'complete' or 'r', not ", Quoted(mode));
  const SymInt inner = mode == "complete" ? a.size(-2) : ShorterSide(a);
  return {mode == "r" ? Omitted(a) : ColumnMajor(BatchOf(a), a.size(-2), inner, a),
          ColumnMajor(BatchOf(a), inner, a.size(-1), a)};
}

TensorPair QrSome(const Tensor& self, bool some) {
  return linalg_qr(self, some ? "reduced" : "complete");
}

TensorPair Geqrf(const Tensor& self) {
  CheckMatrices(self, "input");
  return {ColumnMajor(self.shape(), self), VectorsFor(self, ShorterSide(self), self.dtype())};
}

void CheckReflectors(const Tensor& input, const Tensor& tau) {
  CheckMatrices(input, "input");
  CheckHasDims(tau, "tau");
  TM_CHECK(tau.rank() == input.rank() - 1 &&
               Require(Equal(BatchOf(input), tau.shape().first(tau.rank() - 1))),
           "tau must have a vector for each matrix of input, and their shapes are ", tau.shape(),
           " and ", input.shape());
  CheckAlike(input, tau, "input and tau");
}

Tensor HouseholderProduct(const Tensor& input, const Tensor& tau) {
  CheckReflectors(input, tau);
  TM_CHECK(Require(input.size(-2) >= input.size(-1)) && Require(input.size(-1) >= tau.size(-1)),
           "the rows (", input.size(-2), "), columns (", input.size(-1), ") and reflectors (",
           tau.size(-1), ") must each be no more than the one before");
  return ColumnMajor(input.shape(), input);
}

Tensor Ormqr(const Tensor& self, const Tensor& tau, const Tensor& other, bool left,
             bool /*transpose*/) {
  CheckReflectors(self, tau);
  CheckMatrices(other, "other");
  TM_CHECK(other.size(left ? -2 : -1) == self.size(-2), "other must have ", self.size(-2),
           left ? " rows" : " columns", ", as input has rows, and has shape ", other.shape());
  TM_CHECK(tau.size(-1) == ShorterSide(self), "tau must have ", ShorterSide(self),
           " entries for each matrix, and has ", tau.size(-1));
  TM_CHECK(Equal(BatchOf(self), BatchOf(other)), "input and other must have the same batch shape");
  CheckAlike(self, other, "input and other");
  return ColumnMajor(other.shape(), other);
}

}  // namespace

TM_TORCH_FAMILY(factorizations);

TM_OP(linalg_cholesky, Cholesky, "linalg::cholesky(self, *, upper=False)", kOverRoutine,
      kLapackTypes);
TM_OP(linalg_cholesky_ex, CholeskyEx,
      "linalg::cholesky_ex(self, *, upper=False, check_errors=False) -> (L, info)", kRoutine,
      kLapackTypes);
TM_OP(cholesky, Cholesky, "cholesky(self, upper=False)", kOwnLayout | kMethod, kLapackTypes);
TM_OP(cholesky_out, CholeskyOut, "cholesky.out(self, upper=False, *, out)", kWritesOut);

TM_OP(linalg_lu, Lu, "linalg::lu(A, *, pivot=True) -> (P, L, U)", kOverRoutine, kLapackTypes);
TM_OP(linalg_lu_factor, Factor<linalg_lu_factor_ex>,
      "linalg::lu_factor(A, *, pivot=True) -> (LU, pivots)", kOverRoutine, kLapackTypes);
TM_OP(linalg_lu_factor_ex, LuFactorEx,
      "linalg::lu_factor_ex(A, *, pivot=True, check_errors=False) -> (LU, pivots, info)", kRoutine,
      kLapackTypes);
TM_OP(lu_with_info, LuWithInfo,
      "_lu_with_info(self, pivot=True, check_errors=True) -> (LU, pivots, info)", kOwnLayout,
      kLapackTypes);
TM_OP(lu, LuWithInfos, "lu(A, pivot=True, get_infos=False)", kMethod | kOwnLayout);
TM_OP(lu_unpack, LuUnpack,
      "lu_unpack(LU_data, LU_pivots, unpack_data=True, unpack_pivots=True) -> (P, L, U)", kRoutine,
      kCommonDTypes);

TM_OP(linalg_ldl_factor, Factor<linalg_ldl_factor_ex>,
      "linalg::ldl_factor(self, *, hermitian=False) -> (LD, pivots)", kOverRoutine, kLapackTypes);
TM_OP(linalg_ldl_factor_ex, LdlFactorEx,
      "linalg::ldl_factor_ex(self, *, hermitian=False, check_errors=False) -> (LD, pivots, info)",
      kRoutine, kLapackTypes);

TM_OP(linalg_qr, Qr, "linalg::qr(A, mode='reduced') -> (Q, R)", kRoutine, kLapackTypes);
TM_OP(qr, QrSome, "qr(self, some=True) -> (Q, R)", kOverRoutine | kMethod, kLapackTypes);
TM_OP(geqrf, Geqrf, "geqrf(self) -> (a, tau)", kLeaf | kOut | kMethod, kLapackTypes);
TM_OP(linalg_householder_product, HouseholderProduct, "linalg::householder_product(input, tau)",
      kLeaf | kOut, kLapackTypes);
TM_OP(orgqr, Calls<linalg_householder_product>, "orgqr(self, input2)", kOwnLayout | kOut | kMethod,
      kLapackTypes);
TM_OP(ormqr, Ormqr, "ormqr(self, input2, input3, left=True, transpose=False)", kRoutine | kMethod,
      kLapackTypes);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, linalg_cholesky, linalg_cholesky_ex, cholesky,
        cholesky_out, lu_with_info, linalg_qr, qr, geqrf, linalg_householder_product, orgqr, ormqr);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(FlopRules, kRoutineChoosesSteps, this_family);

TM_RULE(BatchingRules, batching::Matrices, this_family);

TM_GRADIENT(linalg_cholesky_ex, gradient_of::Cholesky);
TM_GRADIENT(linalg_lu_factor_ex, gradient_of::LuFactor);
TM_GRADIENT(lu_unpack, gradient_of::LuUnpack);
TM_GRADIENT(linalg_qr, gradient_of::Qr);
TM_GRADIENT(linalg_householder_product, gradient_of::HouseholderProduct);
TM_GRADIENT(ormqr, gradient_of::Ormqr);
TM_NO_RULE(GradientRules, kNoneInEager, geqrf, linalg_ldl_factor_ex);

}  // namespace tensormeta::torch
