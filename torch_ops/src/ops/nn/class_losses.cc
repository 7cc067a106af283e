#include "tensormeta/torch_ops/class_losses.h"

#include "autocast_tables.h"
#include "backward_ops.h"
#include "moments.h"
#include "reduction_mode.h"
#include "regroup.h"
#include "spatial.h"
#include "tensormeta/clang_ops/softmax.h"
#include "tensormeta/torch_ops/softmax.h"

namespace tensormeta::torch {
namespace {

// Scores are [classes] or [batch, classes, ...].
int64_t ClassDim(const Tensor& scores) { return scores.rank() == 1 ? 0 : 1; }

Tensor WeightedByClass(const Tensor& scores, const MaybeTensor& weight) {
  if (!weight) return scores;
  return scores * (scores.rank() == 1 ? *weight : AlongChannels(*weight, scores));
}

void CheckWeight(const Tensor& scores, const MaybeTensor& weight, bool any_shape) {
  if (!weight) return;
  const SymInt classes = scores.size(ClassDim(scores));
  TM_CHECK((any_shape || weight->rank() == 1) && Require(weight->numel() == classes),
           "weight must have one element for each of the ", classes, " classes, not shape ",
           weight->shape());
}

// `target` with one class for each position of `scores`.
Tensor CheckedLabels(const Tensor& scores, const Tensor& target) {
  TM_CHECK_VALUE(scores.rank() > 0, "input must have a dimension of classes");
  const Shape shape = WithoutDims(scores.shape(), {ClassDim(scores)});
  if (scores.rank() == 1) {
    TM_CHECK(target.rank() <= 1, "without a batch, target must be one class");
    TM_CHECK_VALUE(target.numel() == 1, "without a batch, target must be one class, not ",
                   target.numel());
  } else {
    const SymInt batch = target.rank() > 0 ? target.size(0) : 0;
    TM_CHECK_VALUE(batch == scores.size(0), "the batch sizes of input (", scores.size(0),
                   ") and target (", batch, ") must be equal");
    TM_CHECK(Equal(target.shape(), shape),
             "target must have the shape of input without its classes, ", shape, ", not ",
             target.shape());
  }
  TM_CHECK(target.dtype() == kInt64 || (target.dtype() == kUInt8 && scores.rank() <= 2),
           "target must hold classes as int64, not ", target.dtype(), ": convert it with .long()");
  CheckSameDevice(scores, target, "input and target");
  return Regrouped(clang::convert(target, kInt64), shape);
}

// The classes that a batch should have had.
struct Labels {
  Labels(const Tensor& scores, const Tensor& target, const MaybeTensor& weight,
         SymInt ignore_index) {
    const Tensor given = CheckedLabels(scores, target);
    CheckWeight(scores, weight, scores.rank() > 2);
    CheckDType(scores.dtype(), kFloats);
    if (weight) CheckSameDType(scores, *weight, "input and weight");
    counted = clang::ne(given, ignore_index);
    classes = clang::where(counted, given, 0);
    weights = clang::convert(counted, ComputeType(scores.dtype()));
    if (weight) weights = weights * clang::take(clang::flatten(*weight), 0, classes);
  }

  Tensor TotalWeight() const { return clang::sum(weights, AllDims(weights)); }

  Tensor Reduce(const Tensor& losses, int64_t reduction, DType dtype) const {
    const Tensor kept = clang::where(counted, losses, 0);
    if (reduction == kNoReduction) return clang::convert(kept, dtype);
    const Tensor total = clang::sum(kept, AllDims(kept));
    return clang::convert(reduction == kMeanReduction ? total / TotalWeight() : total, dtype);
  }

  Tensor NegativeLogLikelihood(const Tensor& scores, int64_t reduction) const {
    const int64_t dim = ClassDim(scores);
    const Tensor picked = clang::gather(scores, dim, clang::unsqueeze(classes, {dim}));
    return Reduce(-clang::Widen(clang::squeeze(picked, {dim})) * weights, reduction,
                  scores.dtype());
  }

  // False where the target is ignored. There the class and the weight are 0.
  Tensor counted;
  Tensor classes;
  Tensor weights;
};

Tensor NllLossNd(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
                 int64_t reduction, SymInt ignore_index) {
  if (IsDifferentiated(self) && (self.rank() == 2 || self.rank() == 4)) {
    const Tensor labels = CheckedLabels(self, target);
    const auto& forward = self.rank() == 2 ? nll_loss_forward : nll_loss2d_forward;
    return std::get<0>(forward(self.rank() == 2 ? self : clang::contiguous(self), labels, weight,
                               reduction, ignore_index));
  }
  return Labels(self, target, weight, ignore_index).NegativeLogLikelihood(self, reduction);
}

template <bool kImages>
void CheckRanks(const Tensor& self, const Tensor& target) {
  TM_CHECK(kImages ? self.rank() == 4 : self.rank() == 1 || self.rank() == 2, "input must be ",
           kImages ? "[batch, classes, height, width]" : "[classes] or [batch, classes]");
  TM_CHECK(self.rank() == 1 ||
               (target.rank() == self.rank() - 1 && Require(target.size(0) == self.size(0))),
           "target must have the shape of input without its classes, not ", target.shape());
}

template <bool kImages>
Tensor NllLoss(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
               int64_t reduction, SymInt ignore_index) {
  CheckRanks<kImages>(self, target);
  return NllLossNd(self, target, weight, reduction, ignore_index);
}

template <bool kImages>
TensorPair NllLossForward(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
                          int64_t reduction, SymInt ignore_index) {
  CheckRanks<kImages>(self, target);
  const Labels labels(self, target, weight, ignore_index);
  const bool totalled = reduction != kNoReduction || self.rank() == 1;
  return {labels.NegativeLogLikelihood(self, reduction),
          totalled ? Saved(labels.TotalWeight(), self.dtype()) : clang::Full({}, 0, self)};
}

Tensor AgainstProbabilities(const Tensor& log_p, const Tensor& target, const MaybeTensor& weight,
                            int64_t reduction, double smoothing) {
  const int64_t dim = ClassDim(log_p);
  const SymInt classes = log_p.size(dim);
  CheckWeight(log_p, weight, false);
  const Tensor smoothed =
      smoothing > 0 ? target * (1 - smoothing) + Scalar(smoothing) / classes : target;
  const Tensor terms = WeightedByClass(log_p * smoothed, weight);
  if (reduction == kNoReduction) return -clang::sum(terms, {dim});
  Tensor total = -clang::sum(terms, AllDims(terms));
  if (reduction == kSumReduction) return total;
  return total / Select(classes == 0, 0, Product(WithoutDims(log_p.shape(), {dim})));
}

Tensor CrossEntropyLoss(const Tensor& self, const Tensor& target, const MaybeTensor& weight,
                        int64_t reduction, SymInt ignore_index, double label_smoothing) {
  // Only probabilities are floating, so the dtype says which shape to require.
  const SymBool same_shape = Equal(self.shape(), target.shape());
  const bool probabilities = IsFloating(target.dtype()) && Require(same_shape);
  TM_CHECK(probabilities || !Provable(same_shape),
           "a target of the input's shape holds probabilities, so it must be floating, not ",
           target.dtype());
  TM_CHECK(!probabilities || Require(ignore_index < 0),
           "ignore_index needs a target of classes, not of probabilities");
  const int64_t dim = ClassDim(self);
  const Tensor log_p =
      IsDifferentiated(self) ? log_softmax_kernel(self, dim, false) : clang::log_softmax(self, dim);
  TM_CHECK(!(label_smoothing > 1), "label_smoothing must be at most 1, not ", label_smoothing);
  if (probabilities) return AgainstProbabilities(log_p, target, weight, reduction, label_smoothing);

  if (!(label_smoothing > 0)) return NllLossNd(log_p, target, weight, reduction, ignore_index);
  const Labels labels(log_p, target, weight, ignore_index);
  const Tensor loss = labels.NegativeLogLikelihood(log_p, reduction);
  const Tensor uniform = -clang::sum(WeightedByClass(clang::Widen(log_p), weight), {dim});
  return loss * (1 - label_smoothing) + labels.Reduce(uniform, reduction, self.dtype()) *
                                            (Scalar(label_smoothing) / self.size(dim));
}

Tensor FunctionalNllLoss(const Tensor& input, const Tensor& target, const MaybeTensor& weight,
                         std::optional<bool> size_average, SymInt ignore_index,
                         std::optional<bool> reduce, std::string_view reduction) {
  return nll_loss_nd(input, target, weight, ReductionMode(reduction, size_average, reduce),
                     ignore_index);
}

Tensor CrossEntropy(const Tensor& input, const Tensor& target, const MaybeTensor& weight,
                    std::optional<bool> size_average, SymInt ignore_index,
                    std::optional<bool> reduce, std::string_view reduction,
                    double label_smoothing) {
  return cross_entropy_loss(input, target, weight, ReductionMode(reduction, size_average, reduce),
                            ignore_index, label_smoothing);
}

template <const auto& kBackward>
Tensor NllGradient(const Backward& out, const Tensor& self, const Tensor& target,
                   const MaybeTensor& weight, int64_t reduction, SymInt ignore_index) {
  return kBackward(out.grad, self, target, weight, reduction, ignore_index, out.values[1]);
}

}  // namespace

TM_TORCH_FAMILY(class_losses);

#define TM_NLL "(self, target, weight=None, reduction=1, ignore_index=-100"
#define TM_FORWARD "(self, target, weight, reduction, ignore_index) -> (output, total_weight)"
TM_OP(nll_loss, NllLoss<false>, "aten::nll_loss" TM_NLL ")");
TM_OP(nll_loss2d, NllLoss<true>, "aten::nll_loss2d" TM_NLL ")");
TM_OP(nll_loss_nd, NllLossNd, "aten::nll_loss_nd" TM_NLL ")");
TM_OP(nll_loss_forward, NllLossForward<false>, "aten::nll_loss_forward" TM_FORWARD);
TM_OP(nll_loss2d_forward, NllLossForward<true>, "aten::nll_loss2d_forward" TM_FORWARD);
TM_OP(cross_entropy_loss, CrossEntropyLoss,
      "aten::cross_entropy_loss" TM_NLL ", label_smoothing=0.0)");

#define TM_FUNCTIONAL                                                                \
  "(input, target, weight=None, size_average=None, ignore_index=-100, reduce=None, " \
  "reduction='mean'"
TM_OP(nn::nll_loss, FunctionalNllLoss, "nn::nll_loss" TM_FUNCTIONAL ")");
TM_OP(nn::cross_entropy, CrossEntropy, "nn::cross_entropy" TM_FUNCTIONAL ", label_smoothing=0.0)");

TM_RULE(AutocastRules, Everywhere(Cast::kFloat32), nll_loss, nll_loss2d, nll_loss_nd,
        cross_entropy_loss, nn::nll_loss, nn::cross_entropy);

TM_GRADIENT(nll_loss_forward, NllGradient<nll_loss_backward>);
TM_GRADIENT(nll_loss2d_forward, NllGradient<nll_loss2d_backward>);

}  // namespace tensormeta::torch
