// Normalisation, and the losses over classes.
#include "family.h"
#include "tensormeta/clang_ops/softmax.h"

namespace tensormeta::onnx {
namespace {

struct Moments {
  Moments(const Tensor& x, Ints dims)
      : mean(clang::mean(x, dims, true)),
        centered(x - mean),
        variance(clang::mean(centered * centered, dims, true)) {}

  Tensor Standardized(double epsilon) const { return centered * clang::rsqrt(variance + epsilon); }

  Tensor mean;
  Tensor centered;
  Tensor variance;
};

Tensor PerChannel(const Tensor& given, const Tensor& x, std::string_view name) {
  CheckShapeIs(given, {x.size(1)}, name);
  return Along(convert(given, ComputeType(x.dtype())), 1, x.rank());
}

Tensor ChannelAffine(const Tensor& standardized, const Tensor& scale, const Tensor& bias,
                     DType dtype) {
  const Tensor scaled = standardized * PerChannel(scale, standardized, "scale");
  return convert(scaled + PerChannel(bias, standardized, "B"), dtype);
}

TensorList BatchNormalization(const Tensor& given, const Tensor& scale, const Tensor& bias,
                              const Tensor& mean, const Tensor& var, double epsilon,
                              double momentum, bool training_mode, bool spatial, int64_t outputs) {
  CheckMinRank(given, 1, "X");
  const bool trains = training_mode || outputs > 1;
  const bool per_element = !spatial && given.rank() > 2;
  TM_CHECK_AS(kUnsupported, outputs <= 3 && !(trains && per_element),
              "the training form of opsets before 14 is not supported");
  const Tensor x = Widen(given.rank() == 1 ? clang::unsqueeze(given, {1})
                         : per_element     ? clang::flatten(given, 1, -1)
                                           : given);
  const auto finish = [&](const Tensor& standardized) {
    const Tensor weight = clang::flatten(scale);
    return clang::reshape(ChannelAffine(standardized, weight, clang::flatten(bias), given.dtype()),
                          given.shape());
  };
  const Tensor old_mean = PerChannel(clang::flatten(mean), x, "input_mean");
  const Tensor old_var = PerChannel(clang::flatten(var), x, "input_var");
  if (!trains) {
    const Tensor centered = x - old_mean;
    return {finish(centered * clang::rsqrt(old_var + epsilon))};
  }
  const Moments moments(x, OtherDims(x.rank(), {1}));
  const auto running = [&](const Tensor& old, const Tensor& now) {
    const Tensor kept = old * momentum;
    return convert(clang::flatten(kept + now * (1 - momentum)), mean.dtype());
  };
  return {finish(moments.Standardized(epsilon)), running(old_mean, moments.mean),
          running(old_var, moments.variance)};
}

Tensor InstanceNormalization(const Tensor& x, const Tensor& scale, const Tensor& bias,
                             double epsilon) {
  CheckMinRank(x, 3, "input");
  return ChannelAffine(Moments(Widen(x), DimRange(2, x.rank())).Standardized(epsilon), scale, bias,
                       x.dtype());
}

Tensor GroupNormalization(const Tensor& x, const Tensor& scale, const Tensor& bias, int64_t groups,
                          double epsilon, DType stash_type, int64_t opset) {
  CheckMinRank(x, 2, "X");
  CheckPositive(groups, "num_groups");
  CheckDType(stash_type, kFloats, "stash_type");
  TM_CHECK(Mod(x.size(1), groups) == 0, "num_groups (", groups, ") must divide the channels (",
           x.size(1), ")");
  const Tensor grouped = clang::unflatten(Widen(x), 1, {groups, FloorDiv(x.size(1), groups)});
  const Tensor standardized = Moments(grouped, DimRange(2, grouped.rank())).Standardized(epsilon);
  // Before opset 21 there is a scale for each group, and not for each channel.
  if (opset < 21)
    return clang::reshape(ChannelAffine(standardized, scale, bias, x.dtype()), x.shape());
  return ChannelAffine(clang::reshape(standardized, x.shape()), scale, bias, x.dtype());
}

Tensor Affine(const Tensor& standardized, const Tensor& scale, const MaybeTensor& bias) {
  const Tensor scaled = standardized * StretchOneWay(scale, standardized.shape(), "Scale");
  return bias ? scaled + StretchOneWay(*bias, standardized.shape(), "B") : scaled;
}

Tensor Stashed(const Tensor& x, DType stash_type) {
  CheckDType(stash_type, kFloats, "stash_type");
  return convert(x, PromoteTypes(ComputeType(x.dtype()), stash_type));
}

TensorTriple LayerNormalization(const Tensor& x, const Tensor& scale, const MaybeTensor& bias,
                                int64_t axis, double epsilon, DType stash_type) {
  const Moments moments(Stashed(x, stash_type), DimRange(Axis(axis, x.rank()), x.rank()));
  const Tensor inverse = clang::rsqrt(moments.variance + epsilon);
  return {convert(Affine(moments.centered * inverse, scale, bias), x.dtype()),
          convert(moments.mean, stash_type), convert(inverse, stash_type)};
}

TensorPair SimplifiedLayerNormalization(const Tensor& x, const Tensor& scale, int64_t axis,
                                        double epsilon, DType stash_type) {
  const Tensor wide = Stashed(x, stash_type);
  const Tensor inverse = clang::rsqrt(
      clang::mean(wide * wide, DimRange(Axis(axis, x.rank()), x.rank()), true) + epsilon);
  return {convert(Affine(wide * inverse, scale, std::nullopt), scale.dtype()),
          convert(inverse, stash_type)};
}

Tensor RMSNormalization(const Tensor& x, const Tensor& scale, int64_t axis, double epsilon,
                        DType stash_type) {
  return std::get<0>(SimplifiedLayerNormalization(x, scale, axis, epsilon, stash_type));
}

Tensor Residual(const Tensor& input, const Tensor& skip, const MaybeTensor& bias) {
  CheckSameDType(input, skip, "input and skip");
  const Tensor sum = input + StretchOneWay(skip, input.shape(), "skip");
  return bias ? sum + StretchOneWay(*bias, input.shape(), "bias") : sum;
}

TensorList SkipLayerNormalization(const Tensor& input, const Tensor& skip, const Tensor& gamma,
                                  const MaybeTensor& beta, const MaybeTensor& bias,
                                  double epsilon) {
  const Tensor sum = Residual(input, skip, bias);
  const auto [output, mean, inverse] = LayerNormalization(sum, gamma, beta, -1, epsilon, kFloat32);
  return {output, mean, inverse, sum};
}

TensorList SkipSimplifiedLayerNormalization(const Tensor& input, const Tensor& skip,
                                            const Tensor& gamma, const MaybeTensor& bias,
                                            double epsilon) {
  const Tensor sum = Residual(input, skip, bias);
  const auto [output, inverse] = SimplifiedLayerNormalization(sum, gamma, -1, epsilon, kFloat32);
  return {output, Full(inverse.shape(), 0, inverse), inverse, sum};
}

TensorTriple EmbedLayerNormalization(const Tensor& ids, const MaybeTensor& segment_ids,
                                     const Tensor& words, const Tensor& positions,
                                     const MaybeTensor& segments, const Tensor& gamma,
                                     const Tensor& beta, const MaybeTensor& mask,
                                     const MaybeTensor& position_ids, double epsilon,
                                     int64_t /*mask_index_type*/) {
  CheckRank(ids, 2, "input_ids");
  const auto add_rows = [](const Tensor& total, const Tensor& table, const Tensor& rows) {
    return Residual(total, clang::take(table, 0, rows), std::nullopt);
  };
  CheckRank(positions, 2, "position_embedding");
  TM_CHECK(position_ids || Require(ids.size(1) <= positions.size(0)), "there are embeddings for ",
           positions.size(0), " positions, and not for ", ids.size(1));
  Tensor sum = clang::take(words, 0, ids);
  sum = add_rows(sum, positions, position_ids ? *position_ids : Iota(ids.size(1), ids.device()));
  if (segment_ids && segments) sum = add_rows(sum, *segments, *segment_ids);
  return {std::get<0>(LayerNormalization(sum, gamma, beta, -1, epsilon, kFloat32)),
          mask ? clang::sum(convert(clang::eq(*mask, 1), kInt32), {1})
               : clang::full({ids.size(0)}, 0, kInt32, ids.device()),
          sum};
}

Tensor MeanVarianceNormalization(const Tensor& x, Ints axes, double epsilon) {
  const Moments moments(Widen(x), AxesOf(axes, x.rank()));
  return convert(moments.centered / (clang::sqrt(moments.variance) + epsilon), x.dtype());
}

Tensor LpNormalization(const Tensor& input, int64_t axis, int64_t p) {
  TM_CHECK_VALUE(p == 1 || p == 2, "p must be 1 or 2, not ", p);
  const Dims dims = {Axis(axis, input.rank())};
  const Tensor x = Widen(input);
  const Tensor norm =
      p == 1 ? clang::sum(clang::abs(x), dims, true) : clang::sqrt(clang::sum(x * x, dims, true));
  const Tensor quotient = x / norm;
  return convert(clang::where(clang::eq(norm, 0), 0, quotient), input.dtype());
}

Tensor NegativeLogLikelihoodLoss(const Tensor& input, const Tensor& target,
                                 const MaybeTensor& weight, MaybeInt ignore_index,
                                 std::string_view reduction) {
  const int mode = Choice("reduction", reduction, {"none", "sum", "mean"});
  CheckMinRank(input, 2, "the scores");
  CheckDType(target.dtype(), kInt32 | kInt64, "the labels");
  CheckShapeIs(target, WithoutDims(input.shape(), {1}), "the labels");
  if (weight) CheckShapeIs(*weight, {input.size(1)}, "the weights");
  const Tensor counted = ignore_index ? clang::ne(target, *ignore_index)
                                      : clang::full(target.shape(), true, kBool, target.device());
  const Tensor labels = clang::where(counted, target, 0);
  const Tensor picked =
      clang::squeeze(clang::gather(Widen(input), 1, clang::unsqueeze(labels, {1})), {1});
  const Tensor weights = clang::where(
      counted, weight ? clang::take(Widen(*weight), 0, labels) : Full({}, 1, picked), 0);
  const Tensor losses = clang::where(counted, -picked * weights, 0);
  if (mode == 0) return convert(losses, input.dtype());
  const Tensor total = clang::sum(losses, AllDims(losses));
  return convert(mode == 1 ? total : total / clang::sum(weights, AllDims(weights)), input.dtype());
}

TensorPair SoftmaxCrossEntropyLoss(const Tensor& scores, const Tensor& labels,
                                   const MaybeTensor& weights, MaybeInt ignore_index,
                                   std::string_view reduction) {
  CheckMinRank(scores, 2, "the scores");
  const Tensor log_prob = clang::log_softmax(scores, 1);
  return {NegativeLogLikelihoodLoss(log_prob, labels, weights, ignore_index, reduction), log_prob};
}

}  // namespace

TM_ONNX_FAMILY(normalization);
TM_ONNX_OP(BatchNormalization,
           "BatchNormalization(X, scale, B, input_mean, input_var, *, epsilon=1e-5, momentum=0.9, "
           "training_mode=False, spatial=True, outputs=1)",
           kFloats);
TM_ONNX_OP(InstanceNormalization, "InstanceNormalization(input, scale, B, *, epsilon=1e-5)",
           kFloats);
TM_ONNX_OP(
    GroupNormalization,
    "GroupNormalization(X, scale, bias, *, num_groups, epsilon=1e-5, stash_type=float32, opset=29)",
    kFloats);
TM_ONNX_OP(LayerNormalization,
           "LayerNormalization(X, Scale, B=None, *, axis=-1, epsilon=1e-5, stash_type=float32)",
           kFloats);
TM_ONNX_OP(RMSNormalization,
           "RMSNormalization(X, scale, *, axis=-1, epsilon=1e-5, stash_type=float32)", kFloats);
TM_ONNX_OP(MeanVarianceNormalization,
           "MeanVarianceNormalization(X, *, axes=[0, 2, 3], epsilon=1e-9)", kFloats);
TM_ONNX_OP(LpNormalization, "LpNormalization(input, *, axis=-1, p=2)", kFloats);
TM_ONNX_OP(
    NegativeLogLikelihoodLoss,
    "NegativeLogLikelihoodLoss(input, target, weight=None, *, ignore_index=None, reduction='mean')",
    kFloats);
TM_ONNX_OP(
    SoftmaxCrossEntropyLoss,
    "SoftmaxCrossEntropyLoss(scores, labels, weights=None, *, ignore_index=None, reduction='mean')",
    kFloats);

// ONNX Runtime has this one in the default domain.
TM_ONNX_OP(SimplifiedLayerNormalization,
           "SimplifiedLayerNormalization(X, scale, *, axis=-1, epsilon=1e-5, stash_type=float32)",
           kFloats);
TM_ONNX_OP(SkipLayerNormalization,
           "ms_SkipLayerNormalization(input, skip, gamma, beta=None, bias=None, *, epsilon=1e-12)",
           kFloats);
TM_ONNX_OP(SkipSimplifiedLayerNormalization,
           "ms_SkipSimplifiedLayerNormalization(input, skip, gamma, bias=None, *, epsilon=1e-12)",
           kFloats);
TM_ONNX_OP(EmbedLayerNormalization,
           "ms_EmbedLayerNormalization(input_ids, segment_ids, word_embedding, position_embedding, "
           "segment_embedding, gamma, beta, mask=None, position_ids=None, *, epsilon=1e-12, "
           "mask_index_type=0)",
           kInt32);

}  // namespace tensormeta::onnx
