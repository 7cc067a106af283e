#include "tensormeta/torch_ops/distributions.h"

#include <numbers>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "nested/rules.h"
#include "pointwise.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/clang_ops/random.h"

namespace tensormeta::torch {
namespace {

// Eager takes a float for each parameter that is a number.
void CheckReal(const Scalar& value, std::string_view name) {
  TM_CHECK_TYPE(!value.is_complex(), name, " must be a real number, not ", value);
}

void CheckPositive(const Scalar& value, std::string_view name) {
  CheckReal(value, name);
  TM_CHECK(value > 0, name, " (", value, ") must be positive");
}

void CheckDeviation(const Scalar& std) {
  CheckReal(std, "std");
  TM_CHECK(std >= 0, "std (", std, ") must not be negative");
}

// For distributions that eager refuses to round.
void CheckContinuous(const Tensor& self) {
  TM_CHECK(IsFloating(self.dtype()), "the distribution is continuous, so the tensor must be ",
           "floating point, not ", self.dtype());
  CheckDType(self.dtype(), kFloats);
}

// On [0, 1), with the shape of `self`, and precise enough to transform.
Tensor WideUniform(const Tensor& self) {
  const DType dtype = self.dtype() == kFloat64 ? kFloat64 : kFloat32;
  return clang::uniform(self.shape(), dtype, self.device());
}

// offset + scale * drawn.
Tensor Shifted(Tensor drawn, const Scalar& scale, const Scalar& offset) {
  if (!scale.Is(1)) drawn = drawn * scale;
  return offset.Is(0) ? drawn : drawn + offset;
}

// The same number in both parts, for a complex dtype.
Scalar InEachPart(const Scalar& value, DType dtype) {
  if (!IsComplex(dtype)) return value;
  const double part = GuardScalar(value).real();
  return Scalar::Complex(part, part);
}

Tensor Uniform(const Tensor& self, const Scalar& from, const Scalar& to) {
  CheckReal(from, "from");
  CheckReal(to, "to");
  TM_CHECK(from <= to, "from (", from, ") must not exceed to (", to, ")");
  const Scalar width = ToFloat(to) - from;
  TM_CHECK((from >= Lowest(self.dtype())) & (to <= Highest(self.dtype())) &
               (width <= Highest(self.dtype())),
           "the range from ", from, " to ", to, " is too wide for ", self.dtype());
  return Shifted(clang::uniform(self.shape(), self.dtype(), self.device()), width,
                 InEachPart(from, self.dtype()));
}

Tensor SizedNormal(const Scalar& mean, const Scalar& std, SymInts size, const Options& options) {
  CheckReal(mean, "mean");
  CheckDeviation(std);
  const DType dtype = DTypeOf(options);
  return Shifted(clang::normal(size, dtype, DeviceOf(options)), std, InEachPart(mean, dtype));
}

Tensor NormalLike(const Tensor& self, const Scalar& mean, const Scalar& std) {
  return SizedNormal(mean, std, self.shape(), {self.dtype(), self.device()});
}

Tensor NormalInPlace(const Tensor& self, const Scalar& mean, const Scalar& std) {
  return WriteInPlace(self, NormalLike(self, mean, std));
}

// The result has the dtype of the first tensor, without promotion.
Tensor Normal(const Operand& mean, const Operand& std) {
  CheckHasTensor(mean, std);
  if (!mean.is_tensor()) CheckReal(mean.number(), "mean");
  if (!std.is_tensor()) CheckDeviation(std.number());
  CheckNotComplex(std, "std");
  const DType dtype = (mean.is_tensor() ? mean : std).tensor().dtype();
  const Common common = CommonOf({&mean, &std});
  TM_CHECK(!std.is_tensor() || clang::RequireAll(clang::ge(std, 0)), "std must not be negative");
  return clang::convert(clang::normal(common.shape, dtype, common.device) * std + mean, dtype);
}

Tensor Cauchy(const Tensor& self, const Scalar& median, const Scalar& sigma) {
  CheckReal(median, "median");
  CheckPositive(sigma, "sigma");
  CheckContinuous(self);
  const Tensor standard = clang::tan((WideUniform(self) - 0.5) * std::numbers::pi);
  return clang::convert(Shifted(standard, sigma, median), self.dtype());
}

Tensor LogNormal(const Tensor& self, const Scalar& mean, const Scalar& std) {
  CheckPositive(std, "std");
  CheckDType(self.dtype(), kFloats);
  const Options wide = {ComputeType(self.dtype()), self.device()};
  return clang::convert(clang::exp(SizedNormal(mean, std, self.shape(), wide)), self.dtype());
}

// With rate 1. It is never 0, since callers divide by it and take its logarithm.
Tensor StandardExponential(const Tensor& self) {
  const Tensor drawn = WideUniform(self);
  return clang::maximum(-clang::log1p(-drawn), Epsilon(drawn.dtype()) / 2);
}

Tensor Exponential(const Tensor& self, const Scalar& lambd) {
  CheckPositive(lambd, "lambd");
  CheckContinuous(self);
  return clang::convert(Shifted(StandardExponential(self), 1 / lambd, 0), self.dtype());
}

Tensor Geometric(const Tensor& self, const Scalar& p) {
  CheckReal(p, "p");
  TM_CHECK((p > 0) & (p < 1), "p (", p, ") must be above 0 and below 1");
  CheckDType(self.dtype(), kReals);
  const Tensor waited = StandardExponential(self);
  const Tensor rate = -clang::log1p(clang::Full({}, -p, waited));
  return clang::convert(clang::ceil(waited / rate), self.dtype());
}

Tensor BernoulliWith(const Tensor& self, const Operand& p) {
  if (p.is_tensor()) {
    CheckDType(p.tensor().dtype(), kFloats, "p");
    TM_CHECK(BroadcastsTo(p.shape(), self.shape()), "the shape of p, ", p.shape(),
             ", does not broadcast to the input's, ", self.shape());
  } else {
    CheckReal(p.number(), "p");
    TM_CHECK((p.number() >= 0) & (p.number() <= 1), "p (", p, ") must be from 0 to 1");
  }
  CheckDType(self.dtype(), kReals | kBool);
  TM_CHECK(!p.is_tensor() || clang::RequireAll(clang::ge(p, 0) & clang::le(p, 1)),
           "each probability must be from 0 to 1");
  const Operand chance = p.is_tensor() ? clang::to_device(p.tensor(), self.device()) : p;
  return clang::convert(clang::lt(WideUniform(self), chance), self.dtype());
}

Tensor Bernoulli(const Tensor& self) { return BernoulliWith(self, self); }

Tensor BernoulliInPlace(const Tensor& self, const Operand& p) {
  return WriteInPlace(self, BernoulliWith(self, p));
}

Tensor Multinomial(const Tensor& self, SymInt num_samples, bool replacement) {
  TM_CHECK(self.rank() == 1 || self.rank() == 2, "input must have 1 or 2 dimensions, not ",
           self.rank());
  TM_CHECK(IsFloating(self.dtype()), "input must be floating point, not ", self.dtype());
  CheckDType(self.dtype(), kFloats);
  TM_CHECK(num_samples > 0, "num_samples (", num_samples, ") must be positive");
  const SymInt categories = self.size(-1);
  TM_CHECK(replacement || Require(num_samples <= categories), "without replacement, num_samples (",
           num_samples, ") must not exceed the ", categories, " categories");
  constexpr int64_t kMostCategories = int64_t{1} << 24;
  TM_CHECK((categories > 0) & (categories <= kMostCategories), "there must be from 1 to ",
           kMostCategories, " categories, not ", categories);
  return Tensor(WithSize(self.shape(), self.rank() - 1, num_samples), kInt64, self.device());
}

Tensor OnePerElement(const Tensor& self) {
  return Tensor(self.shape(), self.dtype(), self.device());
}

// Gamma samples over their sum, strictly between 0 and 1. The CPU draws them in float64.
Tensor Dirichlet(const Tensor& self) {
  const DType dtype = self.dtype();
  const Tensor draws =
      standard_gamma(self.device().is_cpu() ? clang::convert(self, kFloat64) : self);
  const Tensor total = self.rank() == 0 ? draws : clang::sum(draws, {-1}, true);
  const Tensor shares = clang::convert(draws / total, dtype);
  return clang::minimum(clang::maximum(shares, Tiny(dtype)), 1 - Epsilon(dtype) / 2);
}

// The derivative of each sample with respect to its parameter, at a fixed quantile.
Tensor GammaSlope(const Tensor& self, const Tensor& output) {
  CheckGradient(output, self, self.shape());
  return OnePerElement(self);
}

Tensor DirichletSlope(const Tensor& x, const Tensor& alpha, const Tensor& total) {
  CheckGradient(total, x, x.shape());
  return GammaSlope(x, alpha);
}

Tensor Binomial(const Tensor& count, const Tensor& prob) {
  TM_CHECK_VALUE(IsFloating(count.dtype()) && IsFloating(prob.dtype()),
                 "count and prob must be floating point, not ", count.dtype(), " and ",
                 prob.dtype());
  CheckSameDType(count, prob, "count and prob");
  CheckSameDevice(count, prob, "count and prob");
  CheckDType(count.dtype(), kFullFloats, "count");
  return Tensor(BroadcastShapes(count.shape(), prob.shape()), count.dtype(), count.device());
}

// The body of an op that draws a tensor to take the place of `self`.
template <auto Draw, class... A>
Tensor Redrawn(const Tensor& self, const A&... parameters) {
  return Replacing(self, Draw(self, parameters...));
}

constexpr Trait kRefills = kRandom | kInPlace | kLikeInput;
constexpr DTypeSet kDrawable = kInexacts | kComplex32;

}  // namespace

TM_TORCH_FAMILY(distributions);

TM_OP(uniform, (Redrawn<Uniform, Scalar, Scalar>), "aten::uniform(self, from=0, to=1)", kRefills,
      kDrawable);
TM_OP(cauchy, (Redrawn<Cauchy, Scalar, Scalar>), "aten::cauchy(self, median=0, sigma=1)", kRefills);
TM_OP(log_normal, (Redrawn<LogNormal, Scalar, Scalar>), "aten::log_normal(self, mean=1, std=2)",
      kRefills);
TM_OP(exponential, (Redrawn<Exponential, Scalar>), "aten::exponential(self, lambd=1)", kRefills);
TM_OP(geometric, (Redrawn<Geometric, Scalar>), "aten::geometric(self, p)", kRefills);

TM_OP(normal, Normal, "normal(mean, std=1.0)", kRandom | kOut);
TM_OP(normal_sized, SizedNormal, "normal.float_float(mean, std, size, **options)", kRandom | kOut);
TM_OP(normal_functional, (Redrawn<NormalLike, Scalar, Scalar>),
      "aten::normal_functional(self, mean=0, std=1)", kRandom | kLikeInput);
TM_OP(normal_, NormalInPlace, "Tensor::normal_(self, mean=0, std=1)", kRandom | kMutates);

TM_OP(bernoulli, Redrawn<Bernoulli>, "bernoulli(self)", kRandom | kMethod | kOut);
TM_OP(bernoulli_p, (Redrawn<BernoulliWith, Operand>), "bernoulli.p(self, p)", kRandom | kMethod);
TM_OP(bernoulli_, BernoulliInPlace, "Tensor::bernoulli_(self, p=0.5)", kRandom | kMutates);

TM_OP(multinomial, Multinomial, "multinomial(self, num_samples, replacement=False)",
      kRandom | kLeaf | kMethod | kOut | kExactOut);
TM_OP(poisson, OnePerElement, "poisson(self)", kRandom | kLeaf, kFloats);
TM_OP(binomial, Binomial, "binomial(count, prob)", kRandom | kLeaf);
TM_OP(standard_gamma, OnePerElement, "_standard_gamma(self)", kRandom | kLeaf, kFullFloats);
TM_OP(sample_dirichlet, Dirichlet, "_sample_dirichlet(self)", kRandom, kFullFloats);

TM_OP(standard_gamma_grad, GammaSlope, "_standard_gamma_grad(self, output)", kLeaf, kFullFloats);
TM_OP(dirichlet_grad, DirichletSlope, "_dirichlet_grad(x, alpha, total)", kLeaf, kFullFloats);

TM_ALIAS("Tensor.uniform_", "aten.uniform_");
TM_ALIAS("Tensor.cauchy_", "aten.cauchy_");
TM_ALIAS("Tensor.log_normal_", "aten.log_normal_");
TM_ALIAS("Tensor.exponential_", "aten.exponential_");
TM_ALIAS("Tensor.geometric_", "aten.geometric_");

TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_RULE(NestedRules, nested::Unchanged, uniform, normal, normal_sized, normal_);
TM_RULE(NestedRules, nested::Elementwise, bernoulli, bernoulli_p, bernoulli_);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::SameOp, poisson, standard_gamma, standard_gamma_grad,
        dirichlet_grad);
TM_RULE(BatchingRules, batching::Loop, binomial, multinomial);

// As in eager, no gradient passes through these draws: torch.distributions reparameterises itself.
TM_GRADIENT(normal, [](const Backward& out, const Operand& mean, const Operand& std) {
  return out.Each([&] { return ZerosLike(mean.tensor()); },
                  [&] { return ZerosLike(std.tensor()); });
});
TM_GRADIENT(poisson, ZeroGradient);
TM_GRADIENT(sample_dirichlet,
            [](const Backward& out) -> Tensor { out.NotImplemented("its input"); });
TM_GRADIENT(standard_gamma, [](const Backward& out, const Tensor& self) {
  return out.grad * standard_gamma_grad(self, out.value);
});
TM_NO_RULE(GradientRules, "the result holds positions", multinomial);
TM_NO_RULE(GradientRules, kNoneInEager, binomial, standard_gamma_grad, dirichlet_grad);

}  // namespace tensormeta::torch
