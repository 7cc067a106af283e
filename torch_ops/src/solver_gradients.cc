// The gradients of inverses, determinants and solutions. A name with a g in front is a cotangent.
#include "matrix_algebra.h"
#include "matrix_gradients.h"
#include "tensormeta/torch_ops/factorizations.h"
#include "tensormeta/torch_ops/spectra.h"

namespace tensormeta::torch::gradient_of {
namespace {

using namespace matrices;

Tensor AsMatrices(const Tensor& numbers) { return clang::unsqueeze(numbers, {-2, -1}); }

// It does not raise for a singular matrix.
Tensor InverseAdjoint(const Tensor& a) { return H(std::get<0>(linalg_inv_ex(a, false))); }

// The gradient of A in AX = B, or in XA = B, given that of B.
Tensor OfCoefficients(const Tensor& gb, const Tensor& x, bool left) {
  return -(left ? Mul({gb, H(x)}) : Mul({H(x), gb}));
}

Tensor Triangle(const Tensor& a, bool upper, bool unitriangular) {
  return upper ? triu(a, unitriangular ? 1 : 0) : tril(a, unitriangular ? -1 : 0);
}

// The gradient of a Cholesky factor, given that of its product with its adjoint.
Tensor OfCholeskyFactor(const Tensor& g, const Tensor& factor, bool upper) {
  const Tensor both = g + H(g);
  return upper ? Mul({factor, both}) : Mul({both, factor});
}

// For a rank that does not change.
Tensor OfPseudoInverse(const Tensor& g, const Tensor& a, const Tensor& p) {
  const Tensor ph = H(p);
  const Tensor left = Mul({H(g), p, ph});
  const Tensor right = Mul({ph, p, H(g)});
  Tensor ga = left - Mul({a, Mul({p, left})});
  ga = ga + right - Mul({right, p, a});
  return ga - Mul({ph, g, ph});
}

// The conjugate cofactors, from an SVD, which needs no inverse.
Tensor CofactorsBySvd(const Tensor& a) {
  const auto [u, s, vh] = linalg_svd(a, false);
  const Tensor row = AsRow(s);
  const Tensor others = clang::prod(clang::where(OnDiagonal(s.size(-1), s.device()), 1, row), {-1});
  const Tensor phase = Conj(linalg_det(Mul({u, vh})));
  return Mul({u * AsRow(others), vh}) * AsMatrices(phase);
}

}  // namespace

Tensor Inverse(const Backward& out) {
  const Tensor adjoint = H(out.value);
  return -Mul({adjoint, out.grad, adjoint});
}

Gradients Pinv(const Backward& out, const Tensor& self, const std::optional<Operand>& /*atol*/,
               const std::optional<Operand>& /*rtol*/, bool /*hermitian*/) {
  return out.Each([&] { return OfPseudoInverse(out.grad, self, out.value); }, kNoGradient,
                  kNoGradient);
}

Tensor CholeskyInverse(const Backward& out, const Tensor& self, bool upper) {
  return OfCholeskyFactor(Inverse(out), self, upper);
}

// As in eager, a singular matrix gets zeros, unless the gradient is to be differentiated.
Tensor Det(const Backward& out, const Tensor& a) {
  Tensor grad = AsMatrices(out.grad);
  const SymInt size = a.size(-1);
  if (size.Is(1)) return grad;
  const Tensor det = AsMatrices(out.value);
  const Tensor is_singular = clang::eq(det, 0);
  // What each formula gets in place of a matrix that is not for it.
  const Tensor harmless = DiagonalMatrix(clang::Iota(size, a.device()) + 1);
  const Tensor inverse = InverseAdjoint(clang::where(is_singular, harmless, a));
  Tensor cofactors = inverse * Conj(det);
  if (IsDifferentiated(a)) {
    cofactors = clang::where(is_singular, CofactorsBySvd(clang::where(is_singular, a, harmless)),
                             cofactors);
  }
  if (!size.is_constant()) {
    cofactors = clang::where(clang::full({}, size == 1, kBool, a.device()), 1, cofactors);
  }
  return grad * cofactors;
}

Tensor SLogDet(const Backward& out, const Tensor& a) {
  Tensor g = out.grads[1];
  if (IsComplex(a.dtype()) && out.grad.defined()) {
    const Tensor turn = clang::imag(out.grad * Conj(out.value));
    g = clang::complex(out.GradOrZeros(1), turn);
  }
  if (!g.defined()) return {};
  const Tensor inverse = InverseAdjoint(a);
  return AsMatrices(g) * inverse;
}

Gradients Solve(const Backward& out, const Tensor& a, const Tensor& b, bool left,
                bool /*check_errors*/) {
  const bool vectors = b.rank() == 1 || Provable(Equal(b.shape(), a.shape().first(a.rank() - 1)));
  const auto as_matrices = [&](const Tensor& x) { return vectors ? AsColumn(x) : x; };
  const Tensor adjoint = H(a);
  const Tensor gb = std::get<0>(linalg_solve_ex(adjoint, as_matrices(out.grad), left, false));
  return out.Each([&] { return OfCoefficients(gb, as_matrices(out.value), left); },
                  [&] { return vectors ? clang::squeeze(gb, {-1}) : gb; });
}

Gradients SolveTriangular(const Backward& out, const Tensor& a, const Tensor& /*b*/, bool upper,
                          bool left, bool unitriangular) {
  const Tensor gb = linalg_solve_triangular(H(a), out.grad, !upper, left, unitriangular);
  return out.Each(
      [&] { return Triangle(OfCoefficients(gb, out.value, left), upper, unitriangular); }, gb);
}

// The second result is a copy of A.
Gradients TriangularSolve(const Backward& out, const Tensor& /*b*/, const Tensor& a, bool upper,
                          bool transpose, bool unitriangular) {
  if (!out.grad.defined()) return out.Each(kNoGradient, out.grads[1]);
  const Tensor gb = linalg_solve_triangular(transpose ? Conj(a) : H(a), out.grad,
                                            upper == transpose, true, unitriangular);
  return out.Each(gb, [&] {
    const Tensor applied = OfCoefficients(gb, out.value, true);
    const Tensor ga =
        Triangle(transpose ? clang::transpose(applied) : applied, upper, unitriangular);
    return out.grads[1].defined() ? ga + out.grads[1] : ga;
  });
}

Gradients CholeskySolve(const Backward& out, const Tensor& /*b*/, const Tensor& factor,
                        bool upper) {
  const Tensor gb = cholesky_solve(out.grad, factor, upper);
  return out.Each(
      gb, [&] { return OfCholeskyFactor(OfCoefficients(gb, out.value, true), factor, upper); });
}

Gradients LuSolve(const Backward& out, const Tensor& lu, const Tensor& pivots, const Tensor& /*b*/,
                  bool left, bool adjoint) {
  const Tensor gb = linalg_lu_solve(lu, pivots, out.grad, left, !adjoint);
  const auto of_factors = [&] {
    const Tensor applied = OfCoefficients(gb, out.value, left);
    const auto [p, l, u] = lu_unpack(lu, pivots, true, true);
    const Tensor product = Mul({clang::transpose(p), adjoint ? H(applied) : applied});
    const Tensor lower = tril(Mul({product, H(u)}), -1);
    return lower + triu(Mul({H(l), product}));
  };
  return out.Each(of_factors, kNoGradient, gb);
}

// The solution is pinv(A) B, and a residual the squared length of a column of AX - B.
Gradients LeastSquares(const Backward& out, const Tensor& a, const Tensor& b,
                       std::optional<double> /*rcond*/,
                       std::optional<std::string_view> /*driver*/) {
  const bool vectors = b.rank() < a.rank();
  const auto as_matrices = [&](const Tensor& x) { return vectors ? AsColumn(x) : x; };
  const Tensor sides = as_matrices(b);
  const Tensor gx = as_matrices(out.GradOrZeros(0));
  const Tensor p = linalg_pinv(a);
  Tensor ga = OfPseudoInverse(Mul({gx, H(sides)}), a, p);
  Tensor gb = Mul({H(p), gx});
  if (const Tensor& residuals = out.grads[1]; residuals.defined() && !residuals.numel().Is(0)) {
    // A matrix of lower rank has none, and they are then known to be missing only in a run.
    const SymInt missing = sides.size(-1) - residuals.size(-1);
    const Tensor each = AsRow(missing.Is(0) ? residuals : clang::pad(residuals, {0}, {missing}));
    const Tensor x = as_matrices(out.value);
    const Tensor error = (Mul({a, x}) - sides) * each * 2;
    ga = ga + Mul({error, H(x)});
    gb = gb - error;
  }
  return out.Each(ga, [&] { return vectors ? clang::squeeze(gb, {-1}) : gb; });
}

}  // namespace tensormeta::torch::gradient_of
