// The kernels of torch.optim's fused optimizers, and of torch.amp.GradScaler.
#include <string>
#include <type_traits>

#include "pointwise.h"
#include "regroup.h"
#include "tensormeta/torch_ops/comparisons.h"

namespace tensormeta::torch {
namespace {

void CheckOneFloat(const Tensor& a, std::string_view name) {
  TM_CHECK(a.dtype() == kFloat32 && Require(a.numel() == 1), name,
           " must be a float32 tensor of one element, not ", a);
}

// Each list must have a tensor like each parameter.
void CheckLikeParameters(Tensors parameters, Tensors list, std::string_view name) {
  TM_CHECK(list.size() == parameters.size(), name, " must have a tensor for each of the ",
           parameters.size(), " parameters, and has ", list.size());
  for (size_t i = 0; i < list.size(); ++i) {
    const std::string names = Text("parameter ", i, " and its entry in ", name);
    CheckSameShape(parameters[i], list[i], names);
    CheckSameDType(parameters[i], list[i], names);
    CheckSameDevice(parameters[i], list[i], names);
  }
}

// What the optimizers share: how gradients are read, and a step that may be skipped.
class Step {
 public:
  Step(Tensors parameters, Tensors grads, const Operand& lr, bool maximize,
       const MaybeTensor& grad_scale, const MaybeTensor& found_inf)
      : grads_(grads), lr_(lr), maximize_(maximize) {
    CheckLikeParameters(parameters, grads, "grads");
    for (const Tensor& parameter : parameters)
      CheckDType(parameter.dtype(), kFloats, "a parameter");
    if (lr.is_tensor()) {
      TM_CHECK(lr.tensor().numel() == 1, "lr must have one element, and is ", lr);
      lr_ = clang::convert(Regrouped(lr.tensor(), {}), kFloat64);
    }
    if (grad_scale) {
      CheckOneFloat(*grad_scale, "grad_scale");
      scale_ = Regrouped(*grad_scale, {});
    }
    if (found_inf) {
      CheckOneFloat(*found_inf, "found_inf");
      skipped_ = clang::eq(Regrouped(*found_inf, {}), 1);
    }
  }

  const Operand& lr() const { return lr_; }

  // The direction of ascent. A gradient that was scaled is left unscaled.
  Tensor Gradient(size_t i) const {
    Tensor grad = clang::Widen(grads_[i]);
    if (scale_) {
      grad = grad / *scale_;
      Store(grads_[i], grad);
    }
    return maximize_ ? -grad : grad;
  }

  void Store(const Tensor& target, const Tensor& value) const {
    clang::copy_(target, skipped_ ? clang::where(*skipped_, target, value) : value);
  }

 private:
  Tensors grads_;
  Operand lr_;
  bool maximize_;
  MaybeTensor scale_;
  MaybeTensor skipped_;
  // The kernels have no derivative, and write to leaves.
  Scoped<bool> no_grad_{context.grad_enabled, false};
};

// How many steps have been taken, this one included.
Tensor StepCount(Tensors state_steps, size_t i, size_t count) {
  TM_CHECK(state_steps.size() == count && Require(state_steps[i].numel() == 1),
           "state_steps must have a tensor of one element for each of the ", count, " parameters");
  return clang::convert(Regrouped(state_steps[i], {}), kFloat64);
}

// A factor that was worked out in float64, in the dtype of what it scales.
Operand FactorFor(const Tensor& a, const Operand& factor) {
  return factor.is_tensor() ? Operand(clang::convert(factor.tensor(), a.dtype())) : factor;
}

Tensor WithDecay(const Tensor& grad, const Tensor& parameter, const Scalar& weight_decay) {
  return weight_decay.Is(0) ? grad : grad + parameter * weight_decay;
}

template <bool kDecoupled>
Value Adam(Tensors self, Tensors grads, Tensors exp_avgs, Tensors exp_avg_sqs,
           Tensors max_exp_avg_sqs, Tensors state_steps, const Operand& lr, const Scalar& beta1,
           const Scalar& beta2, const Scalar& weight_decay, const Scalar& eps, bool amsgrad,
           bool maximize, const MaybeTensor& grad_scale, const MaybeTensor& found_inf) {
  const Step step(self, grads, lr, maximize, grad_scale, found_inf);
  CheckLikeParameters(self, exp_avgs, "exp_avgs");
  CheckLikeParameters(self, exp_avg_sqs, "exp_avg_sqs");
  if (amsgrad) CheckLikeParameters(self, max_exp_avg_sqs, "max_exp_avg_sqs");
  for (size_t i = 0; i < self.size(); ++i) {
    const Tensor count = StepCount(state_steps, i, self.size());
    Tensor parameter = clang::Widen(self[i]);
    Tensor grad = step.Gradient(i);
    if (!kDecoupled) {
      grad = WithDecay(grad, parameter, weight_decay);
    } else if (!weight_decay.Is(0)) {
      const Operand kept = lr.is_tensor() ? Operand(1 - step.lr() * weight_decay)
                                          : Operand(1 - lr.number() * weight_decay);
      parameter = parameter * FactorFor(parameter, kept);
    }
    const Tensor old_mean = clang::Widen(exp_avgs[i]);
    const Tensor mean = old_mean + (grad - old_mean) * (1 - beta1);
    const Tensor kept_squares = clang::Widen(exp_avg_sqs[i]) * beta2;
    Tensor squares = kept_squares + grad * (1 - beta2) * grad;
    step.Store(exp_avgs[i], mean);
    step.Store(exp_avg_sqs[i], squares);
    if (amsgrad) {
      squares = clang::maximum(max_exp_avg_sqs[i], squares);
      step.Store(max_exp_avg_sqs[i], squares);
    }
    const Operand rate = FactorFor(mean, step.lr() / (1 - clang::pow(beta1, count)));
    const Operand correction = FactorFor(mean, clang::sqrt(1 - clang::pow(beta2, count)));
    const Tensor spread = clang::sqrt(squares) / correction + eps;
    step.Store(self[i], parameter - mean * rate / spread);
  }
  return {};
}

Value Sgd(Tensors self, Tensors grads, Tensors momentum_buffer_list, const Scalar& weight_decay,
          const Scalar& momentum, const Operand& lr, const Scalar& dampening, bool nesterov,
          bool maximize, bool is_first_step, const MaybeTensor& grad_scale,
          const MaybeTensor& found_inf) {
  const Step step(self, grads, lr, maximize, grad_scale, found_inf);
  const bool has_momentum = !momentum_buffer_list.empty();
  TM_CHECK(self.empty() || Require((momentum != 0) | !has_momentum),
           "momentum_buffer_list must be empty if momentum is 0");
  if (has_momentum || !Require(momentum == 0)) {
    CheckLikeParameters(self, momentum_buffer_list, "momentum_buffer_list");
  }
  for (size_t i = 0; i < self.size(); ++i) {
    const Tensor parameter = clang::Widen(self[i]);
    Tensor direction = WithDecay(step.Gradient(i), parameter, weight_decay);
    if (has_momentum) {
      Tensor velocity = direction;
      if (!is_first_step) {
        const Tensor kept = clang::Widen(momentum_buffer_list[i]) * momentum;
        velocity = kept + direction * (1 - dampening);
      }
      step.Store(momentum_buffer_list[i], velocity);
      direction = nesterov ? direction + velocity * momentum : velocity;
    }
    step.Store(self[i], parameter - direction * FactorFor(direction, step.lr()));
  }
  return {};
}

Value Adagrad(Tensors self, Tensors grads, Tensors state_sums, Tensors state_steps,
              const Operand& lr, const Scalar& lr_decay, const Scalar& weight_decay,
              const Scalar& eps, bool maximize, const MaybeTensor& grad_scale,
              const MaybeTensor& found_inf) {
  const Step step(self, grads, lr, maximize, grad_scale, found_inf);
  CheckLikeParameters(self, state_sums, "state_sums");
  for (size_t i = 0; i < self.size(); ++i) {
    const Tensor count = StepCount(state_steps, i, self.size());
    const Tensor parameter = clang::Widen(self[i]);
    const Tensor grad = WithDecay(step.Gradient(i), parameter, weight_decay);
    const Tensor squares = state_sums[i] + grad * grad;
    step.Store(state_sums[i], squares);
    const Operand rate = FactorFor(grad, step.lr() / ((count - 1) * lr_decay + 1));
    const Tensor spread = clang::sqrt(squares) + eps;
    step.Store(self[i], parameter - grad * rate / spread);
  }
  return {};
}

Value Unscale(Tensors self, const Tensor& found_inf, const Tensor& inv_scale) {
  if (self.empty()) return {};
  CheckOneFloat(found_inf, "found_inf");
  CheckOneFloat(inv_scale, "inv_scale");
  const Scoped no_grad(context.grad_enabled, false);
  const Tensor factor = Regrouped(inv_scale, {});
  Tensor found = found_inf;
  for (const Tensor& grad : self) {
    CheckDType(grad.dtype(), kFloats, "a gradient");
    CheckSameDevice(grad, found_inf, "the gradients and found_inf");
    found = clang::where(clang::all(isfinite(grad), AllDims(grad)), found, 1);
    clang::copy_(grad, clang::Widen(grad) * factor);
  }
  clang::copy_(found_inf, found);
  return {};
}

// The scale shrinks at an overflow, and grows after `growth_interval` steps without one.
Tensor UpdateScale(const Tensor& self, const Tensor& growth_tracker, const Tensor& found_inf,
                   const Scalar& growth_factor, const Scalar& backoff_factor,
                   SymInt growth_interval) {
  CheckOneFloat(self, "the scale");
  CheckOneFloat(found_inf, "found_inf");
  TM_CHECK(growth_tracker.dtype() == kInt32 && Require(growth_tracker.numel() == 1),
           "growth_tracker must be an int32 tensor of one element, not ", growth_tracker);
  CheckWritable(self);
  const Scoped no_grad(context.grad_enabled, false);
  const Tensor overflowed = clang::ne(Regrouped(found_inf, {}), 0);
  const Tensor streak = Regrouped(growth_tracker, {}) + 1;
  const Tensor is_due = clang::eq(streak, growth_interval);
  const Tensor grown = self * growth_factor;
  const Tensor steady = clang::where(is_due & isfinite(grown), grown, self);
  const Tensor scale = clang::where(overflowed, self * backoff_factor, steady);
  clang::copy_(growth_tracker, clang::where(overflowed | is_due, 0, streak));
  return clang::copy_(self, scale);
}

// The form of an op that returns new values for its first `kWritten` arguments, and writes nothing.
template <const auto& kOp, size_t kWritten, class... A>
Value Functional(A... args) {
  Arguments copied = {Value(args)...};
  for (size_t i = 0; i < kWritten; ++i) {
    copied[i] = MapTensors(copied[i], [](const Tensor& a) { return clang::clone(a); });
  }
  Value written = Value::List(Values(copied).first(kWritten));
  kOp.Call(absl::MakeSpan(copied));
  return written;
}

template <const auto& kOp, size_t kWritten, class R, class... A>
constexpr auto FunctionalOf(R (* /*body*/)(A...)) {
  return &Functional<kOp, kWritten, A...>;
}

template <auto kBody>
using OpOf = Op<std::remove_pointer_t<decltype(kBody)>>;

}  // namespace

TM_TORCH_FAMILY(optimizers);

// Defines `name_`, and the form of it that functionalized graphs hold.
#define TM_UPDATE(name, Body, written, parameters)                                              \
  static const OpOf<&Body> name##_in_place(this_family, &Body, #name "_" parameters, kMutates); \
  static const OpOf<FunctionalOf<name##_in_place, written>(&Body)> name##_functional(           \
      this_family, FunctionalOf<name##_in_place, written>(&Body), "aten::" #name parameters,    \
      kOwnLayout)

#define TM_SCALING "grad_scale=None, found_inf=None)"
#define TM_ADAM                                                                              \
  "(self, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs, state_steps, *, lr, beta1, beta2, " \
  "weight_decay, eps, amsgrad, maximize, " TM_SCALING

TM_UPDATE(_fused_adam, Adam<false>, 5, TM_ADAM);
TM_UPDATE(_fused_adamw, Adam<true>, 5, TM_ADAM);
TM_UPDATE(_fused_sgd, Sgd, 3,
          "(self, grads, momentum_buffer_list, *, weight_decay, momentum, lr, dampening, nesterov, "
          "maximize, is_first_step, " TM_SCALING);
TM_UPDATE(_fused_adagrad, Adagrad, 4,
          "(self, grads, state_sums, state_steps, *, lr, lr_decay, weight_decay, eps, "
          "maximize, " TM_SCALING);
TM_UPDATE(_amp_foreach_non_finite_check_and_unscale, Unscale, 2, "(self, found_inf, inv_scale)");
TM_UPDATE(_amp_update_scale, UpdateScale, 2,
          "(self, growth_tracker, found_inf, scale_growth_factor, scale_backoff_factor, "
          "growth_interval)");

}  // namespace tensormeta::torch
