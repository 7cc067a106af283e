// The gradient rules of the linear algebra leaves, which the files of those ops register.
#pragma once

#include <optional>
#include <string_view>

#include "clang_ops/internal/gradient.h"

namespace tensormeta::torch::gradient_of {

// Factorisations.
Tensor Cholesky(const Backward& out, const Tensor& self, bool upper, bool check_errors);
Tensor LuFactor(const Backward& out, const Tensor& a, bool pivot, bool check_errors);
Tensor LuUnpack(const Backward& out, const Tensor& lu_data, const Tensor& lu_pivots,
                bool unpack_data, bool unpack_pivots);
Tensor Qr(const Backward& out, const Tensor& a, std::string_view mode);
Gradients HouseholderProduct(const Backward& out, const Tensor& input, const Tensor& tau);
Gradients Ormqr(const Backward& out, const Tensor& self, const Tensor& tau, const Tensor& other,
                bool left, bool transpose);

// Spectra.
Tensor Eig(const Backward& out);
Tensor Eigh(const Backward& out, const Tensor& a, std::string_view uplo, bool compute_v);
Tensor Svd(const Backward& out, const Tensor& a, bool full_matrices, bool compute_uv,
           std::optional<std::string_view> driver);
Tensor MatrixExp(const Backward& out, const Tensor& self);

// Inverses and solvers.
Tensor Inverse(const Backward& out);
Gradients Pinv(const Backward& out, const Tensor& self, const std::optional<Operand>& atol,
               const std::optional<Operand>& rtol, bool hermitian);
Tensor CholeskyInverse(const Backward& out, const Tensor& self, bool upper);
Tensor Det(const Backward& out, const Tensor& a);
Tensor SLogDet(const Backward& out, const Tensor& a);
Gradients Solve(const Backward& out, const Tensor& a, const Tensor& b, bool left,
                bool check_errors);
Gradients SolveTriangular(const Backward& out, const Tensor& a, const Tensor& b, bool upper,
                          bool left, bool unitriangular);
Gradients TriangularSolve(const Backward& out, const Tensor& b, const Tensor& a, bool upper,
                          bool transpose, bool unitriangular);
Gradients CholeskySolve(const Backward& out, const Tensor& b, const Tensor& factor, bool upper);
Gradients LuSolve(const Backward& out, const Tensor& lu, const Tensor& pivots, const Tensor& b,
                  bool left, bool adjoint);
Gradients LeastSquares(const Backward& out, const Tensor& a, const Tensor& b,
                       std::optional<double> rcond, std::optional<std::string_view> driver);

}  // namespace tensormeta::torch::gradient_of
