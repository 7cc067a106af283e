// The backward ops of activation functions. Which side of a kink gets the gradient is eager's
// choice.
#include <cmath>
#include <numbers>

#include "backward_ops.h"
#include "pointwise.h"

namespace tensormeta::torch {
namespace {

// formula(grad, x), laid out as by a kernel that takes them in that order.
template <class Formula>
Tensor Chained(const Tensor& grad, const Tensor& x, Formula formula, DTypeSet dtypes = kFloats) {
  // As in eager, a slope that is constant in pieces still depends on the operand that chose it.
  const auto dependent = [&](const Tensor& a, const Tensor& b) {
    return Replacing(a, Replacing(b, formula(a, b)));
  };
  return Fuse(Checked(ResultType(grad, x), dtypes), dependent, grad, x);
}

// The same for a kernel that takes `x` first.
template <class Formula>
Tensor ChainedAfter(const Tensor& grad, const Tensor& x, Formula formula,
                    DTypeSet dtypes = kFloats) {
  return Chained(x, grad, [&](const Tensor& a, const Tensor& b) { return formula(b, a); }, dtypes);
}

Tensor ThresholdBackward(const Tensor& grad_output, const Tensor& self, const Scalar& threshold) {
  const auto formula = [&](const Tensor& g, const Tensor& x) {
    return clang::where(clang::le(x, CastNumber(threshold, x.dtype())), 0, g);
  };
  return ChainedAfter(grad_output, self, formula, kReals);
}

Tensor HardTanhBackward(const Tensor& grad_output, const Tensor& self, const Scalar& min_val,
                        const Scalar& max_val) {
  return Chained(grad_output, self, [&](const Tensor& g, const Tensor& x) {
    const Tensor inside = clang::where(clang::le(x, min_val), 0, g);
    return clang::where(clang::ge(x, max_val), 0, inside);
  });
}

Tensor LeakyReluBackward(const Tensor& grad_output, const Tensor& self,
                         const Scalar& negative_slope, bool self_is_result) {
  TM_CHECK(!self_is_result || Require(negative_slope >= 0),
           "with a negative slope the result does not tell the input's sign: pass the input");
  return ChainedAfter(grad_output, self, [&](const Tensor& g, const Tensor& x) {
    const Tensor leaked = g * negative_slope;
    return clang::where(clang::gt(x, 0), g, leaked);
  });
}

Tensor RreluBackward(const Tensor& grad_output, const Tensor& self, const Tensor& noise,
                     const Scalar& lower, const Scalar& upper, bool training, bool self_is_result) {
  if (training) return noise * grad_output;
  return LeakyReluBackward(grad_output, self, (lower + upper) / 2, self_is_result);
}

TensorPair PreluBackward(const Tensor& grad_output, const Tensor& self, const Tensor& weight) {
  CheckSameDType(self, weight, "input and weight");
  CheckSameDType(self, grad_output, "input and the gradient");
  const auto of_input = [](const Tensor& x, const Tensor& slope, const Tensor& g) {
    const Tensor leaked = g * slope;
    return clang::where(clang::gt(x, 0), g, leaked);
  };
  const auto of_weight = [](const Tensor& x, const Tensor& /*slope*/, const Tensor& g) {
    const Tensor leaked = g * x;
    return clang::where(clang::gt(x, 0), 0, leaked);
  };
  const Tensor first = Fuse(self.dtype(), of_input, self, weight, grad_output);
  const Tensor second = clang::expand(of_weight(self, weight, grad_output), first.shape());
  return {first, WithStrides(second, first.strides())};
}

Tensor EluBackward(const Tensor& grad_output, const Scalar& alpha, const Scalar& scale,
                   const Scalar& input_scale, bool is_result, const Tensor& self_or_result) {
  TM_CHECK(!is_result || Require(alpha >= 0),
           "with a negative alpha the result does not tell the input's sign: pass the input");
  return Chained(grad_output, self_or_result, [&](const Tensor& g, const Tensor& x) {
    const Tensor is_curved = clang::le(x, 0);
    const Scalar depth = alpha * scale;
    const Tensor height =
        is_result ? x + depth
                  : clang::exp(clang::where(clang::lt(x, 0), x, 0) * input_scale) * depth;
    return g * clang::where(is_curved, height * input_scale, scale);
  });
}

Tensor GeluSlope(const Tensor& x) {
  const Tensor density = clang::exp(x * x * -0.5) * (std::numbers::inv_sqrtpi * std::sqrt(0.5));
  const Tensor distribution = (clang::erf(x * std::sqrt(0.5)) + 1) * 0.5;
  return distribution + x * density;
}

Tensor TanhGeluSlope(const Tensor& x) {
  constexpr double kCubic = 0.044715;
  const double gain = std::sqrt(2 * std::numbers::inv_pi);
  const Tensor square = x * x;
  const Tensor odd = clang::tanh(x * (square * kCubic + 1) * gain);
  const Tensor inner_slope = (square * (3 * kCubic) + 1) * gain;
  const Tensor change = x * (1 - odd * odd) * inner_slope;
  return (odd + 1 + change) * 0.5;
}

Tensor GeluBackward(const Tensor& grad_output, const Tensor& self, std::string_view approximate) {
  TM_CHECK(approximate == "none" || approximate == "tanh",
           "approximate must be 'none' or 'tanh', not ", Quoted(approximate));
  return Chained(grad_output, self, [&](const Tensor& g, const Tensor& x) {
    return g * (approximate == "none" ? GeluSlope(x) : TanhGeluSlope(x));
  });
}

Tensor ComposedGeluBackward(const Tensor& grad, const Tensor& self) {
  Tensor product = GeluSlope(self) * grad;
  // Eager multiplies in place, into a multiple of `self`.
  if (!Identical(product.shape(), self.shape())) return product;
  return WithStrides(product, ElementwiseStrides(self.shape(), {&self, nullptr}));
}

Tensor SiluBackward(const Tensor& grad_output, const Tensor& self) {
  const auto formula = [](const Tensor& g, const Tensor& x) {
    const Tensor gate = clang::sigmoid(x);
    return g * gate * (x * (1 - gate) + 1);
  };
  return Chained(grad_output, self, formula, kInexacts);
}

Tensor MishBackward(const Tensor& grad_output, const Tensor& self) {
  return Chained(grad_output, self, [](const Tensor& g, const Tensor& x) {
    const Tensor gate = clang::tanh(clang::log1p(clang::exp(x)));
    const Tensor inner = x * clang::sigmoid(x);
    return g * (gate + inner * (1 - gate * gate));
  });
}

Tensor HardSigmoidBackward(const Tensor& grad_output, const Tensor& self) {
  return Chained(grad_output, self, [](const Tensor& g, const Tensor& x) {
    const Tensor on_ramp = clang::lt(clang::abs(x), 3);
    // Eager's slope is a float in every dtype.
    return clang::where(on_ramp, g * double{1.0F / 6}, 0);
  });
}

Tensor HardSwishBackward(const Tensor& grad_output, const Tensor& self) {
  return Chained(grad_output, self, [](const Tensor& g, const Tensor& x) {
    const Tensor curved = x / 3 + 0.5;
    const Tensor rising = clang::where(clang::lt(x, 3), curved, 1);
    return g * clang::where(clang::le(x, -3), 0, rising);
  });
}

Tensor ShrinkBackward(const Tensor& grad_output, const Tensor& self, const Scalar& lambd) {
  return Chained(grad_output, self, [&](const Tensor& g, const Tensor& x) {
    return clang::where(clang::le(clang::abs(x), lambd), 0, g);
  });
}

Tensor SoftPlusBackward(const Tensor& grad_output, const Tensor& self, const Scalar& beta,
                        const Scalar& threshold) {
  return Chained(grad_output, self, [&](const Tensor& g, const Tensor& x) {
    const Tensor scaled = x * beta;
    const Tensor curved = g * clang::sigmoid(scaled);
    return clang::where(clang::gt(scaled, threshold), g, curved);
  });
}

// The buffer only spares eager an exponential, and has no derivative.
Tensor LogSigmoidBackward(const Tensor& grad_output, const Tensor& self, const Tensor& /*buffer*/) {
  CheckGradient(grad_output, self, self.shape());
  const Tensor slope = clang::sigmoid(-clang::Widen(self));
  return WithStrides(clang::convert(grad_output * slope, self.dtype()),
                     PreservedStrides(grad_output));
}

Tensor GluBackward(const Tensor& grad_output, const Tensor& self, int64_t dim) {
  TM_CHECK(self.rank() > 0 && Require(Mod(self.size(dim), 2) == 0),
           "the input must have an even size along dimension ", dim);
  dim = CanonicalDim(dim, self.rank());
  const SymInt half = FloorDiv(self.size(dim), 2);
  CheckGradient(grad_output, self, WithSize(self.shape(), dim, half));
  const Tensor wide = clang::Widen(self);
  const Tensor gate = clang::sigmoid(clang::narrow(wide, dim, half, half));
  const Tensor of_values = grad_output * gate;
  const Tensor slope = (1 - gate) * gate;
  const Tensor of_gates = slope * clang::narrow(wide, dim, 0, half) * grad_output;
  return clang::convert(clang::cat({of_values, of_gates}, dim), self.dtype());
}

Tensor SigmoidBackward(const Tensor& grad_output, const Tensor& output) {
  const auto formula = [](const Tensor& g, const Tensor& y) { return g * Conj((1 - y) * y); };
  return Chained(grad_output, output, formula, kInexacts);
}

Tensor TanhBackward(const Tensor& grad_output, const Tensor& output) {
  const auto formula = [](const Tensor& g, const Tensor& y) { return g * Conj(1 - y * y); };
  return Chained(grad_output, output, formula, kInexacts);
}

Tensor LogitBackward(const Tensor& grad_output, const Tensor& self, std::optional<double> eps) {
  const bool clamps = eps && *eps >= 0;
  const double low = clamps ? *eps : 0;
  return Chained(grad_output, self, [&](const Tensor& g, const Tensor& x) {
    const Tensor is_low = clang::lt(x, low);
    const Tensor is_outside = is_low | clang::gt(x, 1 - low);
    const Tensor inside = clang::where(is_outside, 0.5, x);
    return clang::where(is_outside, clamps ? 0 : kNan, g / (inside * (1 - inside)));
  });
}

}  // namespace

TM_TORCH_FAMILY(activation_backward);

// `rest` follows the gradient and the input in the schema.
#define TM_BACKWARD(op, Body, rest) \
  TM_OP(op, Body, "aten::" #op "(grad_output, self" rest ")", kOwnLayout)

TM_BACKWARD(threshold_backward, ThresholdBackward, ", threshold");
TM_BACKWARD(hardtanh_backward, HardTanhBackward, ", min_val, max_val");
TM_BACKWARD(leaky_relu_backward, LeakyReluBackward, ", negative_slope, self_is_result");
TM_BACKWARD(rrelu_with_noise_backward, RreluBackward,
            ", noise, lower, upper, training, self_is_result");
TM_BACKWARD(gelu_backward, GeluBackward, ", *, approximate='none'");
TM_BACKWARD(silu_backward, SiluBackward, "");
TM_BACKWARD(mish_backward, MishBackward, "");
TM_BACKWARD(hardsigmoid_backward, HardSigmoidBackward, "");
TM_BACKWARD(hardswish_backward, HardSwishBackward, "");
TM_BACKWARD(softshrink_backward, ShrinkBackward, ", lambd");
TM_BACKWARD(softplus_backward, SoftPlusBackward, ", beta, threshold");
TM_BACKWARD(logit_backward, LogitBackward, ", eps=None");
TM_OP(hardshrink_backward, ShrinkBackward, "aten::hardshrink_backward(grad_out, self, lambd)",
      kOwnLayout);
TM_OP(infinitely_differentiable_gelu_backward, ComposedGeluBackward,
      "aten::infinitely_differentiable_gelu_backward(grad, self)", kOwnLayout, kInexacts);
TM_OP(elu_backward, EluBackward,
      "aten::elu_backward(grad_output, alpha, scale, input_scale, is_result, self_or_result)",
      kOwnLayout);
TM_OP(prelu_kernel_backward, PreluBackward,
      "aten::_prelu_kernel_backward(grad_output, self, weight)", kOwnLayout, kFloats);
TM_OP(log_sigmoid_backward, LogSigmoidBackward,
      "aten::log_sigmoid_backward(grad_output, self, buffer)", kOwnLayout, kFloats);
TM_OP(glu_backward, GluBackward, "aten::glu_backward(grad_output, self, dim)", kPlain, kFloats);
TM_OP(sigmoid_backward, SigmoidBackward, "aten::sigmoid_backward(grad_output, output)", kOwnLayout);
TM_OP(tanh_backward, TanhBackward, "aten::tanh_backward(grad_output, output)", kOwnLayout);

}  // namespace tensormeta::torch
