#include "tensormeta/torch_ops/norms.h"

#include <cmath>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "cuda_rules.h"
#include "matrices.h"
#include "nested/rules.h"
#include "reducing.h"
#include "tensormeta/torch_ops/spectra.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;
using namespace reducing;

// Each order has its own formula, so it must be a constant.
double OrderOf(const Scalar& ord) {
  TM_CHECK(!ord.is_complex(), "the order of a norm must be real, not ", ord);
  return GuardScalar(ord).real();
}

DType InputType(const Tensor& self, MaybeDType dtype) {
  CheckInexact(self.dtype());
  if (!dtype) return self.dtype();
  TM_CHECK(KindOf(*dtype) == KindOf(self.dtype()) && PromoteTypes(self.dtype(), *dtype) == *dtype,
           "dtype (", dtype, ") must be of the kind of the input's, ", self.dtype(),
           ", and at least as wide");
  return *dtype;
}

// The sum of |a| ** p. For p = 0, the count of elements that are not 0.
Tensor PowerSum(const Tensor& a, double p, Ints dims, bool keepdim) {
  // Zeros are taken from `a`, so that the count requires grad if `a` does.
  if (p == 0) return clang::sum(clang::where(clang::ne(a, 0), 1, clang::abs(a)), dims, keepdim);
  if (p == 2) return clang::sum(SquaredMagnitude(a), dims, keepdim);
  return clang::sum(p == 1 ? clang::abs(a) : clang::pow(clang::abs(a), p), dims, keepdim);
}

Tensor PNorm(const Tensor& a, double p, Ints dims, bool keepdim) {
  TM_CHECK((p >= 0 && p != kInf) || Require(CountAlong(a, dims) != 0), "the norm of order ", p,
           " has no value for no elements, and a dimension to reduce is empty");
  if (std::isinf(p)) return (p > 0 ? clang::amax : clang::amin)(clang::abs(a), dims, keepdim);
  Tensor total = PowerSum(a, p, dims, keepdim);
  if (p == 0 || p == 1) return total;
  return p == 2 ? clang::sqrt(total) : clang::pow(total, 1 / p);
}

template <auto kReduce>
Tensor OverVectors(const Tensor& self, const Scalar& ord, MaybeInts dim, bool keepdim,
                   MaybeDType asked) {
  const DType dtype = InputType(self, asked);
  const double p = OrderOf(ord);
  const Dims dims = ReducedDims(self, dim);

  CheckDType(dtype, kInexacts | kComplex32);
  return clang::convert(kReduce(clang::convert(self, ComputeType(dtype)), p, dims, keepdim),
                        RealType(dtype));
}

// The op has a gradient rule, for zeros and ties.
Tensor VectorNorm(const Tensor& self, const Scalar& ord, MaybeInts dim, bool keepdim,
                  MaybeDType dtype) {
  if (IsDifferentiated(self)) return linalg_vector_norm(self, ord, dim, keepdim, dtype);
  return OverVectors<PNorm>(self, ord, dim, keepdim, dtype);
}

Tensor NormGradient(const Backward& out, const Tensor& self, const Scalar& ord, MaybeInts dim,
                    bool keepdim, MaybeDType /*dtype*/) {
  const double p = OrderOf(ord);
  if (p == 0) return {};
  const Dims dims = ReducedDims(self, dim);
  const auto kept = [&](const Tensor& a) { return keepdim ? a : clang::unsqueeze(a, dims); };
  const Tensor norm = p == 1 ? Tensor() : kept(out.value);
  Tensor grad = kept(out.grad);
  if (std::isinf(p)) {
    const Tensor is_equal = clang::eq(clang::abs(self), norm);
    grad = grad / clang::sum(clang::convert(is_equal | NanMask(self), kInt64), dims, true);
  }
  return VectorNormGradient(grad, self, norm, p);
}

// The matrices that `dim` selects, as the last two dimensions.
Tensor MatricesAlong(const Tensor& self, Ints dim, MaybeDType dtype) {
  CheckMatrices(self, "input");
  TM_CHECK(dim.size() == 2, "a matrix norm needs two dimensions, and dim is ", dim);
  return clang::movedim(clang::convert(self, InputType(self, dtype)), dim, {-2, -1});
}

// A norm from singular values gains its two dimensions at the end, from where they move back.
Tensor Kept(const Tensor& norms, Ints dim, bool keepdim, bool is_spectral) {
  if (!keepdim) return norms;
  if (!is_spectral) return clang::unsqueeze(norms, dim);
  return clang::movedim(clang::unsqueeze(norms, {-2, -1}), {-2, -1}, dim);
}

Tensor MatrixNorm(const Tensor& self, const Scalar& ord, Ints dim, bool keepdim, MaybeDType dtype) {
  const double p = OrderOf(ord);
  const double kind = std::abs(p);
  TM_CHECK(kind == 1 || kind == 2 || kind == kInf,
           "the order of a matrix norm must be 1, 2, inf, one of their negatives, 'fro' or 'nuc', "
           "not ",
           ord);
  const Tensor a = MatricesAlong(self, dim, dtype);
  const Tensor candidates =
      kind == 2 ? linalg_svdvals(a) : VectorNorm(a, 1, Ints{kind == 1 ? -2 : -1}, false, {});
  if (p < 0) return Kept(clang::amin(candidates, {-1}), dim, keepdim, kind == 2);
  // None is negative, so a 0 among them changes only the norm of an empty matrix.
  const bool some = Provable(candidates.size(-1) > 0);
  return Kept(clang::amax(some ? candidates : clang::pad(candidates, {0}, {1}), {-1}), dim, keepdim,
              kind == 2);
}

Tensor NamedMatrixNorm(const Tensor& self, std::string_view ord, Ints dim, bool keepdim,
                       MaybeDType dtype) {
  const Tensor a = MatricesAlong(self, dim, dtype);
  TM_CHECK(ord == "fro" || ord == "nuc", "a named norm must be 'fro' or 'nuc', not ", Quoted(ord));
  if (ord == "fro") return VectorNorm(self, 2, dim, keepdim, dtype);
  return Kept(clang::sum(linalg_svdvals(a), {-1}), dim, keepdim, true);
}

Dims VectorOrMatrixDims(const Tensor& self, MaybeInts dim) {
  Dims dims = dim ? Dims(dim->begin(), dim->end()) : AllDims(self);
  TM_CHECK(dims.size() == 1 || dims.size() == 2, "this norm is over one dimension or two, not ",
           dims.size(), ": choose them with dim, or use vector_norm");
  return dims;
}

Tensor LinalgNorm(const Tensor& self, const std::optional<Scalar>& ord, MaybeInts dim, bool keepdim,
                  MaybeDType dtype) {
  const Dims dims = ord || dim ? VectorOrMatrixDims(self, dim) : Dims();
  if (ord && dims.size() == 2) return MatrixNorm(self, *ord, dims, keepdim, dtype);
  return VectorNorm(self, ord.value_or(2), dims, keepdim, dtype);
}

Tensor NamedLinalgNorm(const Tensor& self, std::string_view ord, MaybeInts dim, bool keepdim,
                       MaybeDType dtype) {
  return NamedMatrixNorm(self, ord, VectorOrMatrixDims(self, dim), keepdim, dtype);
}

Tensor Norm(const Tensor& self, const std::optional<Scalar>& p, MaybeInts dim, bool keepdim,
            MaybeDType dtype) {
  return VectorNorm(self, p.value_or(2), dim, keepdim, dtype);
}

Tensor NamedNorm(const Tensor& self, std::string_view p, MaybeInts dim, bool keepdim,
                 MaybeDType dtype) {
  if (p == "fro" && (!dim || dim->size() <= 2)) return VectorNorm(self, 2, dim, keepdim, dtype);
  const Dims all = AllDims(self);
  return NamedMatrixNorm(self, p, dim.value_or(all), keepdim, dtype);
}

Tensor FrobeniusNorm(const Tensor& self, Ints dim, bool keepdim) {
  return NamedNorm(self, "fro", dim, keepdim, {});
}

Tensor NuclearNormAlong(const Tensor& self, Ints dim, bool keepdim) {
  return NamedMatrixNorm(self, "nuc", dim, keepdim, {});
}

Tensor NuclearNorm(const Tensor& self, bool keepdim) {
  return NuclearNormAlong(self, {-2, -1}, keepdim);
}

Tensor Dist(const Tensor& self, const Tensor& other, const Scalar& p) {
  TM_CHECK(self.dtype() != kBool && other.dtype() != kBool,
           "bools cannot be subtracted: convert them with .float()");
  return VectorNorm(self - other, p, {}, false, {});
}

Tensor Renorm(const Tensor& self, const Scalar& p, int64_t dim, const Scalar& maxnorm) {
  TM_CHECK(OrderOf(p) > 0, "p (", p, ") must be positive");
  TM_CHECK(!maxnorm.is_complex() && Require(maxnorm >= 0), "maxnorm (", maxnorm,
           ") must be real and not negative");
  TM_CHECK(self.rank() > 1, "input must have at least 2 dimensions, and has ", self.rank());
  const Tensor wide = clang::Widen(self);
  const Tensor norms =
      VectorNorm(wide, p, OtherDims(self.rank(), {CanonicalDim(dim, self.rank())}), true, {});
  constexpr double kMargin = 1e-7;
  const Tensor factor = clang::where(clang::gt(norms, maxnorm), maxnorm / (norms + kMargin), 1);
  return clang::convert(wide * factor, self.dtype());
}

constexpr Trait kExact = kOut | kExactOut;
// For those that may be spectral: see Kept.
constexpr Trait kOfMatrices = kExact | kOwnLayout;

}  // namespace

TM_TORCH_FAMILY(norms);

TM_OP(linalg_vector_norm, OverVectors<PNorm>,
      "linalg::vector_norm(self, ord=2, dim=None, keepdim=False, *, dtype=None)", kExact);
TM_OP(linalg_powsum, OverVectors<PowerSum>,
      "linalg::_powsum(self, ord=2, dim=None, keepdim=False, *, dtype=None)", kPlain,
      kInexacts | kComplex32);
TM_OP(linalg_matrix_norm, MatrixNorm,
      "linalg::matrix_norm(self, ord, dim=[-2, -1], keepdim=False, *, dtype=None)", kOfMatrices);
TM_OP(linalg_matrix_norm_named, NamedMatrixNorm,
      "linalg::matrix_norm.str_ord(self, ord='fro', dim=[-2, -1], keepdim=False, *, dtype=None)",
      kOfMatrices);
TM_OP(linalg_norm, LinalgNorm,
      "linalg::norm(self, ord=None, dim=None, keepdim=False, *, dtype=None)", kOfMatrices);
TM_OP(linalg_norm_named, NamedLinalgNorm,
      "linalg::norm.ord_str(self, ord, dim=None, keepdim=False, *, dtype=None)", kOfMatrices);

TM_OP(norm, Norm, "norm.ScalarOpt_dim(self, p=2, dim=None, keepdim=False, *, dtype=None)",
      kMethod | kExact);
TM_OP(norm_named, NamedNorm, "norm.p_str(self, p, dim=None, keepdim=False, *, dtype=None)",
      kMethod | kOfMatrices);
TM_OP(frobenius_norm, FrobeniusNorm, "frobenius_norm.dim(self, dim, keepdim=False)", kExact);
TM_OP(nuclear_norm, NuclearNorm, "nuclear_norm(self, keepdim=False)", kExact);
TM_OP(nuclear_norm_dim, NuclearNormAlong, "nuclear_norm.dim(self, dim, keepdim=False)",
      kOfMatrices);

TM_OP(dist, Dist, "dist(self, other, p=2)", kMethod);
TM_OP(renorm, Renorm, "renorm(self, p, dim, maxnorm)", kMethod | kInPlace | kExact, kInexacts);

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32UnlessTyped}, linalg_vector_norm,
        linalg_matrix_norm, linalg_matrix_norm_named, linalg_norm, linalg_norm_named, norm,
        norm_named);
TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, frobenius_norm, nuclear_norm,
        nuclear_norm_dim, dist, renorm);
TM_RULE(CudaRules, {.lacks = kComplex32}, norm);
TM_RULE(NestedRules, nested::Reduction, linalg_vector_norm);

TM_GRADIENT(linalg_vector_norm, NormGradient);

}  // namespace tensormeta::torch
