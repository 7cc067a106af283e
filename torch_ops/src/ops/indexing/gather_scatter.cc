#include "tensormeta/torch_ops/gather_scatter.h"

#include <algorithm>
#include <limits>

#include "advanced_index.h"
#include "autocast_tables.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"
#include "family.h"
#include "overlap.h"
#include "regroup.h"

namespace tensormeta::torch {
namespace {

// All these ops count a 0-d tensor as a vector of one element.
Tensor AtLeast1d(const Tensor& a) { return a.rank() == 0 ? clang::unsqueeze(a, {0}) : a; }
Shape ShapeAtLeast1d(const Tensor& a) { return a.rank() == 0 ? Shape{1} : ToShape(a.shape()); }

void CheckIndexType(const Tensor& self, const Tensor& index) {
  TM_CHECK(index.dtype() == kInt64 || index.dtype() == kInt32, "index must be int64 or int32, not ",
           index.dtype());
  CheckSameDevice(self, index, "input and index");
}

void CheckSourceType(const Tensor& self, const Tensor& source) {
  CheckSameDType(self, source, "input and source");
  CheckSameDevice(self, source, "input and source");
}

void CheckPositions(const Tensor& self, int64_t dim, const Tensor& index, ErrorKind kind) {
  if (self.rank() > 0 && Provable(self.size(dim) == 0) && !Require(index.numel() == 0)) {
    Fail(kind, {__FILE__, __LINE__},
         {"dimension ", dim, " is empty, so every position is out of range"});
  }
  if (Provable(self.numel() > 0)) CheckKnownPositions(index, 0, ShapeAtLeast1d(self)[dim], kind);
}

// Eager asks nothing of an empty index, not even that it hold integers.
bool IsEmpty(const Tensor& index) { return Provable(index.numel() == 0); }

Tensor Gather(const Tensor& self, int64_t dim, const Tensor& index, bool /*sparse_grad*/) {
  dim = CanonicalDim(dim, self.rank());
  if (IsEmpty(index)) return Regrouped(clang::narrow(AtLeast1d(self), 0, 0, 0), index.shape());
  CheckIndexType(self, index);
  CheckPositions(self, dim, index, ErrorKind::kRuntime);
  return clang::gather(self, dim, index);
}

Tensor TakeAlongDim(const Tensor& self, const Tensor& indices, std::optional<int64_t> along) {
  TM_CHECK(!along || self.rank() == indices.rank(), "input and indices must have the same rank, ",
           "not ", self.rank(), " and ", indices.rank());
  TM_CHECK(!along || indices.dtype() == kInt64, "indices must be int64, not ", indices.dtype());
  if (!along)
    return Gather(clang::view(self, {self.numel()}), 0, clang::view(indices, {indices.numel()}),
                  false);
  const int64_t dim = CanonicalDim(*along, self.rank());
  const SymInt size = self.size(dim);
  const Shape shape =
      BroadcastShapes(WithSize(self.shape(), dim, 1), WithSize(indices.shape(), dim, 1));
  const Tensor wrapped = clang::remainder(indices, Max(size, 1));
  return Gather(clang::expand(self, WithSize(shape, dim, size)), dim,
                clang::expand(wrapped, WithSize(shape, dim, indices.size(dim))), false);
}

// The part of `src` that `index` places.
Tensor PlacedPart(const Tensor& src, const Tensor& index) {
  const Shape shape = ShapeAtLeast1d(index);
  Tensor part = AtLeast1d(src);
  TM_CHECK(part.rank() == std::ssize(shape), "index ", index.shape(), " and src ", src.shape(),
           " must have the same rank");
  for (int64_t dim = 0; dim < part.rank(); ++dim) {
    TM_CHECK(shape[dim] <= part.size(dim), "index ", index.shape(), " must be no larger than src, ",
             src.shape());
    part = clang::narrow(part, dim, 0, shape[dim]);
  }
  return part;
}

bool IsExtreme(std::string_view reduce) { return reduce == "amax" || reduce == "amin"; }

void CheckReducible(const Tensor& self, std::string_view reduce) {
  if (IsExtreme(reduce)) CheckDType(self.dtype(), kReals | kBool);
  if (reduce == "mean") CheckDType(self.dtype(), kNumbers);
}

// A start that takes no gradient and never wins. As in eager, an element that is left out still
// counts among the equal extremes that share the gradient.
Tensor StartOfExtreme(const Tensor& self, int64_t dim, const Tensor& index, const Operand& source,
                      std::string_view reduce) {
  Tensor replacements;
  {
    const Scoped no_grad(context.grad_enabled, false);
    const double loser = (reduce == "amax" ? -1 : 1) * std::numeric_limits<double>::infinity();
    const Tensor cleared = clang::scatter(self, dim, index, loser);
    const Tensor is_tied = clang::eq(self, clang::scatter(cleared, dim, index, source, reduce));
    replacements = clang::gather(clang::where(is_tied, self, loser), dim, index);
  }
  return clang::scatter(self, dim, index, replacements);
}

// `reduce` is one of clang::scatter's, or "mean".
Tensor Reduced(const Tensor& self, int64_t dim, const Tensor& index, const Operand& source,
               std::string_view reduce, bool include_self) {
  Tensor start = self;
  if (!include_self && IsExtreme(reduce) && source.is_tensor() &&
      IsDifferentiated(self, source.tensor())) {
    start = StartOfExtreme(self, dim, index, source, reduce);
  } else if (!include_self) {
    // Any one of the candidates is as good a start for an extreme as an infinity.
    start =
        clang::scatter(self, dim, index, IsExtreme(reduce) ? source : Operand(reduce == "prod"));
  }
  if (reduce != "mean") return clang::scatter(start, dim, index, source, reduce);
  const Tensor total = clang::scatter(clang::Widen(start), dim, index, source, "sum");
  const Tensor own = clang::full(self.shape(), include_self, kInt64, self.device());
  const Tensor count = clang::maximum(clang::scatter(own, dim, index, 1, "sum"), 1);
  return clang::convert(IsInexact(self.dtype()) ? total / count : clang::floor_divide(total, count),
                        self.dtype());
}

Tensor Scattered(const Tensor& self, int64_t dim, const Tensor& index, const Operand& src,
                 std::string_view reduce, bool include_self = true) {
  dim = CanonicalDim(dim, self.rank());
  if (src.is_tensor()) CheckSourceType(self, src.tensor());
  if (IsEmpty(index)) return self;
  CheckIndexType(self, index);
  CheckPositions(self, dim, index, ErrorKind::kRuntime);
  if (!src.is_tensor()) CheckFits(src.number(), self.dtype());
  return Reduced(self, dim, index, src.is_tensor() ? PlacedPart(src.tensor(), index) : src, reduce,
                 include_self);
}

std::string_view Combiner(std::optional<std::string_view> reduce) {
  if (!reduce) return "replace";
  TM_CHECK(reduce == "add" || reduce == "multiply",
           "reduce must be 'add' or 'multiply': scatter_reduce has others");
  return reduce == "add" ? "sum" : "prod";
}

Tensor Scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
               std::optional<std::string_view> reduce) {
  return Scattered(self, dim, index, src, Combiner(reduce));
}

Tensor ScatterValue(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                    std::optional<std::string_view> reduce) {
  return Scattered(self, dim, index, value, Combiner(reduce));
}

Tensor ScatterAdd(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  return Scattered(self, dim, index, src, "sum");
}

Tensor ScatterReduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                     std::string_view reduce, bool include_self) {
  if (reduce == "max" || reduce == "min") reduce = reduce == "max" ? "amax" : "amin";
  TM_CHECK(IsExtreme(reduce) || reduce == "sum" || reduce == "prod" || reduce == "mean",
           "reduce must be 'sum', 'prod', 'mean', 'amax' or 'amin'");
  CheckReducible(self, reduce);
  return Scattered(self, dim, index, src, reduce, include_self);
}

void CheckIsVector(const Tensor& index) {
  TM_CHECK_INDEX(index.rank() <= 1, "index ", index.shape(), " may have at most one dimension");
}

Tensor IndexSelect(const Tensor& self, int64_t dim, const Tensor& index) {
  dim = CanonicalDim(dim, self.rank());
  CheckIsVector(index);
  CheckIndexType(self, index);
  TM_CHECK(self.rank() > 0 || Require(index.numel() == 1), "a 0-d input takes one index, not ",
           index.numel());
  CheckPositions(self, dim, index, ErrorKind::kRuntime);
  return clang::take(self, dim, self.rank() == 0 ? Regrouped(index, {}) : AtLeast1d(index));
}

// Updates one slice of `self` for each position in the vector `index`.
Tensor SlicesReduced(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                     std::string_view reduce, bool include_self = true) {
  const Shape shape = ShapeAtLeast1d(source);
  const Tensor spread = clang::expand(AlongDim(index, dim, std::ssize(shape)), shape);
  return Reduced(self, dim, spread, source, reduce, include_self);
}

void CheckSlices(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  const Shape shape = WithSize(ShapeAtLeast1d(self), dim, index.numel());
  TM_CHECK(Equal(ShapeAtLeast1d(source), shape), "source must have one slice of the input for ",
           "each index, so shape ", shape, ", not ", source.shape());
}

void CheckAccumulatedSlices(const Tensor& self, int64_t dim, const Tensor& index,
                            const Tensor& source) {
  CheckIsVector(index);
  CheckIndexType(self, index);
  CheckSourceType(self, source);
  TM_CHECK(self.rank() == source.rank(), "input and source must have the same rank, not ",
           self.rank(), " and ", source.rank());
  CheckSlices(self, dim, index, source);
  CheckPositions(self, dim, index, ErrorKind::kIndex);
}

Tensor IndexAdd(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                const Scalar& alpha) {
  dim = CanonicalDim(dim, self.rank());
  CheckAccumulatedSlices(self, dim, index, source);
  CheckFits(alpha, self.dtype(), "alpha");
  const Tensor scaled = alpha.Is(1) ? source : source * CastNumber(alpha, self.dtype());
  return SlicesReduced(self, dim, index, scaled, "sum");
}

Tensor IndexReduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                   std::string_view reduce, bool include_self) {
  TM_CHECK(reduce == "prod" || reduce == "mean" || IsExtreme(reduce),
           "reduce must be 'prod', 'mean', 'amax' or 'amin': index_add sums");
  dim = CanonicalDim(dim, self.rank());
  CheckAccumulatedSlices(self, dim, index, source);
  CheckReducible(self, reduce);
  if (!include_self) CheckDType(self.dtype(), kReals);
  return SlicesReduced(self, dim, index, source, reduce, include_self);
}

Tensor IndexCopy(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  dim = CanonicalDim(dim, self.rank());
  CheckIsVector(index);
  TM_CHECK_INDEX(source.rank() == self.rank() || std::min(source.rank(), self.rank()) == 0,
                 "input and source must have the same rank, not ", self.rank(), " and ",
                 source.rank());
  TM_CHECK(index.dtype() == kInt64, "index must be int64, not ", index.dtype());
  CheckSourceType(self, source);
  const Shape shape = ShapeAtLeast1d(source);
  TM_CHECK(Equal(WithoutDims(shape, {dim}), WithoutDims(self.shape(), {dim})), "input ",
           self.shape(), " and source ", source.shape(), " may differ only in dimension ", dim);
  TM_CHECK_INDEX(dim >= std::ssize(shape) || Require(shape[dim] == index.numel()), "there are ",
                 index.numel(), " indices for the ", shape[dim], " slices of source");
  CheckSlices(self, dim, index, source);
  CheckPositions(self, dim, index, ErrorKind::kIndex);
  return SlicesReduced(self, dim, index, source, "replace");
}

Tensor IndexFill(const Tensor& self, int64_t dim, const Tensor& index, const Operand& value) {
  TM_CHECK(value.shape().empty(), "value must be a number or a 0-d tensor, not ", value);
  TM_CHECK_INDEX(index.dtype() == kInt64, "index must be int64, not ", index.dtype());
  TM_CHECK(value.kind() != NumberKind::kComplex || IsComplex(self.dtype()),
           "a complex value cannot be stored in ", self.dtype());
  dim = CanonicalDim(dim, self.rank());
  TM_CHECK(index.rank() <= 1, "index ", index.shape(), " may have at most one dimension");
  CheckSameDevice(self, index, "input and index");
  if (!value.is_tensor()) CheckFits(value.number(), self.dtype());
  const Tensor filled = WithIndexed(AtLeast1d(self), {{dim}, {index}}, value, false);
  return Regrouped(filled, self.shape());
}

constexpr DTypeSet kSliceDTypes = kCommonDTypes | kComplex32;
constexpr Trait kReads = kMethod | kOut | kExactOut | kNoOverlap;
constexpr Trait kUpdates = kReads | kInPlace;

void CheckBoolReduction(Values args) {
  const std::string_view reduce = args[4].string();
  TM_CHECK_AS(kNotImplemented, args[0].tensor().dtype() != kBool || reduce == "sum",
              "CUDA reduces bool tensors only by 'sum': convert them to uint8");
}

// A position that is named twice is filled once.
Gradients IndexFillGradient(const Backward& out, const Tensor& /*self*/, int64_t dim,
                            const Tensor& index, const Operand& /*value*/) {
  const auto of_value = [&] {
    const Tensor none = clang::full(out.grad.shape(), false, kBool, out.grad.device());
    return clang::where(index_fill(none, dim, index, true), out.grad, 0);
  };
  return out.Each([&] { return index_fill(out.grad, dim, index, 0); }, kNoGradient, of_value);
}

}  // namespace

TM_TORCH_FAMILY(gather_scatter);

TM_OP(gather, Gather, "gather(self, dim, index, *, sparse_grad=False)", kReads, kCommonDTypes);
TM_OP(take_along_dim, TakeAlongDim, "take_along_dim(self, indices, dim=None)", kReads,
      kCommonDTypes);
TM_OP(scatter, Scatter, "scatter.src(self, dim, index, src, *, reduce=None)", kUpdates,
      kCommonDTypes);
TM_OP(scatter_value, ScatterValue, "scatter.value(self, dim, index, value, *, reduce=None)",
      kUpdates, kCommonDTypes);
TM_OP(scatter_add, ScatterAdd, "scatter_add(self, dim, index, src)", kUpdates, kCommonDTypes);
TM_OP(scatter_reduce, ScatterReduce,
      "scatter_reduce(self, dim, index, src, reduce, *, include_self=True)", kUpdates,
      kCommonDTypes);

TM_OP(index_select, IndexSelect, "index_select(self, dim, index)", kReads);
TM_OP(index_add, IndexAdd, "index_add(self, dim, index, source, *, alpha=1)", kUpdates,
      kSliceDTypes);
TM_OP(index_copy, IndexCopy, "index_copy(self, dim, index, source)", kUpdates, kSliceDTypes);
TM_OP(index_reduce, IndexReduce,
      "index_reduce(self, dim, index, source, reduce, *, include_self=True)", kUpdates,
      kCommonDTypes);
TM_OP(index_fill, IndexFill, "index_fill(self, dim, index, value)",
      kMethod | kInPlace | kNoOverlap | kLikeInput, kSliceDTypes);

TM_RULE(AutocastRules, {.accelerator = Cast::kWidest}, scatter_add);
TM_RULE(AutocastRules, {.cpu = Cast::kWidest}, index_copy);
TM_RULE(CudaRules, {.check = CheckBoolReduction}, scatter_reduce);

TM_GRADIENT(index_fill, IndexFillGradient);
TM_GRADIENT_IF(
    gather, [](const Tensor&, int64_t, const Tensor&, bool sparse_grad) { return sparse_grad; },
    [](const Backward& out) -> Tensor { out.NotImplemented("sparse_grad=True"); });

}  // namespace tensormeta::torch
