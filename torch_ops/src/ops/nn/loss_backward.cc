// The backward ops of the losses.
#include "backward_ops.h"
#include "clang_ops/internal/adjoints.h"
#include "cuda_rules.h"
#include "moments.h"
#include "pointwise.h"
#include "reduction_mode.h"
#include "regroup.h"

namespace tensormeta::torch {
namespace {

// The gradient of each of `count` losses, from that of their reduction.
Tensor OfEachLoss(const Tensor& grad_output, int64_t reduction, SymInt count) {
  const Tensor grad = clang::Widen(grad_output);
  return reduction == kMeanReduction ? grad / count : grad;
}

// For a loss of single elements, whose slope is a function of the input and the target.
template <class Slope>
Tensor Elementwise(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                   int64_t reduction, Slope slope) {
  CheckSameDType(self, target, "input and target");
  CheckSameDType(self, grad_output, "input and the gradient");
  TM_CHECK(
      BroadcastsTo(target.shape(), self.shape()) && BroadcastsTo(grad_output.shape(), self.shape()),
      "target and the gradient must broadcast to the input's shape, ", self.shape());
  const Tensor x = clang::Widen(self);
  const Tensor slopes = slope(x, clang::Widen(target));
  return clang::convert(slopes * OfEachLoss(grad_output, reduction, self.numel()), self.dtype());
}

Tensor MseBackward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                   int64_t reduction) {
  return Elementwise(grad_output, self, target, reduction,
                     [](const Tensor& x, const Tensor& y) { return (x - y) * 2; });
}

// The error, held between the limits, with no derivative at them.
Tensor Limited(const Tensor& error, double limit) {
  const Tensor is_small = clang::lt(clang::abs(error), limit);
  return clang::where(is_small, error, clang::sign(error) * limit);
}

Tensor SmoothL1Backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                        int64_t reduction, double beta) {
  return Elementwise(grad_output, self, target, reduction, [&](const Tensor& x, const Tensor& y) {
    return beta > 0 ? Limited(x - y, beta) / beta : clang::where(clang::le(x, y), -1, 1);
  });
}

Tensor HuberBackward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                     int64_t reduction, double delta) {
  return Elementwise(grad_output, self, target, reduction,
                     [&](const Tensor& x, const Tensor& y) { return Limited(x - y, delta); });
}

Tensor SoftMarginBackward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                          int64_t reduction) {
  for (const Tensor* operand : {&grad_output, &self, &target}) CheckNoComplexGrad(*operand);
  return Elementwise(grad_output, self, target, reduction, [](const Tensor& x, const Tensor& y) {
    const Tensor opposite = -y;
    return opposite * clang::sigmoid(opposite * x);
  });
}

Tensor BinaryCrossEntropyBackward(const Tensor& grad_output, const Tensor& self,
                                  const Tensor& target, const MaybeTensor& weight,
                                  int64_t reduction) {
  const auto slopes = [&](const Tensor& x, const Tensor& y) {
    // Eager's is a float.
    constexpr double kLeastVariance = 1e-12F;
    const Tensor variance = clang::maximum((1 - x) * x, kLeastVariance);
    const Tensor slope = (x - y) / variance;
    return weight ? slope * *weight : slope;
  };
  return WithStrides(Elementwise(grad_output, self, target, reduction, slopes),
                     PreservedStrides(self));
}

void CheckClasses(const Tensor& self, const Tensor& target, SymInts shape) {
  CheckDType(target.dtype(), kInt64 | kUInt8, "target");
  CheckSameDevice(self, target, "input and target");
  TM_CHECK(target.numel() == Product(shape), "target must have shape ", shape, ", not ",
           target.shape());
}

// `grad_output`, shaped to broadcast with losses of `shape`.
Tensor GradientOfLosses(const Tensor& grad_output, const Tensor& self, int64_t reduction,
                        SymInts shape) {
  const Shape given = reduction == kNoReduction ? ToShape(shape) : Shape();
  CheckSameDType(self, grad_output, "input and the gradient");
  TM_CHECK(grad_output.numel() == Product(given), "the gradient must have the output's shape, ",
           given, ", not ", grad_output.shape());
  return Regrouped(grad_output, given);
}

Tensor ClassWeights(const Tensor& weight, const Tensor& self, SymInt count, const Tensor& classes) {
  CheckSameDType(self, weight, "input and weight");
  TM_CHECK(weight.numel() == count, "weight must have one element for each of the ", count,
           " classes, not shape ", weight.shape());
  return clang::take(Flattened(weight), 0, classes);
}

template <bool kImages>
Tensor NllBackward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                   const MaybeTensor& weight, int64_t reduction, SymInt ignore_index,
                   const Tensor& total_weight) {
  TM_CHECK(kImages ? self.rank() == 4 : self.rank() == 1 || self.rank() == 2, "input must be ",
           kImages ? "[batch, classes, height, width]" : "[classes] or [batch, classes]");
  TM_CHECK(total_weight.numel() == 1, "total_weight must have one element");
  const int64_t dim = self.rank() == 1 ? 0 : 1;
  const Shape shape = WithSize(self.shape(), dim, 1);
  CheckClasses(self, target, WithoutDims(shape, {dim}));
  const Tensor given = Regrouped(clang::convert(target, kInt64), shape);
  const Tensor counted = clang::ne(given, ignore_index);
  const Tensor classes = clang::where(counted, given, 0);
  Tensor grad = -clang::Widen(GradientOfLosses(grad_output, self, reduction, shape));
  if (reduction == kMeanReduction) grad = grad / Regrouped(Saved(total_weight, self.dtype()), {});
  if (weight) grad = grad * ClassWeights(*weight, self, self.size(dim), classes);
  const Tensor kept = clang::where(counted, grad, 0);
  return clang::scatter(ZerosLike(self), dim, classes, kept);
}

// `self` as [batch, classes].
Tensor RowsOf(const Tensor& self) {
  TM_CHECK(self.rank() <= 2, "input must be [classes] or [batch, classes]");
  return clang::unsqueeze(self, DimRange(0, 2 - self.rank()));
}

// The margin losses average over the classes.
Tensor ScaledByRow(const Tensor& slopes, const Tensor& grad_output, const Tensor& self,
                   int64_t reduction) {
  const Tensor grad = GradientOfLosses(grad_output, self, reduction, {slopes.size(0), 1});
  const Tensor each = OfEachLoss(grad, reduction, slopes.size(0)) / slopes.size(1);
  return Regrouped(clang::convert(slopes * each, self.dtype()), self.shape());
}

Tensor MultiMarginBackward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                           const Scalar& p, const Scalar& margin, const MaybeTensor& weight,
                           int64_t reduction) {
  TM_CHECK(p.Is(1) || p.Is(2), "p must be 1 or 2, not ", p);
  const Tensor scores = RowsOf(self);
  CheckClasses(self, target, {scores.size(0)});
  const Tensor right = Regrouped(target, {scores.size(0), 1});
  const Tensor is_right = clang::eq(right, clang::Iota(scores.size(1), self.device()));
  const Tensor excess = scores - clang::gather(scores, 1, right) + margin;
  const Tensor is_active = clang::gt(excess, 0);
  Tensor pushed = p.Is(1) ? clang::convert(is_active, self.dtype()) : is_active * excess * 2;
  pushed = clang::where(is_right, 0, pushed);
  if (weight) pushed = pushed * ClassWeights(*weight, self, scores.size(1), right);
  const Tensor slopes = clang::where(is_right, -clang::sum(pushed, {1}, true), pushed);
  return ScaledByRow(slopes, grad_output, self, reduction);
}

Tensor MultilabelMarginBackward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                                int64_t reduction, const Tensor& is_target) {
  const Tensor scores = RowsOf(self);
  CheckClasses(self, target, scores.shape());
  CheckSameShape(target, is_target, "target and is_target");
  const Tensor labels = Regrouped(target, scores.shape());
  // A row's labels end at its first -1.
  const Tensor listed =
      clang::eq(clang::cumsum(clang::convert(clang::lt(labels, 0), kInt64), 1), 0);
  const Tensor classes = clang::where(listed, labels, 0);
  // [batch, label, other class].
  const Tensor own = clang::unsqueeze(clang::gather(scores, 1, classes), {2});
  const Tensor is_near = clang::gt(clang::unsqueeze(scores, {1}) - own + 1, 0);
  const Tensor is_other = clang::eq(Regrouped(is_target, WithInserted(scores.shape(), 1, 1)), 0);
  const Tensor pairs =
      clang::convert(is_near & is_other & clang::unsqueeze(listed, {2}), self.dtype());
  const Tensor pulled = clang::GatherAdjoint(clang::sum(pairs, {2}), scores.shape(), 1, classes);
  return ScaledByRow(clang::sum(pairs, {1}) - pulled, grad_output, self, reduction);
}

}  // namespace

TM_TORCH_FAMILY(loss_backward);

// `rest` follows the gradient, the input and the target in the schema.
#define TM_BACKWARD(op, Body, rest, ...) \
  TM_OP(op, Body, "aten::" #op "(grad_output, self, target, " rest ")", __VA_ARGS__)

TM_BACKWARD(mse_loss_backward, MseBackward, "reduction", kPlain, kFloats);
TM_BACKWARD(smooth_l1_loss_backward, SmoothL1Backward, "reduction, beta", kPlain, kFloats);
TM_BACKWARD(huber_loss_backward, HuberBackward, "reduction, delta", kPlain, kFloats);
TM_BACKWARD(soft_margin_loss_backward, SoftMarginBackward, "reduction", kOwnLayout, kInexacts);
TM_BACKWARD(binary_cross_entropy_backward, BinaryCrossEntropyBackward, "weight=None, reduction=1",
            kOwnLayout, kFloats);
TM_BACKWARD(nll_loss_backward, NllBackward<false>, "weight, reduction, ignore_index, total_weight",
            kPlain, kFloats);
TM_BACKWARD(nll_loss2d_backward, NllBackward<true>, "weight, reduction, ignore_index, total_weight",
            kPlain, kFloats);
TM_BACKWARD(multi_margin_loss_backward, MultiMarginBackward, "p, margin, weight=None, reduction=1",
            kPlain, kFullFloats);
TM_BACKWARD(multilabel_margin_loss_backward, MultilabelMarginBackward, "reduction, is_target",
            kPlain, kFullFloats);

TM_RULE(CudaRules, {.adds = kHalves}, multi_margin_loss_backward, multilabel_margin_loss_backward);

}  // namespace tensormeta::torch
