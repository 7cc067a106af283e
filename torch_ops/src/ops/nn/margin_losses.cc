#include "tensormeta/torch_ops/margin_losses.h"

#include "autocast_tables.h"
#include "backward_ops.h"
#include "cuda_rules.h"
#include "forms.h"
#include "reduction_mode.h"
#include "regroup.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/torch_ops/comparisons.h"
#include "tensormeta/torch_ops/distances.h"

namespace tensormeta::torch {
namespace {

Tensor Hinge(const Tensor& a) {
  CheckDType(a.dtype(), kReals);
  return IsDifferentiated(a) ? clamp_min(a, 0) : clang::maximum(a, 0);
}

Tensor MarginRankingLoss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                         double margin, int64_t reduction) {
  TM_CHECK(input1.dtype() != kBool && input2.dtype() != kBool && target.dtype() != kBool,
           "the inputs and target must not be bool");
  return Reduced(Hinge(-target * (input1 - input2) + margin), reduction);
}

Tensor HingeEmbeddingLoss(const Tensor& self, const Tensor& target, double margin,
                          int64_t reduction) {
  TM_CHECK(self.dtype() != kBool, "input must not be bool");
  const Tensor apart =
      clang::where(clang::ne(target, 1), Hinge(CastNumber(margin, self.dtype()) - self), 0);
  return Reduced(apart + clang::where(clang::ne(target, -1), self, 0), reduction);
}

Tensor CosineEmbeddingLoss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           double margin, int64_t reduction) {
  const int64_t dim = target.rank();
  TM_CHECK(dim <= 1, "target must have at most one dimension, not ", dim);
  TM_CHECK(input1.rank() == dim + 1 && input2.rank() == dim + 1,
           "the inputs must have one dimension more than target");
  constexpr double kEps = 1e-12;
  const auto dot = [&](const Tensor& a, const Tensor& b) { return sum(a * b, Ints{dim}); };
  const Tensor cosine = dot(input1, input2) /
                        clang::sqrt((dot(input1, input1) + kEps) * (dot(input2, input2) + kEps));
  return Reduced(clang::where(clang::eq(target, 1), 1 - cosine, 0) +
                     clang::where(clang::eq(target, -1), Hinge(cosine - margin), 0),
                 reduction);
}

Tensor TripletMarginLoss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                         double margin, double p, double eps, bool swap, int64_t reduction) {
  TM_CHECK(anchor.rank() == positive.rank() && anchor.rank() == negative.rank(),
           "anchor, positive and negative must have the same rank");
  const Tensor near = pairwise_distance(anchor, positive, p, eps);
  Tensor far = pairwise_distance(anchor, negative, p, eps);
  if (swap) far = clang::minimum(far, pairwise_distance(positive, negative, p, eps));
  return Reduced(Hinge(near + margin - far), reduction);
}

// `self` as [batch, classes].
Tensor RowsOfScores(const Tensor& self) {
  TM_CHECK(self.rank() <= 2, "input must be [classes] or [batch, classes]");
  Tensor rows = clang::unsqueeze(self, DimRange(0, 2 - self.rank()));
  TM_CHECK(rows.size(1) > 0, "input must have at least one class");
  return rows;
}

void CheckClasses(const Tensor& self, const Tensor& target) {
  TM_CHECK(target.dtype() == kInt64, "target must be int64, not ", target.dtype());
  CheckSameDevice(self, target, "input and target");
}

Tensor MultiMarginLoss(const Tensor& self, const Tensor& target, const Scalar& p,
                       const Scalar& margin, const MaybeTensor& weight, int64_t reduction) {
  TM_CHECK(p.Is(1) || p.Is(2), "p must be 1 or 2, not ", p);
  const Tensor scores = RowsOfScores(self);
  const SymInt classes = scores.size(1);
  TM_CHECK(target.rank() <= 1 && Require(target.numel() == scores.size(0)),
           "target must have one class for each of the ", scores.size(0), " rows, not shape ",
           target.shape());
  TM_CHECK(!weight || (weight->rank() <= 1 && Require(weight->numel() == classes)),
           "weight must have one element for each of the ", classes, " classes, not shape ",
           weight->shape());
  CheckClasses(self, target);
  const Tensor right = Regrouped(target, {scores.size(0), 1});
  Tensor terms = Hinge(scores - clang::gather(scores, 1, right) + margin);
  if (p.Is(2)) terms = terms * terms;
  if (weight) {
    CheckSameDType(self, *weight, "input and weight");
    terms = terms * clang::take(*weight, 0, right);
  }
  const Tensor wrong = clang::ne(right, clang::Iota(classes, self.device()));
  const Tensor losses = clang::mean(clang::where(wrong, terms, 0), {1});
  return Reduced(Regrouped(losses, target.shape()), reduction);
}

TensorPair MultilabelMarginLossForward(const Tensor& self, const Tensor& target,
                                       int64_t reduction) {
  const Tensor scores = RowsOfScores(self);
  TM_CHECK(self.rank() == 2 ? Equal(target.shape(), self.shape())
                            : (target.rank() <= 1) & (target.numel() == scores.size(1)),
           "target must have the shape of input, ", self.shape(), ", not ", target.shape());
  CheckClasses(self, target);
  const Tensor labels = Regrouped(target, scores.shape());
  TM_CHECK(clang::RequireAll(clang::ge(labels, -1) & clang::lt(labels, scores.size(1))),
           "target must hold classes below ", scores.size(1), ", or -1");
  // A row's labels end at its first -1.
  const Tensor listed =
      clang::eq(clang::cumsum(clang::convert(clang::lt(labels, 0), kInt64), 1), 0);
  const Tensor classes = clang::where(listed, labels, 0);
  const Tensor is_target = clang::scatter(clang::full(scores.shape(), 0, kInt64, self.device()), 1,
                                          classes, listed, "amax");
  const Tensor gaps =
      clang::unsqueeze(scores, {1}) - clang::unsqueeze(clang::gather(scores, 1, classes), {2});
  const Tensor pairs =
      clang::unsqueeze(listed, {2}) & clang::unsqueeze(clang::eq(is_target, 0), {1});
  const Tensor losses =
      clang::sum(clang::where(pairs, Hinge(gaps + 1), 0), {1, 2}) / scores.size(1);
  return {Reduced(self.rank() == 2 ? losses : clang::squeeze(losses, {0}), reduction),
          Regrouped(clang::convert(is_target, self.dtype()), target.shape())};
}

Tensor MultilabelMarginLoss(const Tensor& self, const Tensor& target, int64_t reduction) {
  return std::get<0>(multilabel_margin_loss_forward(self, target, reduction));
}

Tensor FunctionalMarginRankingLoss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                                   double margin, std::optional<bool> size_average,
                                   std::optional<bool> reduce, std::string_view reduction) {
  const int64_t mode = ReductionMode(reduction, size_average, reduce);
  TM_CHECK(input1.rank() == input2.rank() && input1.rank() == target.rank(),
           "input1, input2 and target must have the same rank");
  return margin_ranking_loss(input1, input2, target, margin, mode);
}

Tensor FunctionalHingeEmbeddingLoss(const Tensor& input, const Tensor& target, double margin,
                                    std::optional<bool> size_average, std::optional<bool> reduce,
                                    std::string_view reduction) {
  return hinge_embedding_loss(input, target, margin,
                              ReductionMode(reduction, size_average, reduce));
}

Tensor FunctionalCosineEmbeddingLoss(const Tensor& input1, const Tensor& input2,
                                     const Tensor& target, double margin,
                                     std::optional<bool> size_average, std::optional<bool> reduce,
                                     std::string_view reduction) {
  return cosine_embedding_loss(input1, input2, target, margin,
                               ReductionMode(reduction, size_average, reduce));
}

Tensor FunctionalTripletMarginLoss(const Tensor& anchor, const Tensor& positive,
                                   const Tensor& negative, double margin, double p, double eps,
                                   bool swap, std::optional<bool> size_average,
                                   std::optional<bool> reduce, std::string_view reduction) {
  const int64_t mode = ReductionMode(reduction, size_average, reduce);
  TM_CHECK_VALUE(!(margin <= 0), "margin must be positive, not ", margin);
  return triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap, mode);
}

Tensor FunctionalMultiMarginLoss(const Tensor& input, const Tensor& target, const Scalar& p,
                                 const Scalar& margin, const MaybeTensor& weight,
                                 std::optional<bool> size_average, std::optional<bool> reduce,
                                 std::string_view reduction) {
  const int64_t mode = ReductionMode(reduction, size_average, reduce);
  TM_CHECK_VALUE(p.Is(1) || p.Is(2), "p must be 1 or 2, not ", p);
  TM_CHECK_VALUE(!weight || weight->rank() == 1, "weight must have one dimension");
  return multi_margin_loss(input, target, p, margin, weight, mode);
}

Tensor FunctionalMultilabelMarginLoss(const Tensor& input, const Tensor& target,
                                      std::optional<bool> size_average, std::optional<bool> reduce,
                                      std::string_view reduction) {
  return multilabel_margin_loss(input, target, ReductionMode(reduction, size_average, reduce));
}

}  // namespace

TM_TORCH_FAMILY(margin_losses);

// Called from Python as torch.name, these do not reduce by default, and as torch.ops.aten.name they
// do.
TM_OP(aten_margin_ranking_loss, Calls<margin_ranking_loss>,
      "aten::margin_ranking_loss(input1, input2, target, margin=0.0, reduction=1)", kOwnLayout);
TM_OP(margin_ranking_loss, MarginRankingLoss,
      "margin_ranking_loss(input1, input2, target, margin=0.0, reduction=0)", kOwnLayout);
TM_OP(aten_hinge_embedding_loss, Calls<hinge_embedding_loss>,
      "aten::hinge_embedding_loss(self, target, margin=1.0, reduction=1)", kOwnLayout);
TM_OP(hinge_embedding_loss, HingeEmbeddingLoss,
      "hinge_embedding_loss(self, target, margin=1.0, reduction=0)", kOwnLayout);
TM_OP(aten_cosine_embedding_loss, Calls<cosine_embedding_loss>,
      "aten::cosine_embedding_loss(input1, input2, target, margin=0.0, reduction=1)");
TM_OP(cosine_embedding_loss, CosineEmbeddingLoss,
      "cosine_embedding_loss(input1, input2, target, margin=0.0, reduction=0)");
TM_OP(aten_triplet_margin_loss, Calls<triplet_margin_loss>,
      "aten::triplet_margin_loss(anchor, positive, negative, margin=1.0, p=2.0, eps=1e-6, "
      "swap=False, "
      "reduction=1)");
TM_OP(triplet_margin_loss, TripletMarginLoss,
      "triplet_margin_loss(anchor, positive, negative, margin=1.0, p=2.0, eps=1e-6, swap=False, "
      "reduction=0)");

TM_OP(multi_margin_loss, MultiMarginLoss,
      "aten::multi_margin_loss(self, target, p=1, margin=1, weight=None, reduction=1)", kPlain,
      kFullFloats);
TM_OP(multilabel_margin_loss, MultilabelMarginLoss,
      "aten::multilabel_margin_loss(self, target, reduction=1)", kPlain, kFullFloats);
TM_OP(multilabel_margin_loss_forward, MultilabelMarginLossForward,
      "aten::multilabel_margin_loss_forward(self, target, reduction) -> (output, is_target)",
      kPlain, kFullFloats);

TM_OP(nn::margin_ranking_loss, FunctionalMarginRankingLoss,
      "nn::margin_ranking_loss(input1, input2, target, margin=0.0, " TM_REDUCTION_FLAGS ")",
      kOwnLayout);
TM_OP(nn::hinge_embedding_loss, FunctionalHingeEmbeddingLoss,
      "nn::hinge_embedding_loss(input, target, margin=1.0, " TM_REDUCTION_FLAGS ")", kOwnLayout);
TM_OP(nn::cosine_embedding_loss, FunctionalCosineEmbeddingLoss,
      "nn::cosine_embedding_loss(input1, input2, target, margin=0.0, " TM_REDUCTION_FLAGS ")");
TM_OP(nn::triplet_margin_loss, FunctionalTripletMarginLoss,
      "nn::triplet_margin_loss(anchor, positive, negative, margin=1.0, p=2.0, eps=1e-6, "
      "swap=False, " TM_REDUCTION_FLAGS ")");
TM_OP(nn::multi_margin_loss, FunctionalMultiMarginLoss,
      "nn::multi_margin_loss(input, target, p=1, margin=1.0, weight=None, " TM_REDUCTION_FLAGS ")");
TM_OP(nn::multilabel_margin_loss, FunctionalMultilabelMarginLoss,
      "nn::multilabel_margin_loss(input, target, " TM_REDUCTION_FLAGS ")");

TM_RULE(AutocastRules, Everywhere(Cast::kFloat32), aten_margin_ranking_loss, margin_ranking_loss,
        aten_hinge_embedding_loss, hinge_embedding_loss, aten_cosine_embedding_loss,
        cosine_embedding_loss, aten_triplet_margin_loss, triplet_margin_loss, multi_margin_loss,
        multilabel_margin_loss);
TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, multilabel_margin_loss_forward);
TM_RULE(CudaRules, {.widens = kHalves}, multi_margin_loss, multilabel_margin_loss,
        multilabel_margin_loss_forward);

// Unlike the other hinges, these two give no gradient on the margin itself.
TM_GRADIENT(multi_margin_loss, [](const Backward& out, const Tensor& self, const Tensor& target,
                                  const Scalar& p, const Scalar& margin, const MaybeTensor& weight,
                                  int64_t reduction) {
  return multi_margin_loss_backward(out.grad, self, target, p, margin, weight, reduction);
});
TM_GRADIENT(multilabel_margin_loss_forward, [](const Backward& out, const Tensor& self,
                                               const Tensor& target, int64_t reduction) {
  return multilabel_margin_loss_backward(out.grad, self, target, reduction, out.values[1]);
});

}  // namespace tensormeta::torch
