#include "tensormeta/torch_ops/sorting.h"

#include "autocast_tables.h"
#include "backward_ops.h"
#include "nested/rules.h"
#include "reducing.h"
#include "tensormeta/prims/reductions.h"
#include "tensormeta/prims/sorting.h"

namespace tensormeta::torch {
namespace {

using namespace reducing;

TensorPair OnlyElement(const Tensor& self) {
  return {self, clang::full({}, 0, kInt64, self.device())};
}

TensorPair Sort(const Tensor& self, int64_t dim, bool descending) {
  dim = CanonicalDim(dim, self.rank());
  CheckOrdered(self.dtype());
  if (self.rank() == 0) return OnlyElement(self);
  CheckDType(self.dtype(), prims::sort.dtypes());
  return prims::sort(self, dim, descending);
}

TensorPair SortStable(const Tensor& self, std::optional<bool> /*stable*/, int64_t dim,
                      bool descending) {
  return Sort(self, dim, descending);
}

Tensor ArgSort(const Tensor& self, int64_t dim, bool descending) {
  return std::get<1>(Sort(self, dim, descending));
}

Tensor ArgSortStable(const Tensor& self, bool /*stable*/, int64_t dim, bool descending) {
  return ArgSort(self, dim, descending);
}

Tensor MSort(const Tensor& self) { return std::get<0>(Sort(self, 0, false)); }

TensorPair TopK(const Tensor& self, SymInt k, int64_t dim, bool largest, bool sorted) {
  const SymInt size = SizeAlong(self, dim);
  TM_CHECK(Require(k >= 0) && Require(k <= size), "k (", k, ") must be from 0 to the size of ",
           "dimension ", dim, " (", size, ")");
  CheckOrdered(self.dtype());
  if (self.rank() == 0) return OnlyElement(self);
  CheckDType(self.dtype(), prims::topk.dtypes());
  return prims::topk(self, k, CanonicalDim(dim, self.rank()), largest, sorted);
}

// Sorts along `dim`, and takes the element of each row at the rank that `choose` gives: a number,
// or a tensor that has size 1 along `dim`. It gets the sorted values and the canonical dimension.
TensorPair OrderStatistic(const Tensor& self, int64_t dim, bool keepdim,
                          absl::FunctionRef<Operand(const Tensor&, int64_t)> choose) {
  dim = CanonicalDim(dim, self.rank());
  if (self.rank() == 0) return OnlyElement(self);
  CheckNotEmptyAlong(self, {dim});
  const auto [values, indices] = prims::sort(self, dim, false);
  const Operand rank = choose(values, dim);
  const auto take = [&](const Tensor& a) {
    const Tensor kept = rank.is_tensor() ? clang::gather(a, dim, rank.tensor())
                                         : clang::narrow(a, dim, ToSymInt(rank.number()), 1);
    // A copy, so that the result does not hold on to the whole sorted tensor.
    const Tensor own = rank.is_tensor() ? kept : clang::clone(kept, MemoryFormat::kContiguous);
    return keepdim ? own : clang::squeeze(own, {dim});
  };
  return {take(values), take(indices)};
}

TensorPair KthValue(const Tensor& self, SymInt k, int64_t dim, bool keepdim) {
  const SymInt size = SizeAlong(self, dim);
  CheckNotEmptyAlong(self, SortedDims({dim}, self.rank()));
  TM_CHECK(Require(k >= 1) && Require(k <= size), "k (", k, ") must be from 1 to the size of ",
           "dimension ", dim, " (", size, ")");
  return OrderStatistic(self, dim, keepdim, [&](const Tensor&, int64_t) { return k - 1; });
}

Tensor CountNumbers(const Tensor& a, int64_t dim) {
  return clang::sum(clang::convert(clang::eq(a, a), kInt64), {dim}, true);
}

// The lower of two middle elements. Unless NaN is skipped, a row that has one gives its first.
template <bool kSkipNan>
Operand MiddleRank(const Tensor& sorted, int64_t dim) {
  const SymInt middle = FloorDiv(sorted.size(dim) - 1, 2);
  if (!IsFloating(sorted.dtype())) return middle;
  const Tensor count = CountNumbers(sorted, dim);
  if (kSkipNan) return clang::floor_divide(clang::maximum(count - 1, 0), 2);
  return clang::where(clang::eq(count, sorted.size(dim)), middle, count);
}

template <bool kSkipNan>
TensorPair MedianAlong(const Tensor& self, int64_t dim, bool keepdim) {
  return OrderStatistic(self, dim, keepdim, MiddleRank<kSkipNan>);
}

template <bool kSkipNan>
Tensor MedianOfAll(const Tensor& self) {
  // No elements give NaN, as their mean does.
  if (Guard(self.numel() == 0))
    return clang::convert(clang::mean(self, AllDims(self)), self.dtype());
  return std::get<0>(MedianAlong<kSkipNan>(clang::flatten(self), 0, false));
}

// The end of the first longest run of equal values.
Operand CommonestRank(const Tensor& sorted, int64_t dim) {
  const Tensor positions = clang::positions(sorted.shape(), dim, sorted.device());
  const Tensor previous =
      clang::take(sorted, dim, clang::flatten(clang::maximum(positions - 1, 0)));
  const Tensor starts = clang::where(clang::ne(sorted, previous), positions, 0);
  return clang::argmax(positions - prims::cummax(starts, dim), dim, true);
}

TensorPair Mode(const Tensor& self, int64_t dim, bool keepdim) {
  return OrderStatistic(self, dim, keepdim, CommonestRank);
}

// The fractions, as a tensor of the input's dtype.
Tensor Fractions(const Tensor& self, const Operand& q) {
  if (!q.is_tensor()) {
    TM_CHECK_TYPE(!q.number().is_complex(), "q must be real, not ", q.number());
    TM_CHECK(q.number() >= 0 & q.number() <= 1, "q (", q.number(), ") must be from 0 to 1");
    return clang::Full({}, q.number(), self);
  }
  TM_CHECK(q.tensor().rank() <= 1, "q must be a number or a vector, and has shape ", q.shape());
  CheckSameDType(self, q.tensor(), "input and q");
  CheckSameDevice(self, q.tensor(), "input and q");
  return q.tensor();
}

// The values at the fractional `ranks` of the last dimension.
Tensor Interpolate(const Tensor& sorted, const Tensor& ranks, std::string_view interpolation) {
  const auto at = [&](const Tensor& rank) {
    return clang::gather(sorted, -1, clang::convert(rank, kInt64));
  };
  if (interpolation == "lower") return at(clang::floor(ranks));
  if (interpolation == "higher") return at(clang::ceil(ranks));
  if (interpolation == "nearest") return at(clang::round(ranks));
  TM_CHECK(interpolation == "linear" || interpolation == "midpoint",
           "interpolation must be 'linear', 'lower', 'higher', 'midpoint' or 'nearest', not ",
           Quoted(interpolation));
  const Tensor floor = clang::floor(ranks);
  const Tensor below = at(floor);
  const Tensor above = at(clang::ceil(ranks));
  const Tensor gap = above - below;
  if (interpolation == "midpoint") return above - gap * 0.5;
  const Tensor weight = ranks - floor;
  return clang::where(clang::lt(weight, 0.5), below + gap * weight, above - gap * (1 - weight));
}

template <bool kSkipNan>
Tensor Quantile(const Tensor& self, const Operand& q, std::optional<int64_t> dim, bool keepdim,
                std::string_view interpolation) {
  TM_CHECK(self.numel() != 0, "an empty tensor has no quantiles");
  CheckDType(self.dtype(), kFullFloats);
  const Tensor fractions = Fractions(self, q);
  const Dims dims = dim ? SortedDims({*dim}, self.rank()) : AllDims(self);
  const Tensor rows =
      dim ? clang::movedim(AtLeastVector(self), {*dim}, {-1}) : clang::flatten(self);
  const Tensor sorted = std::get<0>(prims::sort(rows, rows.rank() - 1, false));

  const SymInt last = sorted.size(-1) - 1;
  const Tensor count = CountNumbers(sorted, -1);
  const Tensor ranks =
      kSkipNan ? clang::maximum(count - 1, 0) * AtLeastVector(fractions)
               : clang::where(clang::gt(count, last), AtLeastVector(fractions) * last, last);
  const Tensor found =
      WithFormat(Interpolate(sorted, ranks, interpolation), MemoryFormat::kContiguous);
  const Tensor shaped =
      clang::reshape(found, Joined(ReducedShape(self, dims, keepdim), fractions.shape()));
  return fractions.rank() == 0 ? shaped : clang::movedim(shaped, {-1}, {0});
}

constexpr Trait kForms = kMethod | kOut | kExactOut;

}  // namespace

TM_TORCH_FAMILY(sorting);

TM_OP(sort, Sort, "sort(self, dim=-1, descending=False) -> (values, indices)", kForms | kLikeInput);
TM_OP(sort_stable, SortStable,
      "sort.stable(self, *, stable, dim=-1, descending=False) -> (values, indices)",
      kForms | kLikeInput);
TM_OP(argsort, ArgSort, "argsort(self, dim=-1, descending=False)", kMethod | kLikeInput);
TM_OP(argsort_stable, ArgSortStable, "argsort.stable(self, *, stable, dim=-1, descending=False)",
      kForms | kLikeInput);
TM_OP(msort, MSort, "msort(self)", kForms | kLikeInput);

TM_OP(topk, TopK, "topk(self, k, dim=-1, largest=True, sorted=True) -> (values, indices)", kForms);
TM_OP(kthvalue, KthValue, "kthvalue(self, k, dim=-1, keepdim=False) -> (values, indices)", kForms,
      kReals);

TM_OP(median, MedianOfAll<false>, "median(self)", kMethod, kReals);
TM_OP(median_dim, MedianAlong<false>, "median.dim(self, dim, keepdim=False) -> (values, indices)",
      kForms, kReals);
TM_OP(nanmedian, MedianOfAll<true>, "nanmedian(self)", kMethod, kReals);
TM_OP(nanmedian_dim, MedianAlong<true>,
      "nanmedian.dim(self, dim, keepdim=False) -> (values, indices)", kForms, kReals);
TM_OP(mode, Mode, "mode(self, dim=-1, keepdim=False) -> (values, indices)", kForms, kReals | kBool);

TM_OP(quantile, Quantile<false>,
      "quantile(self, q, dim=None, keepdim=False, *, interpolation='linear')", kForms | kOwnLayout);
TM_OP(nanquantile, Quantile<true>,
      "nanquantile(self, q, dim=None, keepdim=False, *, interpolation='linear')",
      kForms | kOwnLayout);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, quantile, nanquantile);
TM_RULE(NestedRules, nested::AlongDim, sort, sort_stable, argsort, argsort_stable, topk);

TM_GRADIENT(median, SharedAmongEqual);
TM_GRADIENT(nanmedian, SharedAmongEqual);

}  // namespace tensormeta::torch
