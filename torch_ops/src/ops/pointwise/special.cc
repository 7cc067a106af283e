#include "tensormeta/torch_ops/special.h"

#include <cmath>
#include <numbers>

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"
#include "nested/rules.h"
#include "pointwise.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/elementwise.h"

namespace tensormeta::torch {
namespace {

Tensor Entropy(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) {
    const Tensor inside = -(x * clang::log(x));
    const Tensor from_zero = clang::where(clang::eq(x, 0), 0, inside);
    return clang::where(clang::lt(x, 0), -kInfinity, from_zero);
  });
}

Tensor NormalDistribution(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) { return (clang::erf(x * std::sqrt(0.5)) + 1) * 0.5; });
}

Tensor SphericalBesselJ0(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) {
    const Tensor ratio = clang::sin(x) / x;
    const Tensor finite = clang::where(clang::eq(x, 0), 1, ratio);
    return clang::where(clang::eq(clang::abs(x), kInfinity), 0, finite);
  });
}

Tensor MultivariateLogGamma(const Tensor& self, int64_t p) {
  TM_CHECK(self.dtype() != kBool, "input must be a number, not bool");
  TM_CHECK(p >= 1, "p (", p, ") must be at least 1");
  const DType dtype = InexactType(self.dtype());
  const Tensor x = clang::convert(self, ComputeType(dtype));
  const Tensor halves = clang::convert(clang::Iota(p, x.device()), x.dtype()) * 0.5;
  const Tensor terms = clang::lgamma(clang::unsqueeze(x, {-1}) - halves);
  const auto order = static_cast<double>(p);
  const double constant = order * (order - 1) * std::log(std::numbers::pi) / 4;
  return clang::convert(clang::sum(terms, {-1}, false) + constant, dtype);
}

Tensor OfOne(const Tensor& self) {
  const Operand operand = self;
  return ElementwiseResult({&operand}, InexactType(self.dtype()));
}

Tensor OfTwo(const Operand& a, const Operand& b) {
  CheckHasTensor(a, b);
  return ElementwiseResult({&a, &b}, InexactResultType(a, b, kFullFloats));
}

// A polynomial on 0..1, from the one on -1..1.
template <const auto& kPolynomial>
Tensor Shifted(const Operand& x, const Operand& n) {
  CheckHasTensor(x, n);
  const auto formula = [](const Tensor& at, const Tensor& degree) {
    return kPolynomial(at + at - 1, degree);
  };
  return Fuse(InexactResultType(x, n, kFullFloats), formula, x, n);
}

Tensor BesselK1(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) {
    const Tensor scaled = scaled_modified_bessel_k1(x);
    return scaled * clang::exp(-x);
  });
}

// The scaled function halves its argument, which loses the digits of a subnormal float32.
Tensor BesselK0(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) {
    const Tensor scaled = scaled_modified_bessel_k0(x);
    Tensor unscaled = scaled * clang::exp(-x);
    if (x.dtype() == kFloat64) return unscaled;
    const Tensor near_zero = std::numbers::ln2 - std::numbers::egamma - clang::log(x);
    return clang::where(clang::lt(x, Tiny(x.dtype())), near_zero, unscaled);
  });
}

Tensor BesselI1(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) {
    const Tensor scaled = i1e(x);
    return scaled * clang::exp(clang::abs(x));
  });
}

// In the lower tail erfc underflows, and its scaled form does not.
Tensor LogNormalDistribution(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) {
    const Tensor t = x * std::sqrt(0.5);
    const Tensor scaled = clang::log(erfcx(-t) / 2);
    const Tensor tail = scaled - t * t;
    const Tensor bulk = clang::log1p(clang::erfc(t) / -2);
    return clang::where(clang::lt(x, -1), tail, bulk);
  });
}

Tensor IncompleteGamma(const Tensor& self, const Tensor& other) {
  const Operand a = self;
  const Operand x = other;
  return ElementwiseResult({&a, &x}, Checked(ResultType(a, x), kFloats));
}

Tensor Polygamma(int64_t n, const Tensor& self) {
  TM_CHECK(n >= 0, "n (", n, ") must not be negative");
  return OfOne(self);
}

Tensor PolygammaMethod(const Tensor& self, int64_t n) { return polygamma(n, self); }

constexpr Trait kDecomposed = kOut | kOwnLayout;
constexpr Trait kLibraryCall = kOut | kLeaf;
constexpr DTypeSet kNoHalves = kAnyReal - kHalves;

// The slope of i1, or with `kScaled` of i1e. It is 1/2 at 0, where the formula has none.
template <bool kScaled>
Tensor BesselI1Gradient(const Backward& out, const Tensor& self) {
  const Tensor is_tiny = ~clang::gt(clang::abs(self), Epsilon(self.dtype()));
  const Tensor x = clang::where(is_tiny, 1, self);
  const Tensor inverse = clang::reciprocal(x);
  const Tensor decay = out.value * (kScaled ? inverse + clang::sign(x) : inverse);
  return out.grad * clang::where(is_tiny, 0.5, (kScaled ? i0e(x) : i0(x)) - decay);
}

// The density of the gamma distribution. There is no derivative for its shape.
template <int kSign>
Gradients IncompleteGammaGradient(const Backward& out, const Tensor& self, const Tensor& other) {
  if (out.Needs(0)) out.NotImplemented("its first argument");
  const Tensor powers = self - 1;
  const Tensor unscaled = powers * clang::log(other) - other;
  const Tensor density = clang::exp(unscaled - clang::lgamma(self));
  return out.Each(kNoGradient, out.grad * density * kSign);
}

Gradients ZetaGradient(const Backward& out, const Operand& self, const Operand& other) {
  if (out.Needs(0)) out.NotImplemented("its first argument");
  const Tensor next = zeta(self.is_tensor() ? Operand(self + 1) : self.number() + 1, other);
  return out.Each(kNoGradient, -(out.grad * self * next));
}

constexpr double kRootTwoPi = std::numbers::sqrt2 / std::numbers::inv_sqrtpi;

}  // namespace

TM_TORCH_FAMILY(special);

TM_OP(erf, Unary<clang::erf>, "erf(self)", kPointwise, kAnyReal);
TM_OP(erfc, Unary<clang::erfc>, "erfc(self)", kPointwise, kAnyReal);
TM_OP(erfinv, Unary<clang::erfinv>, "erfinv(self)", kPointwise, kAnyReal);
TM_OP(lgamma, Unary<clang::lgamma>, "lgamma(self)", kPointwise, kAnyReal);
TM_OP(digamma, Unary<clang::digamma>, "digamma(self)", kPointwise, kAnyReal);
TM_OP(i0, Unary<clang::bessel_i0>, "i0(self)", kPointwise, kAnyReal);
TM_OP(mvlgamma, MultivariateLogGamma, "mvlgamma(self, p)", kMethod | kInPlace | kOut, kAnyReal);
TM_OP(entr, Entropy, "special::entr(self)", kDecomposed, kAnyReal);
TM_OP(ndtr, NormalDistribution, "special::ndtr(self)", kDecomposed, kAnyReal);
TM_OP(modified_bessel_i0, Unary<clang::bessel_i0>, "special::modified_bessel_i0(self)",
      kDecomposed | kNoGrad, kNoHalves);
TM_OP(spherical_bessel_j0, SphericalBesselJ0, "special::spherical_bessel_j0(x)",
      kDecomposed | kNoGrad, kNoHalves);

TM_OP(i0e, OfOne, "special::i0e(self)", kLibraryCall, kAnyReal);
TM_OP(i1, BesselI1, "special::i1(self)", kDecomposed, kAnyReal);
TM_OP(i1e, OfOne, "special::i1e(self)", kLibraryCall, kAnyReal);
TM_OP(airy_ai, OfOne, "special::airy_ai(x)", kLibraryCall | kNoGrad, kNoHalves);
TM_OP(bessel_j0, OfOne, "special::bessel_j0(self)", kLibraryCall | kNoGrad, kNoHalves);
TM_OP(bessel_j1, OfOne, "special::bessel_j1(self)", kLibraryCall | kNoGrad, kNoHalves);
TM_OP(bessel_y0, OfOne, "special::bessel_y0(self)", kLibraryCall | kNoGrad, kNoHalves);
TM_OP(bessel_y1, OfOne, "special::bessel_y1(self)", kLibraryCall | kNoGrad, kNoHalves);
TM_OP(erfcx, OfOne, "special::erfcx(self)", kLibraryCall, kNoHalves);
TM_OP(log_ndtr, LogNormalDistribution, "special::log_ndtr(self)", kDecomposed, kNoHalves);
TM_OP(modified_bessel_i1, Unary<i1>, "special::modified_bessel_i1(self)", kDecomposed | kNoGrad,
      kNoHalves);
TM_OP(modified_bessel_k0, BesselK0, "special::modified_bessel_k0(self)", kDecomposed | kNoGrad,
      kNoHalves);
TM_OP(modified_bessel_k1, BesselK1, "special::modified_bessel_k1(self)", kDecomposed | kNoGrad,
      kNoHalves);
TM_OP(ndtri, OfOne, "special::ndtri(self)", kLibraryCall, kNoHalves);
TM_OP(scaled_modified_bessel_k0, OfOne, "special::scaled_modified_bessel_k0(x)",
      kLibraryCall | kNoGrad, kNoHalves);
TM_OP(scaled_modified_bessel_k1, OfOne, "special::scaled_modified_bessel_k1(x)",
      kLibraryCall | kNoGrad, kNoHalves);

TM_OP(polygamma, Polygamma, "polygamma(n, self)", kLibraryCall, kAnyReal);
TM_OP(polygamma_method, PolygammaMethod, "Tensor::polygamma(self, n)", kInPlace | kOwnLayout,
      kAnyReal);
TM_OP(igamma, IncompleteGamma, "igamma(self, other)", kMethod | kInPlace | kLibraryCall);
TM_OP(igammac, IncompleteGamma, "igammac(self, other)", kMethod | kInPlace | kLibraryCall);
TM_OP(zeta, OfTwo, "special::zeta(self, other)", kLibraryCall);

TM_OP(chebyshev_polynomial_t, OfTwo, "special::chebyshev_polynomial_t(x, n)",
      kLibraryCall | kNoGrad);
TM_OP(chebyshev_polynomial_u, OfTwo, "special::chebyshev_polynomial_u(x, n)",
      kLibraryCall | kNoGrad);
TM_OP(chebyshev_polynomial_v, OfTwo, "special::chebyshev_polynomial_v(x, n)",
      kLibraryCall | kNoGrad);
TM_OP(chebyshev_polynomial_w, OfTwo, "special::chebyshev_polynomial_w(x, n)",
      kLibraryCall | kNoGrad);
TM_OP(shifted_chebyshev_polynomial_t, Shifted<chebyshev_polynomial_t>,
      "special::shifted_chebyshev_polynomial_t(x, n)", kDecomposed | kNoGrad);
TM_OP(shifted_chebyshev_polynomial_u, Shifted<chebyshev_polynomial_u>,
      "special::shifted_chebyshev_polynomial_u(x, n)", kDecomposed | kNoGrad);
TM_OP(shifted_chebyshev_polynomial_v, Shifted<chebyshev_polynomial_v>,
      "special::shifted_chebyshev_polynomial_v(x, n)", kDecomposed | kNoGrad);
TM_OP(shifted_chebyshev_polynomial_w, Shifted<chebyshev_polynomial_w>,
      "special::shifted_chebyshev_polynomial_w(x, n)", kDecomposed | kNoGrad);
TM_OP(hermite_polynomial_h, OfTwo, "special::hermite_polynomial_h(x, n)", kLibraryCall | kNoGrad);
TM_OP(hermite_polynomial_he, OfTwo, "special::hermite_polynomial_he(x, n)", kLibraryCall | kNoGrad);
TM_OP(laguerre_polynomial_l, OfTwo, "special::laguerre_polynomial_l(x, n)", kLibraryCall | kNoGrad);
TM_OP(legendre_polynomial_p, OfTwo, "special::legendre_polynomial_p(x, n)", kLibraryCall | kNoGrad);

TM_ALIAS("special::erf", "erf");
TM_ALIAS("special::erfc", "erfc");
TM_ALIAS("special::erfinv", "erfinv");
TM_ALIAS("special::digamma", "digamma");
TM_ALIAS("special::i0", "i0");
TM_ALIAS("special::polygamma", "polygamma");
TM_ALIAS("special::psi", "digamma");
TM_ALIAS("special::gammaln", "lgamma");
TM_ALIAS("special::multigammaln", "mvlgamma");
TM_ALIAS("special::gammainc", "igamma");
TM_ALIAS("special::gammaincc", "igammac");

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, erfinv);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_RULE(NestedRules, nested::Elementwise, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);
TM_RULE(CudaRules, {.lacks = kHalves}, igamma, igammac);

TM_RULE(BatchingRules, batching::Pointwise, this_family);

TM_GRADIENT(prims::digamma,
            [](const Backward& out, const Tensor& x) { return out.grad * polygamma(1, x); });
TM_GRADIENT(prims::bessel_i0,
            [](const Backward& out, const Tensor& x) { return out.grad * i1(x); });
TM_GRADIENT(polygamma, [](const Backward& out, int64_t n, const Tensor& x) {
  return out.grad * polygamma(n + 1, x);
});
TM_GRADIENT(i0e, [](const Backward& out, const Tensor& x) {
  const Tensor decay = clang::sign(x) * out.value;
  return out.grad * (i1e(x) - decay);
});
TM_GRADIENT(i1, BesselI1Gradient<false>);
TM_GRADIENT(i1e, BesselI1Gradient<true>);
TM_GRADIENT(entr,
            [](const Backward& out, const Tensor& x) { return out.grad * (-1 - clang::log(x)); });
TM_GRADIENT(erfcx, [](const Backward& out, const Tensor& x) {
  return out.grad * ((x * out.value - std::numbers::inv_sqrtpi) * 2);
});
TM_GRADIENT(log_ndtr, [](const Backward& out, const Tensor& x) {
  return out.grad * (clang::exp(x * x * -0.5 - out.value) / kRootTwoPi);
});
TM_GRADIENT(ndtri, [](const Backward& out) {
  return out.grad * (clang::exp(out.value * out.value / 2) * kRootTwoPi);
});
TM_GRADIENT(igamma, IncompleteGammaGradient<1>);
TM_GRADIENT(igammac, IncompleteGammaGradient<-1>);
TM_GRADIENT(zeta, ZetaGradient);

}  // namespace tensormeta::torch
