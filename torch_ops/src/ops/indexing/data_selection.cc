#include "tensormeta/torch_ops/data_selection.h"

#include <optional>

#include "cuda_rules.h"
#include "family.h"
#include "forms.h"
#include "overlap.h"
#include "regroup.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::torch {
namespace {

constexpr DTypeSet kTestable = kCommonDTypes | kComplex32;
constexpr DTypeSet kSelectable = kAllDTypes - kWideUnsigned - kFloat4E2M1FNX2;
constexpr DTypeSet kComparable = kReals | kBool | kWideUnsigned;

TensorList Columns(const Tensor& a) {
  return clang::NonzeroIndices(a.rank() == 0 ? Flattened(a) : a);
}

Tensor Nonzero(const Tensor& self) { return clang::nonzero(self); }

Value NonzeroOrColumns(const Tensor& self, bool as_tuple) {
  return as_tuple ? Value(Columns(self)) : Value(Nonzero(self));
}

TensorList WhereCondition(const Tensor& condition) {
  TM_CHECK_AS(kDataDependent, context.data_dependent_shapes,
              "torch.where() does not support only specifying a condition: the number of results "
              "depends on the condition's values. Pass both branches, or trace inside "
              "tensormeta.data_dependent_shapes()");
  return Columns(condition);
}

Tensor NonzeroStatic(const Tensor& self, SymInt size, SymInt fill_value) {
  TM_CHECK(size >= 0, "size (", size, ") must not be negative");
  const Device device = self.device();
  if (self.rank() == 0) return clang::empty({size, 0}, kInt64, device);
  // The k-th true element goes to slot k. The others, and those beyond `size`, go to a spare one.
  const Tensor mask = Flattened(clang::convert(self, kBool));
  const Tensor order = clang::cumsum(clang::convert(mask, kInt64), 0) - 1;
  const Tensor slots = clang::where(mask, clang::minimum(order, size), size);
  const Tensor found = clang::scatter(clang::full({size + 1}, -1, kInt64, device), 0, slots,
                                      clang::Iota(self.numel(), device));
  const Tensor flat = clang::narrow(found, 0, 0, size);
  TensorList columns(self.rank());
  Tensor rest = flat;
  for (int64_t dim = self.rank() - 1; dim > 0; --dim) {
    const SymInt length = Max(self.size(dim), 1);
    columns[dim] = clang::remainder(rest, length);
    rest = clang::floor_divide(rest, length);
  }
  columns[0] = rest;
  const Tensor absent = clang::unsqueeze(clang::lt(flat, 0), {1});
  return WithFormat(clang::where(absent, fill_value, clang::stack(columns, 1)),
                    MemoryFormat::kContiguous);
}

Tensor MaskedSelect(const Tensor& self, const Tensor& mask) {
  TM_CHECK(mask.dtype() == kBool, "mask must be bool, not ", mask.dtype());
  CheckSameDevice(self, mask, "input and mask");
  const Shape shape = BroadcastShapes(self.shape(), mask.shape());
  const Tensor positions = Columns(Flattened(clang::expand(mask, shape)))[0];
  return clang::take(Flattened(clang::expand(self, shape)), 0, positions);
}

Tensor MaskedSelectOut(const Tensor& self, const Tensor& mask, const Tensor& out) {
  CheckSameDType(self, out, "input and out");
  CheckNoInternalOverlap(out);
  for (const Tensor& operand : {self, mask}) CheckNoOverlap(out, operand);
  return WriteOut(masked_select, {self, mask}, out, masked_select(self, mask));
}

Tensor Combinations(const Tensor& self, int64_t r, bool with_replacement) {
  TM_CHECK(self.rank() == 1, "the input must have one dimension, and has shape ", self.shape());
  TM_CHECK(r >= 0, "r (", r, ") must not be negative");
  if (r == 0) return clang::empty({0}, self.dtype(), self.device());
  TM_CHECK_AS(kUnsupported, r <= kMaxRank, "r (", r, ") must be at most ", kMaxRank);
  CheckDType(self.dtype(), kSelectable);
  // The positions in a grid of r dimensions whose coordinates rise.
  const SymInt n = self.size(0);
  const Shape grid(r, n);
  Tensor rising = clang::full(grid, true, kBool, self.device());
  SymInt count = n;
  for (int64_t dim = 1; dim < r; ++dim) {
    const Tensor before = clang::positions(grid, dim - 1, self.device());
    const Tensor after = clang::positions(grid, dim, self.device());
    rising = rising & (with_replacement ? clang::le : clang::lt)(before, after);
    count = FloorDiv(count * (with_replacement ? n + dim : Max(n - dim, 0)), dim + 1);
  }
  return clang::take(self, 0, nonzero_static(rising, count));
}

TensorTriple Distinct(const Tensor& self, std::optional<int64_t> dim, bool consecutive) {
  if (dim) return clang::unique(self, *dim, consecutive);
  const auto [values, inverse, counts] = clang::unique(Flattened(self), 0, consecutive);
  return {values, Regrouped(inverse, self.shape()), counts};
}

Value Requested(const TensorTriple& all, bool return_inverse, bool return_counts) {
  const auto& [values, inverse, counts] = all;
  TensorList results = {values};
  if (return_inverse) results.push_back(inverse);
  if (return_counts) results.push_back(counts);
  return results.size() == 1 ? Value(values) : Value(results);
}

TensorTriple EmptyUnlessRequested(const TensorTriple& all, bool return_inverse,
                                  bool return_counts) {
  const auto& [values, inverse, counts] = all;
  const auto nothing = [&all] { return clang::empty({0}, kInt64, std::get<0>(all).device()); };
  return {values, return_inverse ? inverse : nothing(), return_counts ? counts : nothing()};
}

// Eager sorts whether or not it is asked to.
Value Unique(const Tensor& self, bool /*sorted*/, bool return_inverse, bool return_counts,
             std::optional<int64_t> dim) {
  return Requested(Distinct(self, dim, false), return_inverse, return_counts);
}

Value UniqueConsecutive(const Tensor& self, bool return_inverse, bool return_counts,
                        std::optional<int64_t> dim) {
  return Requested(Distinct(self, dim, true), return_inverse, return_counts);
}

TensorTriple AtenUnique2(const Tensor& self, bool /*sorted*/, bool return_inverse,
                         bool return_counts) {
  return EmptyUnlessRequested(Distinct(self, std::nullopt, false), return_inverse, return_counts);
}

TensorPair AtenUnique(const Tensor& self, bool sorted, bool return_inverse) {
  const auto [values, inverse, counts] = AtenUnique2(self, sorted, return_inverse, false);
  return {values, inverse};
}

TensorTriple AtenUniqueDim(const Tensor& self, int64_t dim, bool /*sorted*/,
                           bool /*return_inverse*/, bool /*return_counts*/) {
  return Distinct(self, dim, false);
}

TensorTriple AtenUniqueDimConsecutive(const Tensor& self, int64_t dim, bool /*return_inverse*/,
                                      bool /*return_counts*/) {
  return Distinct(self, dim, true);
}

TensorTriple AtenUniqueConsecutive(const Tensor& self, bool return_inverse, bool return_counts,
                                   std::optional<int64_t> dim) {
  const TensorTriple all = Distinct(self, dim, true);
  const bool by_slices = dim && !(*dim == 0 && self.rank() == 1);
  return by_slices ? all : EmptyUnlessRequested(all, return_inverse, return_counts);
}

}  // namespace

TM_TORCH_FAMILY(data_selection);

TM_OP(nonzero, Nonzero, "nonzero(self)", kMethod | kOut | kExactOut | kOwnLayout, kTestable);
// kView lets the columns share one matrix, as they do in eager.
TM_OP(nonzero_as_tuple, NonzeroOrColumns, "nonzero.as_tuple(self, *, as_tuple)", kMethod | kView,
      kTestable);
TM_OP(where_condition, WhereCondition, "where.condition(condition)", kView, kTestable);
TM_OP(argwhere, Nonzero, "argwhere(self)", kMethod | kOwnLayout, kTestable);
TM_OP(nonzero_static, NonzeroStatic, "nonzero_static(self, *, size, fill_value=-1)",
      kOwnLayout | kMethod | kOut | kExactOut, kTestable);
TM_OP(masked_select, MaskedSelect, "masked_select(self, mask)", kMethod, kSelectable);
TM_OP(masked_select_out, MaskedSelectOut, "masked_select.out(self, mask, *, out)", kWritesOut);
TM_OP(combinations, Combinations, "combinations(self, r=2, with_replacement=False)");

TM_OP(aten_unique, AtenUnique, "_unique(self, sorted=True, return_inverse=False)", kPlain,
      kComparable);
TM_OP(aten_unique2, AtenUnique2,
      "_unique2(self, sorted=True, return_inverse=False, return_counts=False)", kPlain,
      kComparable);
TM_OP(aten_unique_dim, AtenUniqueDim,
      "aten::unique_dim(self, dim, sorted=True, return_inverse=False, return_counts=False)",
      kOwnLayout, kComparable);
TM_OP(aten_unique_dim_consecutive, AtenUniqueDimConsecutive,
      "aten::unique_dim_consecutive(self, dim, return_inverse=False, return_counts=False)",
      kOwnLayout, kComparable);
// Before torch.unique_consecutive, so that the ATen name reaches this one.
TM_OP(aten_unique_consecutive, AtenUniqueConsecutive,
      "aten::unique_consecutive(self, return_inverse=False, return_counts=False, dim=None)",
      kOwnLayout, kComparable);
TM_OP(unique, Unique,
      "unique(self, sorted=True, return_inverse=False, return_counts=False, dim=None)",
      kMethod | kOwnLayout, kComparable);
TM_OP(unique_consecutive, UniqueConsecutive,
      "unique_consecutive(self, return_inverse=False, return_counts=False, dim=None)",
      kMethod | kOwnLayout, kComparable);

TM_RULE(CudaRules, {.order = Order::kColumnMajor}, nonzero_static);

}  // namespace tensormeta::torch
