#include "tensormeta/torch_ops/activations.h"

#include <cmath>
#include <numbers>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "cuda_rules.h"
#include "nested/rules.h"
#include "pointwise.h"
#include "tensormeta/clang_ops/random.h"
#include "tensormeta/torch_ops/arithmetic.h"
#include "tensormeta/torch_ops/comparisons.h"

namespace tensormeta::torch {
namespace {

// The body of a function of torch.nn.functional, from the op without `inplace`.
template <const auto& kOp, class... A>
Tensor Flagged(const Tensor& self, A... parameters, bool inplace) {
  Tensor result = kOp(self, parameters...);
  return inplace ? WriteInPlace(self, result) : result;
}

// A parameter as a number in the dtype in which the function is computed.
Scalar Parameter(const Scalar& value, const Tensor& self, std::string_view name) {
  CheckFits(value, ComputeType(self.dtype()), name);
  return CastNumber(value, self.dtype());
}

Tensor Relu(const Tensor& self) {
  TM_CHECK(self.dtype() != kBool, "input must be a number, not bool");
  return AsUnary(clang::maximum(self, 0), self);
}

Tensor HardTanh(const Tensor& self, const Scalar& min_val, const Scalar& max_val) {
  TM_CHECK(self.dtype() != kBool, "input must be a number, not bool");
  const Scalar low = CastNumber(min_val, self.dtype());
  const Scalar high = CastNumber(max_val, self.dtype());
  TM_CHECK(self.dtype() != kUInt8 || Require((low >= 0) & (high >= 0)), "the limits (", min_val,
           " and ", max_val, ") must not be negative for an unsigned input");
  return WithStrides(clamp(self, low, high), PreservedStrides(self));
}

Tensor FunctionalHardTanh(const Tensor& self, const Scalar& min_val, const Scalar& max_val,
                          bool inplace) {
  TM_CHECK_TYPE(!min_val.is_complex() && !max_val.is_complex(), "the limits must be real");
  TM_CHECK_VALUE(!(min_val > max_val), "min_val (", min_val, ") must not exceed max_val (", max_val,
                 ")");
  return Flagged<hardtanh, const Scalar&, const Scalar&>(self, min_val, max_val, inplace);
}

Tensor Relu6(const Tensor& self) { return HardTanh(self, 0, 6); }

Tensor Threshold(const Tensor& self, const Scalar& threshold, const Scalar& value) {
  const Scalar limit = Parameter(threshold, self, "threshold");
  CheckFits(value, self.dtype());
  // Eager does not round the threshold to 16 bits.
  return AsUnary(
      clang::where(clang::le(clang::Widen(self), limit), CastNumber(value, self.dtype()), self),
      self);
}

Tensor LeakyRelu(const Tensor& self, const Scalar& negative_slope) {
  const Tensor leaked = self * Parameter(negative_slope, self, "negative_slope");
  return AsUnary(clang::where(clang::gt(self, 0), self, leaked), self);
}

Tensor Elu(const Tensor& self, const Scalar& alpha, const Scalar& scale,
           const Scalar& input_scale) {
  const auto times = [&](const Tensor& x, const Scalar& factor) {
    return factor.Is(1) ? x : x * Parameter(factor, self, "a parameter");
  };
  return Fuse(self, [&](const Tensor& x) {
    const Tensor below = times(clang::expm1(times(x, input_scale)), alpha);
    return times(clang::where(clang::gt(x, 0), x, below), scale);
  });
}

Tensor Celu(const Tensor& self, const Scalar& alpha) {
  TM_CHECK(alpha != 0, "alpha must not be 0");
  return Elu(self, alpha, 1, 1 / Parameter(alpha, self, "alpha"));
}

constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;

Tensor Selu(const Tensor& self) { return Elu(self, kSeluAlpha, kSeluScale, 1); }

Tensor Gelu(const Tensor& self, std::string_view approximate) {
  TM_CHECK(approximate == "none" || approximate == "tanh",
           "approximate must be 'none' or 'tanh', not ", Quoted(approximate));
  return Fuse(self, [&](const Tensor& x) {
    const Tensor odd =
        approximate == "none"
            ? clang::erf(x * std::sqrt(0.5))
            : clang::tanh((x + x * x * x * 0.044715) * std::sqrt(2 * std::numbers::inv_pi));
    const Tensor half = x * 0.5;
    return half * (odd + 1);
  });
}

Tensor Silu(const Tensor& self) {
  CheckNoComplexGrad(self);
  return Fuse(self, [](const Tensor& x) { return x * clang::sigmoid(x); });
}

Tensor Mish(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) { return x * clang::tanh(clang::log1p(clang::exp(x))); });
}

Tensor Ramp(const Tensor& x) { return clang::Clamp(x + 3, 0, 6) / 6; }

Tensor HardSigmoid(const Tensor& self) { return Fuse(self, Ramp); }

Tensor HardSwish(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) { return x * Ramp(x); });
}

Tensor HardShrink(const Tensor& self, const Scalar& lambd) {
  CheckFits(lambd, self.dtype(), "lambd");
  const Tensor is_small = clang::le(clang::abs(self), CastNumber(lambd, self.dtype()));
  return AsUnary(clang::where(is_small, 0, self), self);
}

Tensor SoftShrink(const Tensor& self, const Scalar& lambd) {
  const Scalar limit = Parameter(lambd, self, "lambd");
  TM_CHECK((limit >= 0) & (limit <= Highest(self.dtype())), "lambd (", lambd,
           ") must be from 0 to ", Highest(self.dtype()));
  return Fuse(self, [&](const Tensor& x) { return x - clang::Clamp(x, -limit, limit); });
}

Tensor SoftPlus(const Tensor& self, const Scalar& beta, const Scalar& threshold) {
  const Scalar slope = Parameter(beta, self, "beta");
  const Scalar limit = Parameter(threshold, self, "threshold");
  return Fuse(self, [&](const Tensor& x) {
    const Tensor scaled = slope.Is(1) ? x : x * slope;
    const Tensor curved = clang::log1p(clang::exp(scaled));
    const Tensor straight = clang::gt(scaled, limit);
    return clang::where(straight, x, slope.Is(1) ? curved : curved / slope);
  });
}

Tensor LogSigmoid(const Tensor& self) {
  return Fuse(self, [](const Tensor& x) {
    const Tensor excess = clang::log1p(clang::exp(-clang::abs(x)));
    return clang::minimum(x, 0) - excess;
  });
}

TensorPair LogSigmoidForward(const Tensor& self) {
  const Tensor result = LogSigmoid(self);
  if (!self.device().is_cpu()) return {result, clang::empty({0}, self.dtype(), self.device())};
  const Scoped no_grad(context.grad_enabled, false);
  return {result, clang::exp(-clang::abs(self))};
}

Tensor LogSigmoidAlone(const Tensor& self) {
  return IsDifferentiated(self) ? std::get<0>(log_sigmoid_forward(self)) : LogSigmoid(self);
}

Tensor SoftSign(const Tensor& self) { return self / (clang::abs(self) + 1); }

Tensor TanhShrink(const Tensor& self) { return sub(self, clang::tanh(self)); }

Tensor Glu(const Tensor& self, int64_t dim) {
  TM_CHECK(self.rank() > 0, "a 0-d tensor has no dimension to halve");
  dim = CanonicalDim(dim, self.rank());
  TM_CHECK(Mod(self.size(dim), 2) == 0, "dimension ", dim, " must have an even size, not ",
           self.size(dim));
  const SymInt half = FloorDiv(self.size(dim), 2);
  const Tensor values = clang::narrow(self, dim, 0, half);
  const Tensor gates = clang::narrow(self, dim, half, half);
  const auto formula = [](const Tensor& x, const Tensor& gate) { return x * clang::sigmoid(gate); };
  return Fuse(self.dtype(), formula, values, gates);
}

Tensor WithSlopes(const Tensor& self, const Tensor& weight) {
  CheckSameDType(self, weight, "input and weight");
  const auto formula = [](const Tensor& x, const Tensor& slope) {
    const Tensor leaked = x * slope;
    return clang::where(clang::gt(x, 0), x, leaked);
  };
  return Fuse(self.dtype(), formula, self, weight);
}

Tensor PreluKernel(const Tensor& self, const Tensor& weight) {
  const Tensor result = WithSlopes(self, weight);
  const bool grew = !Identical(result.shape(), self.shape());
  return grew ? result : WithStrides(result, PreservedStrides(self));
}

Tensor Prelu(const Tensor& self, const Tensor& weight) {
  TM_CHECK(weight.rank() <= 1, "weight must have at most one dimension, not ", weight.rank());
  const SymInt channels = self.rank() > 1 ? self.size(1) : 1;
  TM_CHECK(BroadcastsTo(weight.shape(), {channels}), "weight must have 1 element, or one for each ",
           "of the ", channels, " channels, and has ", weight.numel());
  Shape shape(self.rank(), 1);
  if (self.rank() > 1) shape[1] = weight.numel();
  return prelu_kernel(self, clang::reshape(weight, shape));
}

// The result, and in training the factors that gave it.
TensorPair RandomizedRelu(const Tensor& self, double lower, double upper, bool training) {
  TM_CHECK(lower <= upper, "lower (", lower, ") must not exceed upper (", upper, ")");
  if (!training) return {LeakyRelu(self, (lower + upper) / 2), Tensor()};
  if (self.device().is_cpu()) CheckDType(self.dtype(), kFloats - kFloat16);
  const Tensor drawn = clang::uniform(self.shape(), self.dtype(), self.device());
  const Tensor slopes = drawn * (upper - lower) + lower;
  const Tensor factors = clang::where(clang::le(self, 0), slopes, 1);
  return {self * factors, factors};
}

Tensor Rrelu(const Tensor& self, double lower, double upper, bool training) {
  return WithFormat(std::get<0>(RandomizedRelu(self, lower, upper, training)),
                    MemoryFormat::kContiguous);
}

TensorPair RreluWithNoise(const Tensor& self, const Tensor& noise, double lower, double upper,
                          bool training) {
  CheckSameShape(self, noise, "input and noise");
  if (training) CheckSameDType(self, noise, "input and noise");
  const auto [result, factors] = RandomizedRelu(self, lower, upper, training);
  return {WithStrides(result, PreservedStrides(self)),
          WithStrides(training ? factors : noise, PreservedStrides(noise))};
}

constexpr Trait kForms = kInPlace | kOwnLayout;
constexpr Trait kWithOut = kOut | kExactOut | kOwnLayout;
// With inplace=True the result is the input.
constexpr Trait kFlagged = kView;
constexpr DTypeSet kOrdered = kReals | kBool;

// The rule of an op whose backward op takes the gradient, and then the same arguments.
template <const auto& kBackward, class... A>
Tensor By(const Backward& out, const Tensor& self, A... parameters) {
  return kBackward(out.grad, self, parameters...);
}

}  // namespace

TM_TORCH_FAMILY(activations);

TM_OP(relu, Relu, "relu(self)", kMethod | kForms, kOrdered);
TM_OP(relu6, Relu6, "aten::relu6(self)", kForms, kOrdered);
TM_OP(hardtanh, HardTanh, "aten::hardtanh(self, min_val=-1, max_val=1)", kForms | kWithOut,
      kOrdered);
TM_OP(threshold, Threshold, "threshold(self, threshold, value)", kForms | kOut, kReals);
TM_OP(leaky_relu, LeakyRelu, "aten::leaky_relu(self, negative_slope=0.01)", kForms | kWithOut,
      kFloats);
TM_OP(elu, Elu, "aten::elu(self, alpha=1, scale=1, input_scale=1)", kForms | kWithOut, kFloats);
TM_OP(celu, Celu, "celu(self, alpha=1.0)", kForms, kFloats);
TM_OP(selu, Selu, "selu(self)", kForms, kFloats);
TM_OP(silu, Silu, "aten::silu(self)", kForms | kWithOut, kInexacts);
TM_OP(mish, Mish, "aten::mish(self)", kForms | kWithOut, kFloats);
TM_OP(hardsigmoid, HardSigmoid, "aten::hardsigmoid(self)", kForms | kWithOut, kFloats);
TM_OP(hardswish, HardSwish, "aten::hardswish(self)", kForms | kWithOut, kFloats);
TM_OP(rrelu, Rrelu, "rrelu(self, lower=0.125, upper=0.3333333333333333, training=False)",
      kForms | kRandom, kFloats);
TM_OP(rrelu_with_noise_functional, RreluWithNoise,
      "aten::rrelu_with_noise_functional(self, noise, lower=0.125, upper=0.3333333333333333, "
      "training=False)",
      kOwnLayout | kRandom, kFloats);

TM_OP(nn_relu, Flagged<relu>, "nn::relu(input, inplace=False)", kFlagged, kOrdered);
TM_OP(nn_relu6, Flagged<relu6>, "nn::relu6(input, inplace=False)", kFlagged, kOrdered);
TM_OP(nn_hardtanh, FunctionalHardTanh,
      "nn::hardtanh(input, min_val=-1.0, max_val=1.0, inplace=False)", kFlagged, kOrdered);
TM_OP(nn_threshold, (Flagged<threshold, const Scalar&, const Scalar&>),
      "nn::threshold(input, threshold, value, inplace=False)", kFlagged, kReals);
TM_OP(nn_leaky_relu, (Flagged<leaky_relu, const Scalar&>),
      "nn::leaky_relu(input, negative_slope=0.01, inplace=False)", kFlagged, kFloats);
TM_OP(nn_elu, (Flagged<elu, const Scalar&>), "nn::elu(input, alpha=1.0, inplace=False)", kFlagged,
      kFloats);
TM_OP(nn_celu, (Flagged<celu, const Scalar&>), "nn::celu(input, alpha=1.0, inplace=False)",
      kFlagged, kFloats);
TM_OP(nn_selu, Flagged<selu>, "nn::selu(input, inplace=False)", kFlagged, kFloats);
TM_OP(nn_silu, Flagged<silu>, "nn::silu(input, inplace=False)", kFlagged, kInexacts);
TM_OP(nn_mish, Flagged<mish>, "nn::mish(input, inplace=False)", kFlagged, kFloats);
TM_OP(nn_hardsigmoid, Flagged<hardsigmoid>, "nn::hardsigmoid(input, inplace=False)", kFlagged,
      kFloats);
TM_OP(nn_hardswish, Flagged<hardswish>, "nn::hardswish(input, inplace=False)", kFlagged, kFloats);
TM_OP(nn_rrelu, (Flagged<rrelu, double, double, bool>),
      "nn::rrelu(input, lower=0.125, upper=0.3333333333333333, training=False, inplace=False)",
      kFlagged | kRandom, kFloats);

TM_OP(gelu, Gelu, "nn::gelu(input, *, approximate='none')", kWithOut, kFloats);
TM_OP(hardshrink, HardShrink, "hardshrink(self, lambd=0.5)", kMethod | kFunctional | kWithOut,
      kFloats);
TM_OP(softshrink, SoftShrink, "nn::softshrink(input, lambd=0.5)", kWithOut, kFloats);
TM_OP(softplus, SoftPlus, "nn::softplus(input, beta=1, threshold=20)", kWithOut, kFloats);
TM_OP(log_sigmoid_forward, LogSigmoidForward, "aten::log_sigmoid_forward(self) -> (output, buffer)",
      kPlain, kFloats);
TM_OP(logsigmoid, LogSigmoidAlone, "nn::logsigmoid(input)", kOut | kExactOut, kFloats);
TM_OP(softsign, SoftSign, "nn::softsign(input)", kOwnLayout, kNumbers);
TM_OP(tanhshrink, TanhShrink, "nn::tanhshrink(input)", kOwnLayout, kAnyNumber);
TM_OP(glu, Glu, "nn::glu(input, dim=-1)", kOwnLayout, kFloats);
TM_OP(prelu, Prelu, "prelu(self, weight)", kMethod | kFunctional | kOwnLayout, kFloats);
TM_OP(prelu_kernel, PreluKernel, "_prelu_kernel(self, weight)", kOwnLayout, kFloats);

TM_ALIAS("aten.log_sigmoid", "torch.nn.functional.logsigmoid");
TM_ALIAS("torch.nn.functional.sigmoid", "Tensor.sigmoid");
TM_ALIAS("torch.nn.functional.tanh", "Tensor.tanh");
TM_ALIAS("torch.nn.functional.relu_", "torch.relu_");
TM_ALIAS("torch.nn.functional.hardtanh_", "aten.hardtanh_");
TM_ALIAS("torch.nn.functional.threshold_", "torch.threshold_");
TM_ALIAS("torch.nn.functional.leaky_relu_", "aten.leaky_relu_");
TM_ALIAS("torch.nn.functional.elu_", "aten.elu_");
TM_ALIAS("torch.nn.functional.celu_", "torch.celu_");
TM_ALIAS("torch.nn.functional.selu_", "torch.selu_");
TM_ALIAS("torch.nn.functional.rrelu_", "torch.rrelu_");

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, softplus);
TM_RULE(AutocastRules, Everywhere(Cast::kLower), prelu);
TM_RULE(NestedRules, nested::Elementwise, this_family);
TM_RULE(NestedRules, nested::AlongDim, glu);
TM_NO_RULE(NestedRules, "its weight goes with a dimension that may be ragged", prelu, prelu_kernel);
TM_RULE(CudaRules, {.widens = kBool}, softsign);

TM_RULE(BatchingRules, batching::Pointwise, this_family);
TM_NO_RULE(BatchingRules, "it works along a dimension", glu, prelu, prelu_kernel);

TM_GRADIENT(relu, [](const Backward& out) { return threshold_backward(out.grad, out.value, 0); });
TM_GRADIENT(relu6, [](const Backward& out, const Tensor& self) {
  return hardtanh_backward(out.grad, self, 0, 6);
});
TM_GRADIENT(hardtanh, By<hardtanh_backward, const Scalar&, const Scalar&>);
TM_GRADIENT(threshold,
            [](const Backward& out, const Tensor& self, const Scalar& limit,
               const Scalar& /*value*/) { return threshold_backward(out.grad, self, limit); });
TM_GRADIENT(leaky_relu, [](const Backward& out, const Tensor& self, const Scalar& slope) {
  return leaky_relu_backward(out.grad, self, slope, false);
});
TM_GRADIENT(elu, [](const Backward& out, const Tensor& self, const Scalar& alpha,
                    const Scalar& scale, const Scalar& input_scale) {
  return elu_backward(out.grad, alpha, scale, input_scale, false, self);
});
TM_GRADIENT(celu, [](const Backward& out, const Tensor& self, const Scalar& alpha) {
  return elu_backward(out.grad, alpha, 1, 1 / alpha, false, self);
});
TM_GRADIENT(selu, [](const Backward& out, const Tensor& self) {
  return elu_backward(out.grad, kSeluAlpha, kSeluScale, 1, false, self);
});
TM_GRADIENT(silu, By<silu_backward>);
TM_GRADIENT(mish, By<mish_backward>);
TM_GRADIENT(hardsigmoid, By<hardsigmoid_backward>);
TM_GRADIENT(hardswish, By<hardswish_backward>);
TM_GRADIENT(gelu, By<gelu_backward, std::string_view>);
TM_GRADIENT(hardshrink, By<hardshrink_backward, const Scalar&>);
TM_GRADIENT(softshrink, By<softshrink_backward, const Scalar&>);
TM_GRADIENT(softplus, By<softplus_backward, const Scalar&, const Scalar&>);
TM_GRADIENT(glu, By<glu_backward, int64_t>);
TM_GRADIENT(log_sigmoid_forward, [](const Backward& out, const Tensor& self) {
  return log_sigmoid_backward(out.grad, self, out.values[1]);
});
TM_GRADIENT(prelu_kernel, [](const Backward& out, const Tensor& self, const Tensor& weight) {
  return out.Each(prelu_kernel_backward(out.grad, self, weight));
});

}  // namespace tensormeta::torch
