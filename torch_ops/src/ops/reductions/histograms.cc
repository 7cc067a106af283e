#include "tensormeta/torch_ops/histograms.h"

#include <cmath>

#include "cuda_rules.h"
#include "reducing.h"
#include "tensormeta/prims/sorting.h"

namespace tensormeta::torch {
namespace {

using namespace reducing;

// The outer edges of the bins, as 0-d tensors.
struct Limits {
  Tensor low;
  Tensor high;
};

Limits GivenLimits(const Scalar& low, const Scalar& high, const Tensor& like) {
  TM_CHECK(low > -kInf & high < kInf, "the range (", low, ", ", high, ") must be finite");
  TM_CHECK(low <= high, "the range (", low, ", ", high, ") must not decrease");
  return {clang::Full({}, low, like), clang::Full({}, high, like)};
}

// Moves limits that are equal apart.
Limits Opened(const Limits& limits, double margin) {
  const Tensor equal = clang::eq(limits.low, limits.high);
  return {clang::where(equal, limits.low - margin, limits.low),
          clang::where(equal, limits.high + margin, limits.high)};
}

Limits LimitsOf(const Tensor& values, const Scalar& high_if_empty) {
  const SymInt count = values.size(0);
  if (Provable(count > 0)) return {clang::amin(values, {0}), clang::amax(values, {0})};
  const SymInt missing = 1 - Min(count, 1);
  return {clang::amin(clang::pad(values, {0}, {missing}, 0), {0}),
          clang::amax(clang::pad(values, {0}, {missing}, high_if_empty), {0})};
}

// Adds the weight of each point that is `inside` to its bin.
Tensor Tally(SymInt bins, const Tensor& bin, const Tensor& inside, const Tensor& weight) {
  return clang::scatter(clang::Full({bins}, 0, weight), 0, clang::where(inside, bin, 0),
                        clang::where(inside, weight, 0), "sum");
}

Tensor Histc(const Tensor& self, SymInt bins, const Scalar& min, const Scalar& max) {
  TM_CHECK(bins > 0, "bins (", bins, ") must be positive");
  TM_CHECK(!min.is_complex() && !max.is_complex(), "min and max must be real");

  const DType dtype = IsInteger(self.dtype()) ? kFloat64 : ComputeType(self.dtype());
  const Tensor values = clang::convert(clang::flatten(self), dtype);
  const auto [low, high] =
      Opened(Guard(min == max) ? LimitsOf(values, 0) : GivenLimits(min, max, values), 1);
  const Tensor bin = clang::convert((values - low) * bins / (high - low), kInt64);
  const Tensor inside = clang::ge(values, low) & clang::le(values, high);
  return clang::convert(
      Tally(bins, clang::minimum(bin, bins - 1), inside, clang::Full({}, 1, values)), self.dtype());
}

// Equally spaced edges for the coordinates of the points along `dim`.
Tensor EvenEdges(const Tensor& points, int64_t dim, SymInt bins, HistogramRange range) {
  TM_CHECK(bins > 0, "the number of bins (", bins, ") must be positive");
  CheckDType(points.dtype(), kFullFloats);
  TM_CHECK(!range || Require(std::ssize(*range) == 2 * points.size(1)),
           "range must have two limits for each of the ", points.size(1), " dimensions");
  const auto [low, high] =
      Opened(range ? GivenLimits((*range)[2 * dim], (*range)[2 * dim + 1], points)
                   : LimitsOf(clang::select(points, 1, dim), 1),
             0.5);
  // Each half counts from its own end, so that both ends are exact.
  const Tensor index = clang::Iota(bins + 1, points.device());
  const Tensor step = (high - low) / bins;
  return clang::where(clang::lt(index, FloorDiv(bins + 1, 2)), low + step * index,
                      high - step * (bins - index));
}

Tensor Weights(const Tensor& points, const MaybeTensor& weight, SymInts shape) {
  if (!weight) return clang::Full({}, 1, points);
  CheckSameDType(points, *weight, "input and weight");
  TM_CHECK(Equal(AtLeastVector(*weight).shape(), shape), "weight must have an entry for each ",
           "point, so the shape ", shape, ", not ", weight->shape());
  return clang::flatten(*weight);
}

// `points` has a row for each point.
Tensor CountInBins(const Tensor& points, Tensors edges, const Tensor& weights, bool density) {
  Shape shape;
  Tensor bin = clang::full({points.size(0)}, 0, kInt64, points.device());
  Tensor inside = clang::full({}, !edges.empty(), kBool, points.device());
  Tensor volume = clang::Full({}, 1, points);
  for (int64_t dim = 0; dim < std::ssize(edges); ++dim) {
    const Tensor& edge = edges[dim];
    CheckSameDType(points, edge, "input and bins");
    CheckSameDevice(points, edge, "input and bins");
    TM_CHECK(edge.rank() == 1 && Require(edge.size(0) > 1),
             "the edges of bins must be a vector of two or more, and have shape ", edge.shape());
    const SymInt bins = shape.emplace_back(edge.size(0) - 1);
    const Tensor x = clang::select(points, 1, dim);
    bin = bin * bins + (clang::minimum(prims::searchsorted(edge, x, true), bins) - 1);
    inside =
        inside & clang::ge(x, clang::select(edge, 0, 0)) & clang::le(x, clang::select(edge, 0, -1));
    if (density) {
      volume = clang::unsqueeze(volume, {-1}) *
               (clang::narrow(edge, 0, 1, bins) - clang::narrow(edge, 0, 0, bins));
    }
  }
  const Tensor counts = clang::reshape(Tally(Product(shape), bin, inside, weights), shape);
  return density ? counts / clang::sum(counts, AllDims(counts)) / volume : counts;
}

Tensor AsColumn(const Tensor& self) { return clang::reshape(self, {self.numel(), 1}); }

TensorPair HistogramWithEdges(const Tensor& self, const Tensor& bins, const MaybeTensor& weight,
                              bool density) {
  const MaybeTensor flat = weight ? MaybeTensor(clang::flatten(*weight)) : std::nullopt;
  return {CountInBins(AsColumn(self), {bins}, Weights(self, flat, {self.numel()}), density), bins};
}

TensorPair Histogram(const Tensor& self, SymInt bins, HistogramRange range,
                     const MaybeTensor& weight, bool density) {
  return HistogramWithEdges(self, EvenEdges(AsColumn(self), 0, bins, range), weight, density);
}

std::tuple<Tensor, TensorList> HistogramDD(const Tensor& self, const Value& bins,
                                           HistogramRange range, const MaybeTensor& weight,
                                           bool density) {
  const int64_t dims = GuardInt(self.size(-1));
  TM_CHECK(self.rank() >= 2, "input must have a dimension for points and a last for coordinates");
  const SymInts batch = self.shape().first(self.rank() - 1);
  TM_CHECK(dims <= kMaxRank, "the points have ", dims, " coordinates, and the most is ", kMaxRank);
  const Tensor points = clang::reshape(self, {Product(batch), dims});
  const std::vector<Value> items = bins.is_list() ? bins.Items() : std::vector<Value>(dims, bins);
  TM_CHECK(std::ssize(items) == dims, "bins must have an entry for each of the ", dims,
           " coordinates, and has ", items.size());
  TensorList edges;
  for (int64_t dim = 0; dim < dims; ++dim) {
    const Value& item = items[dim];
    TM_CHECK_TYPE(item.is_tensor() || HasType(item, {ParamType::kSymInt}),
                  "bins must hold integers or tensors, not ", item);
    edges.push_back(item.is_tensor() ? item.tensor()
                                     : EvenEdges(points, dim, ToSymInt(item.number()), range));
  }
  return {CountInBins(points, edges, Weights(self, weight, batch), density), edges};
}

constexpr Trait kForms = kMethod | kOut | kExactOut | kNoGrad;

}  // namespace

TM_TORCH_FAMILY(histograms);

TM_OP(histc, Histc, "histc(self, bins=100, min=0, max=0)", kForms, kFloats);
TM_OP(histogram_edges, HistogramWithEdges,
      "histogram.bins_tensor(self, bins, *, weight=None, density=False) -> (hist, bin_edges)",
      kForms, kFloats);
TM_OP(histogram, Histogram,
      "histogram.bin_ct(self, bins=100, *, range=None, weight=None, density=False) -> (hist, "
      "bin_edges)",
      kForms, kFullFloats);
TM_OP(histogramdd, HistogramDD,
      "histogramdd(self, bins, range=None, weight=None, density=False) -> (hist, bin_edges)",
      kNoGrad | kView, kFloats);

TM_RULE(CudaRules, {.adds = kInts, .lacks = kHalves}, histc);
TM_RULE(CudaRules, {.lacks = kAllDTypes}, histogram, histogram_edges, histogramdd);

}  // namespace tensormeta::torch
