#include "tensormeta/torch_ops/losses.h"

#include <cmath>
#include <numbers>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "forms.h"
#include "reduction_mode.h"
#include "regroup.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/torch_ops/activations.h"
#include "tensormeta/torch_ops/unary.h"

namespace tensormeta::torch {
namespace {

constexpr double kTwoPi = 2 * std::numbers::pi;

// Eager builds some losses in place, so `updated` has to fit where `original` was.
Tensor InPlaceOf(const Tensor& original, const Tensor& updated) {
  TM_CHECK(Equal(updated.shape(), original.shape()), "the operands broadcast to ", updated.shape(),
           ", and the loss must keep shape ", original.shape());
  TM_CHECK(CanCast(updated.dtype(), original.dtype()), "the loss is ", updated.dtype(),
           ", which cannot be stored in ", original.dtype(),
           ": convert the operands with .float()");
  return clang::convert(updated, original.dtype());
}

Tensor Weighted(const Tensor& losses, const MaybeTensor& weight) {
  return weight ? InPlaceOf(losses, losses * *weight) : losses;
}

Tensor Difference(const Tensor& a, const Tensor& b) {
  TM_CHECK(a.dtype() != kBool && b.dtype() != kBool, "bool tensors cannot be subtracted");
  return a - b;
}

// loss(self - target), computed widely, in the floating dtype to which they promote.
template <class Function>
Tensor OfDifference(const Tensor& self, const Tensor& target, Function loss) {
  const DType dtype = ResultType(self, target);
  CheckDType(dtype, kFloats, "the common dtype of input and target");
  const Tensor left = clang::Widen(clang::convert(self, dtype));
  return clang::convert(loss(left - clang::Widen(clang::convert(target, dtype))), dtype);
}

Tensor LogSigmoid(const Tensor& a) {
  CheckDType(a.dtype(), kFloats);
  return logsigmoid(a);
}

Tensor L1Loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  return Reduced(clang::abs(Difference(self, target)), reduction);
}

Tensor MseLoss(const Tensor& self, const Tensor& target, int64_t reduction) {
  return Reduced(OfDifference(self, target, [](const Tensor& error) { return error * error; }),
                 reduction);
}

Tensor SmoothL1Loss(const Tensor& self, const Tensor& target, int64_t reduction, double beta) {
  TM_CHECK(beta >= 0, "beta must not be negative, and is ", beta);
  const auto loss = [&](const Tensor& error) {
    const Tensor size = clang::abs(error);
    return clang::where(clang::lt(size, beta), 0.5 * size * size / beta, size - 0.5 * beta);
  };
  return Reduced(OfDifference(self, target, loss), reduction);
}

Tensor HuberLoss(const Tensor& self, const Tensor& target, int64_t reduction, double delta) {
  TM_CHECK(delta > 0, "delta must be positive, not ", delta);
  TM_CHECK(CanCast(ResultType(self, target), self.dtype()), "the loss has the dtype of input, ",
           self.dtype(), ", which cannot hold ", target.dtype());
  const auto loss = [&](const Tensor& error) {
    const Tensor size = clang::abs(error);
    return clang::where(clang::lt(size, delta), 0.5 * size * size, delta * (size - 0.5 * delta));
  };
  return Reduced(clang::convert(OfDifference(self, target, loss), self.dtype()), reduction);
}

Tensor SoftMarginLoss(const Tensor& self, const Tensor& target, int64_t reduction) {
  CheckDType(self.dtype(), kCommonDTypes);
  TM_CHECK(IsInexact(self.dtype()), "input must be floating, not ", self.dtype());
  const Tensor negated = -self;
  return Reduced(clang::log1p(clang::exp(InPlaceOf(negated, negated * target))), reduction);
}

Tensor BinaryCrossEntropy(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
                          int64_t reduction) {
  CheckSameDType(self, target, "input and target");
  CheckDType(self.dtype(), kFloats);
  TM_CHECK(self.numel() == target.numel(), "input and target must have the same size");
  const Tensor x = clang::Widen(self);
  const Tensor y = clang::Widen(Regrouped(target, self.shape()));
  TM_CHECK(clang::RequireAll(clang::ge(x, 0) & clang::le(x, 1) & clang::ge(y, 0) & clang::le(y, 1)),
           "input and target must be between 0 and 1: for logits, use "
           "binary_cross_entropy_with_logits");
  constexpr double kLeastLog = -100;
  const Tensor losses = clang::maximum(clang::log1p(-x), kLeastLog) * (y - 1) -
                        clang::maximum(clang::log(x), kLeastLog) * y;
  return Reduced(Weighted(clang::convert(losses, self.dtype()), weight), reduction);
}

Tensor BinaryCrossEntropyWithLogits(const Tensor& self, const Tensor& target,
                                    const MaybeTensor& weight, const MaybeTensor& pos_weight,
                                    int64_t reduction) {
  Tensor log_p = LogSigmoid(self);
  TM_CHECK(IsInexact(target.dtype()), "target must be floating, not ", target.dtype(),
           ": convert it with .float()");
  if (pos_weight) {
    TM_CHECK(pos_weight->dtype() != kBool, "pos_weight must not be bool");
    log_p = Weighted(log_p, (*pos_weight - 1) * target + 1);
  }
  const Tensor rest = 1 - target;
  const Tensor losses = Weighted(InPlaceOf(rest, rest * self - log_p), weight);
  if (reduction != kNoReduction) return Reduced(losses, reduction);
  return WithStrides(losses, PreservedStrides(target));
}

Tensor KlDiv(const Tensor& self, const Tensor& target, int64_t reduction, bool log_target) {
  TM_CHECK(IsFloating(self.dtype()) && IsFloating(target.dtype()),
           "input and target must be floating, not ", self.dtype(), " and ", target.dtype());
  if (log_target) return Reduced(clang::exp(target) * (target - self), reduction);
  const Tensor entropy = clang::where(clang::eq(target, 0), 0, target * clang::log(target));
  return Reduced(entropy - target * self, reduction);
}

Tensor PoissonNllLoss(const Tensor& input, const Tensor& target, bool log_input, bool full,
                      double eps, int64_t reduction) {
  const Tensor losses = log_input ? Difference(clang::exp(input), target * input)
                                  : Difference(input, target * clang::log(input + eps));
  if (!full) return Reduced(losses, reduction);
  const Tensor stirling =
      Difference(target * clang::log(target), target) + 0.5 * clang::log(kTwoPi * target);
  return Reduced(InPlaceOf(losses, losses + clang::where(clang::le(target, 1), 0, stirling)),
                 reduction);
}

// The rest have the signatures of torch.nn.functional.

TensorPair Broadcast(const Tensor& input, const Tensor& target) {
  const Shape shape = BroadcastShapes(input.shape(), target.shape());
  return {clang::expand(input, shape), clang::expand(target, shape)};
}

void CheckShapeOfInput(const Tensor& input, const Tensor& other, std::string_view name) {
  TM_CHECK_VALUE(Equal(other.shape(), input.shape()), name, " must have the shape of input, ",
                 input.shape(), ", not ", other.shape());
}

template <bool kSquared>
Tensor FunctionalErrorLoss(const Tensor& input, const Tensor& target,
                           std::optional<bool> size_average, std::optional<bool> reduce,
                           std::string_view reduction, const MaybeTensor& weight) {
  const auto [x, y] = Broadcast(input, target);
  const int64_t mode = ReductionMode(reduction, size_average, reduce);
  if (!weight) return (kSquared ? mse_loss : l1_loss)(x, y, mode);
  CheckShapeOfInput(input, *weight, "weight");
  const Tensor error = Difference(x, y);
  const Tensor losses = (kSquared ? error * error : clang::abs(error)) * *weight;
  return mode == kMeanReduction ? sum(losses) / sum(*weight) : Reduced(losses, mode);
}

Tensor FunctionalSmoothL1Loss(const Tensor& input, const Tensor& target,
                              std::optional<bool> size_average, std::optional<bool> reduce,
                              std::string_view reduction, double beta) {
  const auto [x, y] = Broadcast(input, target);
  const int64_t mode = ReductionMode(reduction, size_average, reduce);
  return beta == 0 ? l1_loss(x, y, mode) : smooth_l1_loss(x, y, mode, beta);
}

Tensor FunctionalHuberLoss(const Tensor& input, const Tensor& target, std::string_view reduction,
                           double delta, const MaybeTensor& weight) {
  const auto [x, y] = Broadcast(input, target);
  const int64_t mode = ReductionMode(reduction);
  if (!weight) return huber_loss(x, y, mode, delta);
  CheckShapeOfInput(input, *weight, "weight");
  return Reduced(huber_loss(x, y, kNoReduction, delta) * *weight, mode);
}

Tensor FunctionalSoftMarginLoss(const Tensor& input, const Tensor& target,
                                std::optional<bool> size_average, std::optional<bool> reduce,
                                std::string_view reduction) {
  return soft_margin_loss(input, target, ReductionMode(reduction, size_average, reduce));
}

Tensor MultilabelSoftMarginLoss(const Tensor& input, const Tensor& target,
                                const MaybeTensor& weight, std::optional<bool> size_average,
                                std::optional<bool> reduce, std::string_view reduction) {
  const Tensor present = target * LogSigmoid(input);
  TM_CHECK(target.dtype() != kBool, "target must not be bool: convert it with .float()");
  Tensor losses = -(present + (1 - target) * LogSigmoid(-input));
  if (weight) losses = losses * *weight;
  const int64_t dim = input.rank() - 1;
  const SymInt classes = input.size(dim);
  return Reduced(sum(losses, Ints{dim}) / classes, ReductionMode(reduction, size_average, reduce));
}

Tensor FunctionalBinaryCrossEntropy(const Tensor& input, const Tensor& target,
                                    const MaybeTensor& weight, std::optional<bool> size_average,
                                    std::optional<bool> reduce, std::string_view reduction) {
  const int64_t mode = ReductionMode(reduction, size_average, reduce);
  CheckShapeOfInput(input, target, "target");
  return binary_cross_entropy(input, target, weight, mode);
}

Tensor FunctionalWithLogits(const Tensor& input, const Tensor& target, const MaybeTensor& weight,
                            std::optional<bool> size_average, std::optional<bool> reduce,
                            std::string_view reduction, const MaybeTensor& pos_weight) {
  const int64_t mode = ReductionMode(reduction, size_average, reduce);
  CheckShapeOfInput(input, target, "target");
  return binary_cross_entropy_with_logits(input, target, weight, pos_weight, mode);
}

Tensor FunctionalKlDiv(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                       std::optional<bool> reduce, std::string_view reduction, bool log_target) {
  const bool by_batch = reduction == "batchmean";
  const Tensor result = kl_div(
      input, target, ReductionMode(by_batch ? "sum" : reduction, size_average, reduce), log_target);
  return by_batch && input.rank() > 0 ? result / input.size(0) : result;
}

Tensor FunctionalPoissonNllLoss(const Tensor& input, const Tensor& target, bool log_input,
                                bool full, std::optional<bool> size_average, double eps,
                                std::optional<bool> reduce, std::string_view reduction) {
  return poisson_nll_loss(input, target, log_input, full, eps,
                          ReductionMode(reduction, size_average, reduce));
}

// `var` has the input's shape, or lacks its last dimension, or has size 1 along one.
Tensor VarianceFor(const Tensor& input, const Operand& var) {
  if (!var.is_tensor()) {
    TM_CHECK_TYPE(var.number().is_float(), "var must be a tensor or a float");
    TM_CHECK_VALUE(var.number() >= Scalar(0), "var must not be negative");
    return WithStrides(clang::Full(input.shape(), 1, input), PreservedStrides(input)) * var;
  }
  const Tensor& given = var.tensor();
  TM_CHECK_VALUE(clang::RequireAll(~clang::lt(given, 0)), "var must have no negative element");
  const bool shorter = given.rank() == input.rank() - 1;
  Tensor shaped = shorter ? clang::unsqueeze(given, {-1}) : given;
  bool fits = shaped.rank() == input.rank();
  bool shared = false;
  for (int64_t dim = input.rank() - 1; fits && dim >= 0; --dim) {
    if (!shared && shaped.size(dim).Is(1) && (shorter || !input.size(dim).Is(1))) {
      shared = true;
    } else {
      fits = Require(shaped.size(dim) == input.size(dim));
    }
  }
  TM_CHECK_VALUE(fits, "var ", given.shape(), " must have the shape of input, ", input.shape(),
                 ", but for one size of 1 or a missing last dimension");
  return shaped;
}

Tensor GaussianNllLoss(const Tensor& input, const Tensor& target, const Operand& var, bool full,
                       double eps, std::string_view reduction) {
  const Tensor given = VarianceFor(input, var);
  const int64_t mode = ReductionMode(reduction);
  const Tensor variance = InPlaceOf(given, RaisedInValue(given, eps));
  const Tensor error = Difference(input, target);
  const Tensor losses = 0.5 * (clang::log(variance) + error * error / variance);
  return Reduced(full ? losses + 0.5 * std::log(kTwoPi) : losses, mode);
}

// Whether the backward ops take these operands. Otherwise they broadcast or promote.
template <class... Rest>
bool AreAlike(const Tensor& self, const Tensor& target, Rest... /*rest*/) {
  return self.dtype() == target.dtype() && Identical(self.shape(), target.shape());
}

// For a loss that treats its two operands alike.
template <const auto& kBackward, class... Rest>
Gradients SymmetricGradient(const Backward& out, const Tensor& self, const Tensor& target,
                            Rest... rest) {
  return out.Each([&] { return kBackward(out.grad, self, target, rest...); },
                  [&] { return kBackward(out.grad, target, self, rest...); });
}

Gradients BinaryCrossEntropyGradient(const Backward& out, const Tensor& self, const Tensor& target,
                                     const MaybeTensor& weight, int64_t reduction) {
  const auto of_input = [&] {
    const Tensor alike = Regrouped(target, self.shape());
    return binary_cross_entropy_backward(out.grad, self, alike, weight, reduction);
  };
  const auto of_target = [&] {
    Tensor grad = -logit(self) * out.grad;
    if (weight) grad = grad * *weight;
    return Regrouped(reduction == kMeanReduction ? grad / self.numel() : grad, target.shape());
  };
  return out.Each(of_input, of_target);
}

}  // namespace

TM_TORCH_FAMILY(losses);

TM_OP(l1_loss, L1Loss, "aten::l1_loss(self, target, reduction=1)", kOwnLayout);
TM_OP(mse_loss, MseLoss, "aten::mse_loss(self, target, reduction=1)", kOwnLayout);
TM_OP(smooth_l1_loss, SmoothL1Loss, "aten::smooth_l1_loss(self, target, reduction=1, beta=1.0)",
      kOwnLayout);
TM_OP(huber_loss, HuberLoss, "aten::huber_loss(self, target, reduction=1, delta=1.0)", kLikeInput);
TM_OP(soft_margin_loss, SoftMarginLoss, "aten::soft_margin_loss(self, target, reduction=1)",
      kOwnLayout);
TM_OP(binary_cross_entropy, BinaryCrossEntropy,
      "aten::binary_cross_entropy(self, target, weight=None, reduction=1)", kLikeInput);

// Called from Python as torch.name, these do not reduce by default, and as torch.ops.aten.name they
// do.
TM_OP(aten_binary_cross_entropy_with_logits, Calls<binary_cross_entropy_with_logits>,
      "aten::binary_cross_entropy_with_logits(self, target, weight=None, pos_weight=None, "
      "reduction=1)",
      kOwnLayout);
TM_OP(binary_cross_entropy_with_logits, BinaryCrossEntropyWithLogits,
      "binary_cross_entropy_with_logits(self, target, weight=None, pos_weight=None, reduction=0)",
      kOwnLayout);
TM_OP(aten_kl_div, Calls<kl_div>, "aten::kl_div(self, target, reduction=1, *, log_target=False)",
      kOwnLayout);
TM_OP(kl_div, KlDiv, "kl_div(self, target, reduction=0, *, log_target=False)", kOwnLayout);

TM_OP(poisson_nll_loss, PoissonNllLoss,
      "poisson_nll_loss(input, target, log_input, full, eps, reduction)", kOwnLayout);

TM_OP(nn::l1_loss, FunctionalErrorLoss<false>,
      "nn::l1_loss(input, target, " TM_REDUCTION_FLAGS ", weight=None)", kOwnLayout);
TM_OP(nn::mse_loss, FunctionalErrorLoss<true>,
      "nn::mse_loss(input, target, " TM_REDUCTION_FLAGS ", weight=None)", kOwnLayout);
TM_OP(nn::smooth_l1_loss, FunctionalSmoothL1Loss,
      "nn::smooth_l1_loss(input, target, " TM_REDUCTION_FLAGS ", beta=1.0)", kOwnLayout);
TM_OP(nn::huber_loss, FunctionalHuberLoss,
      "nn::huber_loss(input, target, reduction='mean', delta=1.0, weight=None)", kOwnLayout);
TM_OP(nn::soft_margin_loss, FunctionalSoftMarginLoss,
      "nn::soft_margin_loss(input, target, " TM_REDUCTION_FLAGS ")", kOwnLayout);
TM_OP(nn::multilabel_soft_margin_loss, MultilabelSoftMarginLoss,
      "nn::multilabel_soft_margin_loss(input, target, weight=None, " TM_REDUCTION_FLAGS ")");
TM_OP(nn::binary_cross_entropy, FunctionalBinaryCrossEntropy,
      "nn::binary_cross_entropy(input, target, weight=None, " TM_REDUCTION_FLAGS ")", kOwnLayout);
TM_OP(nn::binary_cross_entropy_with_logits, FunctionalWithLogits,
      "nn::binary_cross_entropy_with_logits(input, target, weight=None, " TM_REDUCTION_FLAGS
      ", pos_weight=None)",
      kOwnLayout);
TM_OP(nn::kl_div, FunctionalKlDiv,
      "nn::kl_div(input, target, " TM_REDUCTION_FLAGS ", log_target=False)", kOwnLayout);
TM_OP(nn::poisson_nll_loss, FunctionalPoissonNllLoss,
      "nn::poisson_nll_loss(input, target, log_input=True, full=False, size_average=None, "
      "eps=1e-8, reduce=None, reduction='mean')",
      kOwnLayout);
TM_OP(nn::gaussian_nll_loss, GaussianNllLoss,
      "nn::gaussian_nll_loss(input, target, var, full=False, eps=1e-6, reduction='mean')",
      kOwnLayout);

TM_RULE(AutocastRules, Everywhere(Cast::kFloat32), l1_loss, mse_loss, smooth_l1_loss, huber_loss,
        soft_margin_loss, aten_binary_cross_entropy_with_logits, binary_cross_entropy_with_logits,
        aten_kl_div, kl_div, poisson_nll_loss);
TM_RULE(AutocastRules, {.cpu = Cast::kFloat32, .accelerator = Cast::kUnsafe}, binary_cross_entropy);

TM_GRADIENT_IF(mse_loss, AreAlike<int64_t>, SymmetricGradient<mse_loss_backward, int64_t>);
TM_GRADIENT_IF(smooth_l1_loss, (AreAlike<int64_t, double>),
               SymmetricGradient<smooth_l1_loss_backward, int64_t, double>);
TM_GRADIENT_IF(huber_loss, (AreAlike<int64_t, double>),
               SymmetricGradient<huber_loss_backward, int64_t, double>);
TM_GRADIENT(binary_cross_entropy, BinaryCrossEntropyGradient);

}  // namespace tensormeta::torch
