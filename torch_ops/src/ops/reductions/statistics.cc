#include "tensormeta/torch_ops/statistics.h"

#include <type_traits>

#include "clang_ops/internal/gradient.h"
#include "matrices.h"
#include "nested/rules.h"
#include "reducing.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/torch_ops/matmul.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;
using namespace reducing;

enum Spread : uint8_t { kVariance, kDeviation };

Operand DegreesOfFreedom(SymInt count, const Scalar& correction, const Tensor& like) {
  TM_CHECK(!correction.is_complex(), "correction (", correction, ") must be real");
  if (correction.is_integral()) return Max(count - ToSymInt(correction), 0);
  return clang::maximum(clang::Full({}, Scalar(count) - correction, like), 0);
}

// Where it is 0, so is its gradient.
Tensor Deviation(const Tensor& variance) {
  if (!IsDifferentiated(variance)) return clang::sqrt(variance);
  const Tensor is_zero = clang::eq(variance, 0);
  return clang::where(is_zero, 0, clang::sqrt(clang::where(is_zero, 1, variance)));
}

// With a TensorPair for R, the mean follows.
template <class R, Spread kSpread>
R Corrected(const Tensor& self, MaybeInts dim, const std::optional<Scalar>& correction,
            bool keepdim) {
  CheckInexact(self.dtype());
  const Dims dims = ReducedDims(self, dim);
  CheckDType(self.dtype(), kInexacts | kComplex32);
  // The CPU accumulates in float64, so a deviation is finite even where its square is not.
  const bool in_double = kSpread == kDeviation && self.device().is_cpu() &&
                         (RealType(self.dtype()) == kFloat32 || self.dtype() == kBFloat16);
  const Tensor wide =
      in_double ? clang::convert(self, PromoteTypes(self.dtype(), kFloat64)) : clang::Widen(self);
  const Tensor center = clang::mean(wide, dims, true);
  const Tensor squares = clang::sum(SquaredMagnitude(wide - center), dims, keepdim);
  const Tensor variance =
      squares / DegreesOfFreedom(CountAlong(self, dims), correction.value_or(1), squares);
  Tensor spread = clang::convert(kSpread == kDeviation ? Deviation(variance) : variance,
                                 RealType(self.dtype()));
  if constexpr (std::is_same_v<R, Tensor>) {
    return spread;
  } else {
    return {spread, clang::convert(keepdim ? center : clang::squeeze(center, dims), self.dtype())};
  }
}

template <class R, Spread kSpread>
R Unbiased(const Tensor& self, MaybeInts dim, bool unbiased, bool keepdim) {
  return Corrected<R, kSpread>(self, dim, unbiased ? 1 : 0, keepdim);
}

template <class R, Spread kSpread>
R UnbiasedOfAll(const Tensor& self, bool unbiased) {
  return Unbiased<R, kSpread>(self, {}, unbiased, false);
}

void CheckWeights(const Tensor& weights, std::string_view name, NumberKind kind, SymInt count) {
  TM_CHECK(weights.rank() <= 1 && Require(weights.numel() == count), name,
           " must be a vector with an entry for each of the ", count, " observations");
  TM_CHECK(KindOf(weights.dtype()) == kind, name, " must be ",
           kind == NumberKind::kInt ? "integers" : "floating", ", not ", weights.dtype());
  TM_CHECK(clang::RequireAll(clang::ge(weights, 0)), name, " must not be negative");
}

Tensor CovarianceMatrix(const Tensor& self, SymInt correction, const MaybeTensor& fweights,
                        const MaybeTensor& aweights) {
  TM_CHECK(self.rank() <= 2, "input must have at most 2 dimensions, and has ", self.rank());
  TM_CHECK(self.dtype() != kBool, "input must not be bool: convert it with .float()");
  const Tensor rows = self.rank() == 2 ? self : clang::reshape(self, {1, self.numel()});
  const SymInt count = rows.size(1);
  if (fweights) CheckWeights(*fweights, "fweights", NumberKind::kInt, count);
  if (aweights) CheckWeights(*aweights, "aweights", NumberKind::kFloat, count);
  MaybeTensor weights = fweights;
  if (aweights) weights = fweights ? *fweights * *aweights : *aweights;
  const auto weighted = [&](const Tensor& a) { return weights ? a * *weights : a; };

  const Tensor total = weights ? sum(*weights) : clang::full({}, count, kInt64, self.device());
  TM_CHECK(!weights || clang::RequireAll(clang::ne(total, 0)), "the weights must not sum to 0");
  const Tensor average = sum(weighted(rows), Ints{1}, true) / total;
  const Tensor freedom = aweights && !correction.Is(0)
                             ? total - correction * sum(weighted(*aweights)) / total
                             : total - correction;
  const Tensor centered = rows - average;
  return mm(centered, Adjoint(weighted(centered))) / clang::maximum(freedom, 0);
}

Tensor NumberIfSingle(const Tensor& matrix) {
  return Guard(matrix.size(0) == 1) ? clang::squeeze(matrix, {0, 1}) : matrix;
}

Tensor Cov(const Tensor& self, SymInt correction, const MaybeTensor& fweights,
           const MaybeTensor& aweights) {
  return NumberIfSingle(CovarianceMatrix(self, correction, fweights, aweights));
}

Tensor CorrCoef(const Tensor& self) {
  const Tensor covariance = CovarianceMatrix(self, 1, {}, {});
  const Tensor deviation = clang::sqrt(clang::real(clang::diagonal(covariance)));
  const Tensor ratio = covariance / clang::unsqueeze(deviation, {1}) / deviation;
  // Rounding can take a ratio just beyond 1.
  const auto bounded = [](const Tensor& a) { return clang::minimum(clang::maximum(a, -1), 1); };
  if (!IsComplex(ratio.dtype())) return NumberIfSingle(bounded(ratio));
  const Tensor real = bounded(clang::real(ratio));
  return NumberIfSingle(clang::complex(real, bounded(clang::imag(ratio))));
}

}  // namespace

TM_TORCH_FAMILY(statistics);

TM_OP(var, Corrected<Tensor, kVariance>,
      "var.correction(self, dim=None, *, correction=None, keepdim=False)", kMethod | kOut);
TM_OP(var_dim, Unbiased<Tensor, kVariance>, "var.dim(self, dim, unbiased=True, keepdim=False)",
      kMethod | kOut);
TM_OP(var_all, UnbiasedOfAll<Tensor, kVariance>, "var(self, unbiased=True)", kMethod);

TM_OP(stddev, Corrected<Tensor, kDeviation>,
      "std.correction(self, dim=None, *, correction=None, keepdim=False)", kMethod | kOut);
TM_OP(stddev_dim, Unbiased<Tensor, kDeviation>, "std.dim(self, dim, unbiased=True, keepdim=False)",
      kMethod | kOut);
TM_OP(stddev_all, UnbiasedOfAll<Tensor, kDeviation>, "std(self, unbiased=True)", kMethod);

TM_OP(var_mean, Corrected<TensorPair, kVariance>,
      "var_mean.correction(self, dim=None, *, correction=None, keepdim=False)");
TM_OP(var_mean_dim, Unbiased<TensorPair, kVariance>,
      "var_mean.dim(self, dim, unbiased=True, keepdim=False)");
TM_OP(var_mean_all, UnbiasedOfAll<TensorPair, kVariance>, "var_mean(self, unbiased=True)");

TM_OP(std_mean, Corrected<TensorPair, kDeviation>,
      "std_mean.correction(self, dim=None, *, correction=None, keepdim=False)");
TM_OP(std_mean_dim, Unbiased<TensorPair, kDeviation>,
      "std_mean.dim(self, dim, unbiased=True, keepdim=False)");
TM_OP(std_mean_all, UnbiasedOfAll<TensorPair, kDeviation>, "std_mean(self, unbiased=True)");

TM_OP(cov, Cov, "cov(self, *, correction=1, fweights=None, aweights=None)", kMethod);
TM_OP(corrcoef, CorrCoef, "corrcoef(self)", kMethod);

TM_RULE(NestedRules, nested::Reduction, var, var_dim, var_all, stddev, stddev_dim, stddev_all,
        var_mean, var_mean_dim, var_mean_all, std_mean, std_mean_dim, std_mean_all);

}  // namespace tensormeta::torch
