#include "tensormeta/torch_ops/solvers.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <string>
#include <tuple>

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "matrix_algebra.h"
#include "matrix_gradients.h"
#include "pointwise.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/torch_ops/factorizations.h"
#include "tensormeta/torch_ops/unary.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;

// An identity for each matrix of `a`.
Tensor IdentitiesLike(const Tensor& a) {
  return clang::expand(clang::convert(OnDiagonal(a.size(-1), a.device()), a.dtype()), a.shape());
}

Tensor ByColumns(const Tensor& a) { return WithStrides(a, ColumnMajorStrides(a.shape())); }

TensorPair InverseEx(const Tensor& a, bool check_errors) {
  CheckSquare(a, "input");
  const auto [inverse, factors, pivots, info] =
      solve_kernel(a, IdentitiesLike(a), true, check_errors);
  return {inverse, info};
}

Tensor Inverse(const Tensor& a) { return std::get<0>(linalg_inv_ex(a, true)); }

Value CheckErrors(const Tensor& info, std::string_view /*api_name*/, bool /*is_matrix*/) {
  TM_CHECK(info.dtype() == kInt32, "info must be int32, not ", info.dtype());
  TM_CHECK(clang::RequireAll(clang::eq(info, 0)), "a factorisation failed: info is not 0");
  return {};
}

Tensor CholeskyInverse(const Tensor& self, bool upper) {
  CheckSquare(self, "input");
  TM_CHECK(clang::RequireAll(clang::ne(clang::diagonal(self), 0)),
           "the factor is singular: its diagonal holds a 0");
  return cholesky_solve(IdentitiesLike(self), self, upper);
}

Tensor TensorInv(const Tensor& self, int64_t ind) {
  TM_CHECK(ind > 0 && ind <= self.rank(), "ind (", ind, ") must be from 1 to the rank, ",
           self.rank());
  const SymInts rows = self.shape().first(ind);
  const SymInts columns = self.shape().subspan(ind);
  const SymInt size = Product(rows);
  TM_CHECK(size == Product(columns), "the sizes before ind, ", rows, ", and from it on, ", columns,
           ", must have the same product");
  return clang::reshape(linalg_inv(clang::reshape(self, {size, size})), Joined(columns, rows));
}

Tensor TensorInvOut(const Tensor& self, int64_t ind, const Tensor& out) {
  return CopyOut(linalg_tensorinv, out, linalg_tensorinv(self, ind));
}

Tensor FactorsOf(const Tensor& a) { return Undifferentiated(ColumnMajor(a.shape(), a)); }
Tensor PivotsFor(const Tensor& a) { return VectorsFor(a, a.size(-1), kInt32); }

// The determinant of a matrix is the product of `diagonal`, negated if `is_odd`.
struct Elimination {
  explicit Elimination(const Tensor& a) {
    CheckSquare(a, "input");
    std::tie(factors, pivots, std::ignore) = linalg_lu_factor_ex(a, true, false);
    diagonal = clang::diagonal(factors);
    const Tensor is_swapped = clang::ne(pivots, clang::Iota(a.size(-1), a.device()) + 1);
    is_odd = clang::eq(clang::sum(clang::convert(is_swapped, kInt64), {-1}) & 1, 1);
  }

  Tensor SignedProduct(const Tensor& terms) const {
    const Tensor product = clang::prod(terms, {-1});
    return WithFormat(clang::where(is_odd, -product, product), MemoryFormat::kContiguous);
  }
  Tensor Sign() const { return SignedProduct(sgn(diagonal)); }
  Tensor LogOfMagnitude() const { return clang::sum(clang::log(clang::abs(diagonal)), {-1}); }
  // Without a derivative.
  Tensor SavedFactors() const {
    const Scoped no_grad(context.grad_enabled, false);
    return clang::clone(factors);
  }

  Tensor factors;
  Tensor pivots;
  Tensor diagonal;
  Tensor is_odd;
};

// Eager factorises the transpose where that saves it a copy, so what overflows on the way may
// differ.
Tensor AsEagerFactorises(const Tensor& a) {
  CheckSquare(a, "input");
  return !IsComplex(a.dtype()) && IsContiguous(a) ? clang::transpose(a) : a;
}

// For the ops that return the factors, whose values show that choice.
Elimination VisibleElimination(const Tensor& a) {
  NoteStridesRead(a);
  return Elimination(AsEagerFactorises(a));
}

TensorTriple DetKernel(const Tensor& a) {
  const Elimination lu = VisibleElimination(a);
  return {lu.SignedProduct(lu.diagonal), lu.SavedFactors(), lu.pivots};
}

TensorQuad SLogDetKernel(const Tensor& a) {
  const Elimination lu = VisibleElimination(a);
  return {lu.Sign(), lu.LogOfMagnitude(), lu.SavedFactors(), lu.pivots};
}

Tensor Det(const Tensor& a) {
  const Elimination lu(AsEagerFactorises(a));
  return lu.SignedProduct(lu.diagonal);
}

TensorPair SLogDet(const Tensor& a) {
  const Elimination lu(AsEagerFactorises(a));
  return {lu.Sign(), lu.LogOfMagnitude()};
}

Tensor LogDet(const Tensor& a) {
  const auto [sign, logarithm] = linalg_slogdet(a);
  if (IsComplex(a.dtype())) return clang::log(sign) + logarithm;
  return clang::where(clang::eq(sign, -1), std::numeric_limits<double>::quiet_NaN(), logarithm);
}

// The shape of X, given that of B.
Shape SolutionShape(const Tensor& a, SymInts b, bool left) {
  CheckSquare(a, "A");
  TM_CHECK(b.size() >= 2, "B must be a matrix or a batch of them, and has shape ", b);
  const SymInt shared = b[b.size() - (left ? 2 : 1)];
  TM_CHECK(shared == a.size(-1), "to solve ", left ? "AX = B" : "XA = B", ", B must have ",
           a.size(-1), left ? " rows" : " columns", ", as A has, and has ", shared);
  return Joined(BroadcastShapes(BatchOf(a), b.first(b.size() - 2)), b.last(2));
}

Shape CheckSystem(const Tensor& a, const Tensor& b, bool left = true) {
  Shape shape = SolutionShape(a, b.shape(), left);
  CheckAlike(a, b, "A and B");
  return shape;
}

// Eager solves XA = B as the adjoint system, and returns the adjoint of that solution.
Tensor Solution(const Tensor& a, const Tensor& b, bool left) {
  const Shape shape = CheckSystem(a, b, left);
  return left ? ColumnMajor(shape, a) : Conjugated(RowMajor(shape, a));
}

// B holds vectors or matrices.
Tensor AnySolution(const Tensor& a, const Tensor& b, bool left) {
  CheckSquare(a, "A");
  const bool vectors = b.rank() == 1 || Guard(Equal(b.shape(), a.shape().first(a.rank() - 1)));
  if (!vectors) return Solution(a, b, left);
  TM_CHECK(left, "with left=False, B must hold matrices: call B.unsqueeze(-2)");
  CheckAlike(a, b, "A and B");
  Shape shape = SolutionShape(a, Joined(b.shape(), {1}), left);
  shape.pop_back();
  return ColumnMajor(shape, a);
}

TensorQuad SolveKernel(const Tensor& a, const Tensor& b, bool left, bool /*check_errors*/) {
  return {AnySolution(a, b, left), FactorsOf(a), PivotsFor(a), StatusFor(a)};
}

TensorPair SolveEx(const Tensor& a, const Tensor& b, bool left, bool check_errors) {
  const auto [solution, factors, pivots, info] = solve_kernel(a, b, left, check_errors);
  return {solution, info};
}

Tensor Solve(const Tensor& a, const Tensor& b, bool left) {
  return std::get<0>(solve_kernel(a, b, left, true));
}

Tensor TensorSolve(const Tensor& self, const Tensor& other, std::optional<Ints> dims) {
  const Tensor a = dims ? clang::movedim(self, *dims, DimRange(-std::ssize(*dims), 0)) : self;
  TM_CHECK(other.rank() <= a.rank(), "other must not have more dimensions than input");
  const SymInts shape = a.shape().subspan(other.rank());
  const SymInt size = Product(shape);
  TM_CHECK(
      Require(size == Product(a.shape().first(other.rank()))) && Require(size == other.numel()),
      "there must be as many equations as unknowns (", size, "), and the shapes are ", a.shape(),
      " and ", other.shape());
  const Tensor matrix = clang::reshape(a, {size, size});
  return clang::reshape(linalg_solve(matrix, clang::flatten(other)), shape);
}

Tensor SolveTriangular(const Tensor& a, const Tensor& b, bool /*upper*/, bool left,
                       bool /*unitriangular*/) {
  const Shape shape = SolutionShape(a, b.shape(), left);
  CheckSameDevice(a, b, "A and B");
  // Eager transposes the system where that saves it from copying a conjugate view.
  const bool transposed = a.Has(Tensor::kConj) &&
                          Identical(BatchOf(a), SymInts(shape).first(shape.size() - 2)) &&
                          Identical(a.strides(), ColumnMajorStrides(a.shape()));
  return transposed ? RowMajor(shape, a) : ColumnMajor(shape, a);
}

TensorPair TriangularSolve(const Tensor& b, const Tensor& a, bool upper, bool transpose,
                           bool unitriangular) {
  CheckSystem(a, b);
  const Tensor solution = linalg_solve_triangular(transpose ? clang::transpose(a) : a, b,
                                                  upper != transpose, true, unitriangular);
  const Shape shape = Joined(BatchOf(solution), a.shape().last(2));
  Tensor coefficients = clang::expand(a, shape);
  // As in eager, both results require grad if either operand does.
  if (IsDifferentiated(b)) coefficients = Replacing(clang::sum(b, AllDims(b)), coefficients);
  return {ByColumns(solution), prims::copy(coefficients, ColumnMajorStrides(shape))};
}

Tensor CholeskySolve(const Tensor& b, const Tensor& factor, bool upper) {
  CheckSystem(factor, b);
  const Tensor lower = upper ? H(factor) : factor;
  const Tensor halfway = DivideOnLeft(lower, kLower, b);
  return ByColumns(DivideOnLeft(upper ? factor : H(factor), kUpper, halfway));
}

Tensor CholeskySolveOut(const Tensor& b, const Tensor& factor, bool upper, const Tensor& out) {
  return CopyOut(cholesky_solve, out, cholesky_solve(b, factor, upper));
}

Tensor LuSolve(const Tensor& lu, const Tensor& pivots, const Tensor& b, bool left,
               bool /*adjoint*/) {
  Tensor solution = Solution(lu, b, left);
  CheckHasDims(pivots, "pivots");
  CheckPivots(lu, pivots, kInt32);
  return solution;
}

Tensor LuSolveFor(const Tensor& b, const Tensor& lu, const Tensor& pivots) {
  return linalg_lu_solve(lu, pivots, b, true, false);
}

Tensor LdlSolve(const Tensor& ld, const Tensor& pivots, const Tensor& b, bool /*hermitian*/) {
  Tensor solution = Solution(ld, b, true);
  CheckPivots(ld, pivots, kInts);
  return solution;
}

std::string LeastSquaresDriver(std::optional<std::string_view> given, Device device) {
  std::string driver(given.value_or(device.is_cpu() ? "gelsy" : "gels"));
  std::ranges::transform(driver, driver.begin(), [](unsigned char c) { return std::tolower(c); });
  TM_CHECK(driver == "gels" ||
               (device.is_cpu() && (driver == "gelsy" || driver == "gelsd" || driver == "gelss")),
           "driver must be 'gels', or on the CPU 'gelsy', 'gelsd' or 'gelss', not ",
           Quoted(driver));
  return driver;
}

Shape ResidualShape(const Tensor& a, SymInts batch, SymInt systems, std::string_view driver) {
  if (driver == "gelsy" || !Guard(a.size(-2) > a.size(-1))) return {0};
  if (driver != "gels") {
    constexpr std::string_view kWhat = "the number of residuals";
    if (batch.empty()) return {NewDataDependentSize(kWhat, 0, systems)};
    CheckDataDependentShapesAllowed(kWhat);
  }
  return Joined(batch, {systems});
}

TensorQuad LeastSquares(const Tensor& a, const Tensor& b, std::optional<double> /*rcond*/,
                        std::optional<std::string_view> given_driver) {
  CheckMatrices(a, "A");
  CheckAlike(a, b, "A and B");
  TM_CHECK(b.rank() == a.rank() || b.rank() == a.rank() - 1,
           "B must have as many dimensions as A, or one fewer");
  const bool vectors = b.rank() < a.rank();
  TM_CHECK(!vectors || Require(Equal(b.shape(), a.shape().first(b.rank()))),
           "with a dimension fewer than A, B must have a vector for each matrix, so the shape ",
           a.shape().first(b.rank()));
  const Shape sides = vectors ? Joined(b.shape(), {1}) : ToShape(b.shape());
  const SymInt rows = sides[sides.size() - 2];
  TM_CHECK(rows == a.size(-2), "A and B must have as many rows, not ", a.size(-2), " and ", rows);
  const std::string driver = LeastSquaresDriver(given_driver, a.device());
  const Shape batch = BroadcastShapes(BatchOf(a), SymInts(sides).first(sides.size() - 2));

  // LAPACK leaves the solution in the first rows of a buffer that B fits in too.
  Shape shape = Joined(batch, {a.size(-1), sides.back()});
  Shape strides = ColumnMajorStrides(Joined(batch, {Max(rows, a.size(-1)), sides.back()}));
  if (vectors) {
    shape.pop_back();
    strides.pop_back();
  }
  const DType real = RealType(a.dtype());
  const bool by_svd = driver == "gelsd" || driver == "gelss";
  return {Tensor::Strided(shape, strides, a.dtype(), a.device()),
          Tensor(ResidualShape(a, batch, sides.back(), driver), real, a.device()),
          Tensor(driver == "gels" ? Shape{0} : ToShape(BatchOf(a)), kInt64, a.device()),
          Undifferentiated(by_svd ? VectorsFor(a, ShorterSide(a), real)
                                  : Tensor({0}, real, a.device()))};
}

}  // namespace

TM_TORCH_FAMILY(solvers);

TM_OP(linalg_inv, Inverse, "linalg::inv(A)", kOverRoutine, kLapackTypes);
TM_OP(linalg_inv_ex, InverseEx, "linalg::inv_ex(A, *, check_errors=False) -> (inverse, info)",
      kOverRoutine, kLapackTypes);
TM_OP(linalg_check_errors, CheckErrors, "_linalg_check_errors(info, api_name, *, is_matrix)");
TM_OP(inverse, Inverse, "inverse(self)", kOverRoutine | kMethod, kLapackTypes);
TM_OP(cholesky_inverse, CholeskyInverse, "cholesky_inverse(self, upper=False)",
      kOwnLayout | kOut | kMethod, kLapackTypes);
TM_OP(linalg_tensorinv, TensorInv, "linalg::tensorinv(self, ind=2)", kOwnLayout, kLapackTypes);
TM_OP(linalg_tensorinv_out, TensorInvOut, "linalg::tensorinv.out(self, ind=2, *, out)", kWritesOut);

TM_OP(linalg_det, Det, "linalg::det(A)", kOverRoutine, kLapackTypes);
TM_OP(det, Det, "det(self)", kMethod, kLapackTypes);
TM_OP(logdet, LogDet, "logdet(self)", kMethod, kLapackTypes);
TM_OP(linalg_slogdet, SLogDet, "linalg::slogdet(A) -> (sign, logabsdet)", kOverRoutine,
      kLapackTypes);
TM_OP(slogdet, SLogDet, "slogdet(self) -> (sign, logabsdet)", kOverRoutine | kMethod, kLapackTypes);
TM_OP(det_kernel, DetKernel, "_linalg_det(A) -> (result, LU, pivots)", kOwnLayout, kLapackTypes);
TM_OP(slogdet_kernel, SLogDetKernel, "_linalg_slogdet(A) -> (sign, logabsdet, LU, pivots)",
      kOwnLayout, kLapackTypes);

TM_OP(linalg_solve, Solve, "linalg::solve(A, B, *, left=True)", kOverRoutine, kLapackTypes);
TM_OP(linalg_solve_ex, SolveEx,
      "linalg::solve_ex(A, B, *, left=True, check_errors=False) -> (result, info)", kOverRoutine,
      kLapackTypes);
TM_OP(solve_kernel, SolveKernel,
      "_linalg_solve_ex(A, B, *, left=True, check_errors=False) -> (result, LU, pivots, info)",
      kLeaf, kLapackTypes);
TM_OP(linalg_tensorsolve, TensorSolve, "linalg::tensorsolve(self, other, dims=None)", kOut,
      kLapackTypes);

TM_OP(linalg_solve_triangular, SolveTriangular,
      "linalg::solve_triangular(self, B, *, upper, left=True, unitriangular=False)", kRoutine,
      kLapackTypes);
TM_OP(triangular_solve, TriangularSolve,
      "triangular_solve(self, A, upper=True, transpose=False, unitriangular=False) -> (solution, "
      "cloned_coefficient)",
      kOverRoutine | kMethod, kLapackTypes);
TM_OP(cholesky_solve, CholeskySolve, "cholesky_solve(self, input2, upper=False)",
      kOwnLayout | kMethod, kLapackTypes);
TM_OP(cholesky_solve_out, CholeskySolveOut, "cholesky_solve.out(self, input2, upper=False, *, out)",
      kWritesOut);
TM_OP(linalg_lu_solve, LuSolve, "linalg::lu_solve(LU, pivots, B, *, left=True, adjoint=False)",
      kRoutine, kLapackTypes);
TM_OP(lu_solve, LuSolveFor, "lu_solve(self, LU_data, LU_pivots)", kOverRoutine | kMethod,
      kLapackTypes);
TM_OP(linalg_ldl_solve, LdlSolve, "linalg::ldl_solve(LD, pivots, B, *, hermitian=False)", kRoutine,
      kLapackTypes);

TM_OP(linalg_lstsq, LeastSquares,
      "linalg::lstsq(self, b, rcond=None, *, driver=None) -> (solution, residuals, rank, "
      "singular_values)",
      kLeaf, kLapackTypes);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, linalg_inv, linalg_inv_ex, inverse,
        cholesky_inverse, linalg_tensorinv, linalg_tensorinv_out, linalg_solve, linalg_tensorsolve,
        triangular_solve, cholesky_solve, cholesky_solve_out, lu_solve, linalg_lstsq);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(FlopRules, kRoutineChoosesSteps, this_family);

TM_RULE(BatchingRules, batching::Matrices, this_family);
// Which of its results are empty depends on the rank of its operands.
TM_RULE(BatchingRules, batching::Loop, linalg_lstsq);

TM_GRADIENT(linalg_inv_ex, gradient_of::Inverse);
TM_GRADIENT(cholesky_inverse, gradient_of::CholeskyInverse);
TM_GRADIENT(linalg_det, gradient_of::Det);
TM_GRADIENT(det, gradient_of::Det);
TM_GRADIENT(det_kernel, gradient_of::Det);
TM_GRADIENT(linalg_slogdet, gradient_of::SLogDet);
TM_GRADIENT(slogdet, gradient_of::SLogDet);
TM_GRADIENT(slogdet_kernel, gradient_of::SLogDet);
TM_GRADIENT(solve_kernel, gradient_of::Solve);
TM_GRADIENT(linalg_solve_triangular, gradient_of::SolveTriangular);
TM_GRADIENT(triangular_solve, gradient_of::TriangularSolve);
TM_GRADIENT(cholesky_solve, gradient_of::CholeskySolve);
TM_GRADIENT(linalg_lu_solve, gradient_of::LuSolve);
TM_GRADIENT(linalg_lstsq, gradient_of::LeastSquares);
TM_NO_RULE(GradientRules, kNoneInEager, linalg_ldl_solve);

}  // namespace tensormeta::torch
