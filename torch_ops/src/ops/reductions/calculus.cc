#include "tensormeta/torch_ops/calculus.h"

#include <vector>

#include "reducing.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/torch_ops/joins.h"
#include "tensormeta/torch_ops/scans.h"

namespace tensormeta::torch {
namespace {

using namespace reducing;

Tensor Earlier(const Tensor& a, int64_t dim) { return clang::slice(a, dim, 0, -1); }
Tensor Later(const Tensor& a, int64_t dim) { return clang::slice(a, dim, 1); }

Tensor Steps(const Tensor& a, int64_t dim) {
  const Tensor later = Later(a, dim);
  return later - Earlier(a, dim);
}

Tensor NeighbourSums(const Tensor& a, int64_t dim) {
  const Tensor earlier = Earlier(a, dim);
  return earlier + Later(a, dim);
}

Tensor Diff(const Tensor& self, int64_t n, int64_t dim, const MaybeTensor& prepend,
            const MaybeTensor& append) {
  TM_CHECK(self.rank() > 0, "a 0-d tensor has no neighbours to subtract");
  TM_CHECK(n >= 0, "n (", n, ") must not be negative");
  if (n == 0 && !prepend && !append) return self;
  dim = CanonicalDim(dim, self.rank());
  TensorList parts;
  for (const MaybeTensor& part : {prepend, MaybeTensor(self), append}) {
    if (!part) continue;
    TM_CHECK(part->rank() == self.rank() && Require(Equal(WithoutDims(part->shape(), {dim}),
                                                          WithoutDims(self.shape(), {dim}))),
             "prepend and append may differ from input only in dimension ", dim);
    parts.push_back(*part);
  }
  if (n == 0) return self;
  Tensor result = parts.size() == 1 ? self : cat(parts, dim);
  constexpr int64_t kHighestOrder = 1000;
  TM_CHECK_AS(kUnsupported, n <= kHighestOrder || Provable(result.size(dim) <= kHighestOrder),
              "n may be at most ", kHighestOrder);
  for (int64_t order = 0; order < n && !Provable(result.size(dim) == 0); ++order) {
    const Tensor later = Later(result, dim);
    result = (result.dtype() == kBool ? clang::ne : clang::sub)(later, Earlier(result, dim));
  }
  return result;
}

// Estimates of the derivative along one dimension: at its first point, inside, and at its last.
class Slopes {
 public:
  Slopes(const Tensor& samples, int64_t dim) : samples_(samples), dim_(dim) {}

  TensorList Even(const Scalar& step, int64_t edge_order) const {
    const Tensor inside = (Inside(2) - Inside(0)) / 2 / step;
    if (edge_order == 1) return {(At(1) - At(0)) / step, inside, (At(-1) - At(-2)) / step};
    return {(-1.5 * At(0) + 2 * At(1) - 0.5 * At(2)) / step, inside,
            (1.5 * At(-1) - 2 * At(-2) + 0.5 * At(-3)) / step};
  }

  TensorList Uneven(const Tensor& coordinates, int64_t edge_order) const {
    CheckSameDevice(samples_, coordinates, "input and spacing");
    TM_CHECK(coordinates.rank() == 1 && Require(coordinates.size(0) == samples_.size(dim_)),
             "spacing must have a coordinate for each of the ", samples_.size(dim_),
             " points of dimension ", dim_, ", and has shape ", coordinates.shape());
    const Tensor steps = Steps(coordinates, 0);
    const Tensor aligned = clang::unsqueeze(steps, OtherDims(samples_.rank(), {dim_}));
    const Tensor before = Earlier(aligned, dim_);
    const Tensor after = Later(aligned, dim_);
    const Tensor span = before + after;
    const Tensor inside = -after / (before * span) * Inside(0) +
                          (after - before) / (before * after) * Inside(1) +
                          before / (after * span) * Inside(2);
    const auto step = [&](int64_t i) { return clang::select(steps, 0, i); };
    if (edge_order == 1) return {(At(1) - At(0)) / step(0), inside, (At(-1) - At(-2)) / step(-1)};
    return {Inward(0, 1, step(0), step(1)), inside, -Inward(-1, -1, step(-1), step(-2))};
  }

 private:
  Tensor At(int64_t index) const { return clang::narrow(samples_, dim_, index, 1); }
  Tensor Inside(int64_t first) const {
    return clang::narrow(samples_, dim_, first, samples_.size(dim_) - 2);
  }

  // The slope at `end` of the parabola through three points, going in `direction`.
  Tensor Inward(int64_t end, int64_t direction, const Tensor& near, const Tensor& far) const {
    const Tensor span = near + far;
    return -(2.0 * near + far) / (near * span) * At(end) +
           span / (near * far) * At(end + direction) -
           near / (far * span) * At(end + 2 * direction);
  }

  Tensor samples_;
  int64_t dim_;
};

TensorList Gradient(const Tensor& self, const Value& spacing, MaybeInts dim, int64_t edge_order) {
  TM_CHECK(self.dtype() != kUInt8, "input must be signed: convert it with .float()");
  TM_CHECK(edge_order == 1 || edge_order == 2, "edge_order must be 1 or 2, not ", edge_order);
  const Dims dims = dim ? CanonicalDims(*dim, self.rank()) : AllDims(self);
  Value step = spacing.is_none() ? Value(1.0) : spacing;
  if (step.is_tensor() && step.tensor().rank() == 0) step = ReadScalar(step.tensor());
  TM_CHECK_TYPE(step.is_number() || HasType(step, {ParamType::kScalars}) ||
                    HasType(step, {ParamType::kTensors}),
                "spacing must be a number, a list of numbers or a list of tensors");
  const std::vector<Value> steps = step.is_list() ? step.Items() : std::vector(dims.size(), step);
  TM_CHECK(steps.size() == dims.size(), "spacing must have an entry for each of the ", dims.size(),
           " dimensions, and has ", steps.size());
  TensorList results;
  for (size_t i = 0; i < dims.size(); ++i) {
    TM_CHECK(self.size(dims[i]) > edge_order, "dimension ", dims[i],
             " needs more than edge_order (", edge_order, ") points, and has ", self.size(dims[i]));
    const Slopes slopes(self, dims[i]);
    results.push_back(cat(steps[i].is_tensor() ? slopes.Uneven(steps[i].tensor(), edge_order)
                                               : slopes.Even(steps[i].number(), edge_order),
                          dims[i]));
  }
  return results;
}

// Twice the area of each trapezoid.
Tensor DoubleAreas(const Tensor& y, const Tensor& x, int64_t dim) {
  TM_CHECK(x.dtype() != kBool && y.dtype() != kBool, "x and y must not be bool");
  const SymInt points = y.size(dim);
  TM_CHECK(x.rank() != 1 || Require(x.size(0) == points), "x must have an entry for each of the ",
           points, " points, and has ", x.size(0));
  const Dims added = x.rank() == 1 ? OtherDims(y.rank(), {dim}) : DimRange(x.rank(), y.rank());
  const Tensor aligned =
      clang::unsqueeze(x, x.rank() == 1 ? added : DimRange(0, std::ssize(added)));
  const Tensor widths = Steps(aligned, dim);
  return NeighbourSums(y, dim) * widths;
}

void CheckStep(const Tensor& y, const Scalar& dx) {
  TM_CHECK(y.dtype() != kBool, "y must not be bool");
  TM_CHECK(!dx.is_bool() && !dx.is_complex(), "dx must be an integer or a float, not ", dx);
}

// With no points, eager returns zeros of y's own dtype before it checks anything.
Tensor NoArea(const Tensor& y, int64_t dim) {
  return clang::Full(WithoutDims(y.shape(), {dim}), 0, y);
}

Tensor Trapezoid(const Tensor& y, const Tensor& x, int64_t dim) {
  dim = CanonicalDim(dim, y.rank());
  if (Guard(y.size(dim) == 0)) return NoArea(y, dim);
  return sum(DoubleAreas(y, x, dim), Ints{dim}) / 2.0;
}

Tensor TrapezoidEven(const Tensor& y, const Scalar& dx, int64_t dim) {
  dim = CanonicalDim(dim, y.rank());
  if (Guard(y.size(dim) == 0)) return NoArea(y, dim);
  CheckStep(y, dx);
  const Tensor first = clang::select(y, dim, 0);
  const Tensor ends = first + clang::select(y, dim, -1);
  const Tensor total = sum(y, Ints{dim});
  return (total - ends * 0.5) * dx;
}

Tensor CumulativeTrapezoid(const Tensor& y, const Tensor& x, int64_t dim) {
  dim = CanonicalDim(dim, y.rank());
  return cumsum(DoubleAreas(y, x, dim), dim) / 2.0;
}

Tensor CumulativeTrapezoidEven(const Tensor& y, const Scalar& dx, int64_t dim) {
  CheckStep(y, dx);
  return cumsum(NeighbourSums(y, dim) * (dx / Scalar(2)), dim);
}

}  // namespace

TM_TORCH_FAMILY(calculus);

TM_OP(diff, Diff, "diff(self, n=1, dim=-1, prepend=None, append=None)",
      kMethod | kOut | kOwnLayout);
TM_OP(gradient, Gradient, "gradient(self, *, spacing=None, dim=None, edge_order=1)", kOwnLayout);

TM_OP(trapezoid, Trapezoid, "trapezoid.x(y, x, *, dim=-1)");
TM_OP(trapezoid_dx, TrapezoidEven, "trapezoid.dx(y, *, dx=1, dim=-1)");
TM_OP(cumulative_trapezoid, CumulativeTrapezoid, "cumulative_trapezoid.x(y, x, *, dim=-1)");
TM_OP(cumulative_trapezoid_dx, CumulativeTrapezoidEven,
      "cumulative_trapezoid.dx(y, *, dx=1, dim=-1)");

TM_ALIAS("trapz", "trapezoid");

}  // namespace tensormeta::torch
