#include "tensormeta/torch_ops/distances.h"

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "family.h"
#include "nested/rules.h"
#include "prims/internal/flop_rules.h"
#include "regroup.h"
#include "tensormeta/torch_ops/arithmetic.h"
#include "tensormeta/torch_ops/norms.h"
#include "tensormeta/torch_ops/pooling.h"
#include "tensormeta/torch_ops/ranges.h"

namespace tensormeta::torch {
namespace {

Tensor Norm(const Tensor& a, const Scalar& p, Ints dims, bool keepdim) {
  return linalg_vector_norm(a, p, dims, keepdim);
}

Tensor Normalize(const Tensor& input, const Scalar& p, std::optional<Ints> dim, double eps) {
  const Tensor norms = clang::maximum(Norm(input, p, dim.value_or(Ints()), true), eps);
  return input / clang::expand(norms, input.shape());
}

Tensor CosineSimilarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const DType dtype = ResultType(x1, x2);
  TM_CHECK(IsFloating(dtype), "x1 and x2 must promote to a floating dtype, not ", dtype);
  CheckDType(dtype, kFloats);
  TM_CHECK(eps >= 0, "eps must not be negative, and is ", eps);
  const Shape shape = BroadcastShapes(x1.shape(), x2.shape());
  const auto direction = [&](const Tensor& a) {
    const Tensor wide = clang::expand(clang::convert(a, ComputeType(dtype)), shape);
    return wide / RaisedInValue(Norm(wide, 2, {dim}, true), eps);
  };
  const Tensor first = direction(x1);
  return clang::convert(clang::sum(first * direction(x2), {dim}), dtype);
}

Tensor PairwiseDistance(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  TM_CHECK(x1.dtype() != kBool && x2.dtype() != kBool, "bool tensors cannot be subtracted");
  return Norm(x1 - x2 + eps, p, {-1}, keepdim);
}

void CheckPoints(const Tensor& points, double p) {
  TM_CHECK(IsFloating(points.dtype()), "the points must be floating, not ", points.dtype());
  TM_CHECK(p >= 0, "p must not be negative, and is ", p);
}

Tensor Pdist(const Tensor& self, double p) {
  TM_CHECK(self.rank() == 2, "input must be [points, coordinates]");
  CheckPoints(self, p);
  const SymInt points = self.size(0);
  if (!Provable(points <= 1 | self.size(1) == 0)) CheckDType(self.dtype(), kFullFloats);
  const Tensor pairs = triu_indices(points, points, 1, Options{kInt64, self.device()});
  // The same count, in a simpler form.
  const Tensor listed = clang::narrow(pairs, 1, 0, FloorDiv(points * (points - 1), 2));
  const Tensor wide = clang::Widen(self);
  const auto member = [&](int64_t i) { return clang::take(wide, 0, clang::select(listed, 0, i)); };
  const Tensor first = member(0);
  const Tensor differences = first - member(1);
  const bool is_empty = differences.numel().Is(0);
  return clang::convert(is_empty ? clang::sum(differences, {1}) : Norm(differences, p, {1}, false),
                        self.dtype());
}

// Whether eager computes the distances from matrix products, which take more dtypes.
bool ByProducts(const Tensor& x1, const Tensor& x2, double p, int64_t mode) {
  constexpr int64_t kFewPoints = 25;
  return p == 2 &&
         (mode == 1 || (mode == 0 && Guard(x1.size(-2) > kFewPoints | x2.size(-2) > kFewPoints)));
}

Tensor NativeCdist(const Tensor& x1, const Tensor& x2, double p,
                   std::optional<int64_t> compute_mode) {
  TM_CHECK(x1.rank() >= 2 && x2.rank() >= 2, "x1 and x2 must be [..., points, coordinates]");
  TM_CHECK(x1.size(-1) == x2.size(-1), "x1 and x2 must have the same last size, not ", x1.size(-1),
           " and ", x2.size(-1));
  CheckPoints(x1, p);
  CheckPoints(x2, p);
  const int64_t mode = compute_mode.value_or(0);
  TM_CHECK(mode >= 0 && mode <= 2, "compute_mode must be 0, 1 or 2, not ", mode);
  const Tensor rows = clang::unsqueeze(clang::Widen(x1), {-2});
  const Tensor differences = rows - clang::unsqueeze(clang::Widen(x2), {-3});
  if (differences.numel().Is(0)) {
    return clang::convert(clang::sum(differences, {-1}), x1.dtype());
  }
  if (!kFullFloats.Has(x1.dtype()) && !ByProducts(x1, x2, p, mode)) {
    CheckDType(x1.dtype(), kFullFloats, "x1");
  }
  CheckSameDType(x1, x2, "x1 and x2");
  return clang::convert(Norm(differences, p, {-1}, false), x1.dtype());
}

Tensor Cdist(const Tensor& x1, const Tensor& x2, double p, std::string_view compute_mode) {
  int64_t mode = 0;
  if (compute_mode == "use_mm_for_euclid_dist") mode = 1;
  if (compute_mode == "donot_use_mm_for_euclid_dist") mode = 2;
  TM_CHECK_VALUE(mode != 0 || compute_mode == "use_mm_for_euclid_dist_if_necessary",
                 Quoted(compute_mode), " is not a compute_mode");
  return native_cdist(x1, x2, p, mode);
}

// The gradient of each difference between two points, given that of its length.
Tensor OfDifferences(const Tensor& grad, const Tensor& differences, const Tensor& lengths,
                     double p) {
  TM_CHECK(Equal(lengths.shape(), differences.shape().first(differences.rank() - 1)),
           "there must be a distance for each pair of points, not shape ", lengths.shape());
  CheckGradient(grad, differences, lengths.shape());
  if (p == 0) return ZerosLike(differences);
  const Tensor each = clang::unsqueeze(grad, {-1});
  return VectorNormGradient(each, differences, clang::unsqueeze(lengths, {-1}), p);
}

Tensor CdistBackward(const Tensor& grad, const Tensor& x1, const Tensor& x2, double p,
                     const Tensor& cdist) {
  TM_CHECK(x1.rank() >= 2 && x2.rank() >= 2, "x1 and x2 must be [..., points, coordinates]");
  const Tensor rows = clang::unsqueeze(x1, {-2});
  return clang::sum(OfDifferences(grad, rows - clang::unsqueeze(x2, {-3}), cdist, p), {-2});
}

Gradients CdistGradient(const Backward& out, const Tensor& x1, const Tensor& x2, double p,
                        std::optional<int64_t> /*compute_mode*/) {
  const auto swapped = [](const Tensor& a) { return clang::contiguous(clang::transpose(a)); };
  return out.Each([&] { return cdist_backward(clang::contiguous(out.grad), x1, x2, p, out.value); },
                  [&] {
                    const Tensor grad = swapped(out.grad);
                    return cdist_backward(grad, x2, x1, p, swapped(out.value));
                  });
}

Tensor PdistBackward(const Tensor& grad, const Tensor& self, double p, const Tensor& pdist) {
  TM_CHECK(self.rank() == 2, "input must be [points, coordinates]");
  // Pair (i, j), with i < j, is at i (2n - i - 3) / 2 + j - 1.
  const SymInt count = self.size(0);
  const Tensor i = clang::positions({count, count}, 0, self.device());
  const Tensor j = clang::positions({count, count}, 1, self.device());
  const Tensor low = clang::minimum(i, j);
  const Tensor before = clang::floor_divide(low * (2 * count - 3 - low), 2);
  const Tensor position = before + clang::maximum(i, j);
  const Tensor pair = clang::where(clang::eq(i, j), 0, position);
  CheckGradient(grad, self, {FloorDiv(count * (count - 1), 2)});
  CheckSameShape(grad, pdist, "the gradient and the distances");
  // A point is paired with itself by a 0 in front.
  const auto square = [&](const Tensor& a) {
    return clang::take(clang::pad(a, {1}, {0}), 0, pair);
  };
  const Tensor square_grad = square(grad);
  return CdistBackward(square_grad, self, self, p, square(pdist));
}

Tensor NormExceptDim(const Tensor& v, int64_t pow, int64_t dim) {
  if (dim == -1) return Norm(v, pow, {}, false);
  if (v.rank() > 0 && dim != 0 && dim != v.rank() - 1) {
    return clang::transpose(NormExceptDim(clang::transpose(v, 0, dim), pow, 0), 0, dim);
  }
  // A last dimension of size 1 gives a vector something to reduce.
  const Dims others = OtherDims(v.rank() + 1, {CanonicalDim(dim, v.rank())});
  TM_CHECK_INDEX(v.rank() > 0, "a 0-d tensor has no dimension ", dim);
  return clang::squeeze(Norm(clang::unsqueeze(v, {-1}), pow, others, true), {-1});
}

TensorPair WeightNormInterface(const Tensor& v, const Tensor& g, int64_t dim) {
  TM_CHECK(dim == 0 || dim == v.rank() - 1, "dim must be the first or the last dimension, not ",
           dim);
  CheckDType(v.dtype(), kFloats, "v");
  CheckSameDType(v, g, "v and g");
  const Tensor wide = clang::Widen(v);
  const Tensor norms = NormExceptDim(wide, 2, dim);
  TM_CHECK(g.numel() == norms.numel(), "g must have one element for each of the ", norms.numel(),
           " slices of v, not shape ", g.shape());
  const Tensor weight = wide * (Regrouped(g, norms.shape()) / norms);
  const Tensor result = WithFormat(clang::convert(weight, v.dtype()), MemoryFormat::kContiguous);
  const Scoped no_grad(context.grad_enabled, false);
  const Tensor saved = clang::clone(Regrouped(norms, g.shape()));
  return {result,
          WithStrides(saved, HasInternalOverlap(g).is_false() ? g.strides() : saved.strides())};
}

Tensor WeightNorm(const Tensor& v, const Tensor& g, int64_t dim) {
  CheckSameDevice(v, g, "v and g");
  const bool fused =
      (dim == 0 || dim == v.rank() - 1) && v.dtype() != kFloat16 && g.dtype() != kFloat16;
  if (fused) return std::get<0>(weight_norm_interface(v, g, dim));
  const Tensor dense = Contiguous(v);
  const Tensor lengths = Contiguous(g);
  return dense * (lengths / NormExceptDim(dense, 2, dim));
}

Tensor LocalResponseNorm(const Tensor& input, int64_t size, double alpha, double beta, double k) {
  TM_CHECK_VALUE(input.rank() >= 3, "input must be [batch, channels, ...], of rank 3 or more");
  if (input.numel().Is(0)) return input;
  TM_CHECK(size > 0, "size must be positive, not ", size);
  // The channels become the first spatial dimension of an image or a volume.
  Tensor squares = clang::unsqueeze(input * input, {1});
  if (input.rank() == 4) squares = clang::unsqueeze(squares, {-1});
  if (input.rank() > 3) squares = clang::flatten(squares, 4);
  const auto along_channels = [&](SymInt value, SymInt elsewhere) {
    return WithSize(Shape(squares.rank() - 2, elsewhere), 0, value);
  };
  const Tensor padded =
      clang::pad(squares, along_channels(size / 2, 0), along_channels((size - 1) / 2, 0));
  const auto& pool = input.rank() == 3 ? nn::avg_pool2d : nn::avg_pool3d;
  const Tensor means = pool(padded, along_channels(size, 1), SymInts{1});
  return input / pow(Regrouped(means, input.shape()) * alpha + k, beta);
}

}  // namespace

TM_TORCH_FAMILY(distances);

TM_OP(cosine_similarity, CosineSimilarity, "cosine_similarity(x1, x2, dim=1, eps=1e-8)",
      kFunctional);
TM_OP(pairwise_distance, PairwiseDistance,
      "pairwise_distance(x1, x2, p=2.0, eps=1e-6, keepdim=False)", kFunctional);
TM_OP(pdist, Pdist, "pdist(self, p=2.0)", kFunctional);
TM_OP(cdist, Cdist, "cdist(x1, x2, p=2.0, compute_mode='use_mm_for_euclid_dist_if_necessary')");
TM_OP(native_cdist, NativeCdist, "aten::cdist(x1, x2, p=2.0, compute_mode=None)");
TM_ALIAS("aten._cdist_forward", "aten.cdist");
TM_ALIAS("aten._pdist_forward", "aten.pdist");

TM_OP(norm_except_dim, NormExceptDim, "norm_except_dim(v, pow=2, dim=0)", kOwnLayout);
TM_OP(weight_norm, WeightNorm, "_weight_norm(v, g, dim=0)", kOwnLayout);
TM_OP(weight_norm_interface, WeightNormInterface, "_weight_norm_interface(v, g, dim=0)",
      kOwnLayout);
TM_OP(nn::normalize, Normalize, "nn::normalize(input, p=2.0, dim=1, eps=1e-12)", kOwnLayout | kOut);
TM_OP(nn::local_response_norm, LocalResponseNorm,
      "nn::local_response_norm(input, size, alpha=1e-4, beta=0.75, k=1.0)", kView);

TM_OP(cdist_backward, CdistBackward, "aten::_cdist_backward(grad, x1, x2, p, cdist)", kPlain,
      kFullFloats);
TM_OP(pdist_backward, PdistBackward, "aten::_pdist_backward(grad, self, p, pdist)", kPlain,
      kFullFloats);

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, cosine_similarity, pdist);
TM_RULE(AutocastRules, Everywhere(Cast::kFloat32), cdist, native_cdist);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_RULE(NestedRules, nested::AlongDim, nn::normalize);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::Loop, this_family);

TM_GRADIENT_IF(
    native_cdist,
    [](const Tensor& x1, const Tensor&, double, std::optional<int64_t>) {
      return kFullFloats.Has(x1.dtype());
    },
    CdistGradient);
TM_GRADIENT(pdist, [](const Backward& out, const Tensor& self, double p) {
  return pdist_backward(out.grad, clang::contiguous(self), p, out.value);
});
TM_GRADIENT(weight_norm_interface,
            [](const Backward& out, const Tensor& v, const Tensor& g, int64_t dim) {
              const Tensor grad = clang::contiguous(out.grad);
              const Tensor dense_v = clang::contiguous(v);
              return out.Each(weight_norm_interface_backward(grad, dense_v, clang::contiguous(g),
                                                             out.values[1], dim));
            });

}  // namespace tensormeta::torch
