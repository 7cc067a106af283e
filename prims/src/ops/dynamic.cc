#include "tensormeta/prims/dynamic.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "folding.h"
#include "prims/internal/flop_rules.h"
#include "prims/internal/view_inverses.h"
#include "tensormeta/meta/known_values.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

void CheckWindow(const Tensor& a, SymInts starts, SymInts sizes) {
  TM_CHECK(std::ssize(starts) == a.rank() && std::ssize(sizes) == a.rank(),
           "the window must have a start and a size for each dimension");
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    TM_CHECK(Require(sizes[dim] >= 0) && Require(starts[dim] >= 0) &&
                 Require(starts[dim] <= a.size(dim) - sizes[dim]),
             "the window must lie within dimension ", dim);
  }
}

Tensor DynamicSlice(const Tensor& a, SymInts starts, SymInts sizes) {
  CheckWindow(a, starts, sizes);
  SymInt offset = a.offset();
  for (int64_t dim = 0; dim < a.rank(); ++dim) offset += starts[dim] * a.stride(dim);
  return a.View(sizes, a.strides(), offset);
}

Tensor DynamicUpdateSlice(const Tensor& a, const Tensor& update, SymInts starts) {
  CheckWindow(a, starts, update.shape());
  CheckSameDType(a, update, "a and update");
  CheckSameDevice(a, update, "a and update");
  return Tensor(a.shape(), a.dtype(), a.device());
}

// The positions at which `a` is true, if they are the same in every run.
std::optional<std::vector<Dims>> KnownPositions(const Tensor& a) {
  const std::optional<std::vector<Scalar>> values = KnownValues(a);
  if (!values || !std::ranges::all_of(*values, &Scalar::is_constant)) return std::nullopt;
  std::vector<Dims> positions;
  auto value = values->begin();
  ForEachPosition(a.shape(), [&](Ints position) {
    if (!(value++)->Is(0)) positions.emplace_back(position.begin(), position.end());
  });
  return positions;
}

Tensor Nonzero(const Tensor& a) {
  const std::optional<std::vector<Dims>> known = KnownPositions(a);
  const SymInt count =
      known ? known->size() : NewDataDependentSize("the number of results", 0, a.numel());
  Tensor result = Tensor::Strided({count, a.rank()}, {1, count}, kInt64, a.device());
  if (known) SetKnownValues(result, [&](Ints at) { return Scalar((*known)[at[0]][at[1]]); });
  return result;
}

TensorTriple Unique(const Tensor& a, bool /*consecutive*/) {
  TM_CHECK(a.rank() > 0, "a must have a dimension");
  const SymInt slices = a.size(0);
  const SymInt count = slices.Is(0) || slices.Is(1)
                           ? slices
                           : NewDataDependentSize("the number of results", Min(slices, 1), slices);
  return {Tensor(WithSize(a.shape(), 0, count), a.dtype(), a.device()),
          Tensor({slices}, kInt64, a.device()), Tensor({count}, kInt64, a.device())};
}

Tensor UpdateWindow(Values args, const Tensor& value) {
  return dynamic_update_slice(args[0].tensor(), value, args[1].sym_ints());
}

}  // namespace

TM_FAMILY(dynamic, Layer::kPrims);
TM_OP(dynamic_slice, DynamicSlice, "dynamic_slice(a, starts, sizes)", kView);
TM_OP(dynamic_update_slice, DynamicUpdateSlice, "dynamic_update_slice(a, update, starts)");
TM_OP(nonzero, Nonzero, "nonzero(a)", kPlain, kBool);
TM_OP(unique, Unique, "unique(a, consecutive=False)", kPlain, kReals | kBool | kWideUnsigned);

TM_NO_RULE(FoldingRules, "it sets the values itself, with their count", nonzero);
TM_NO_RULE(FoldingRules, kNotForSizes, dynamic_update_slice, unique);
TM_RULE(ViewInverses, {UpdateWindow}, dynamic_slice);
TM_NO_RULE(FlopRules, kNoProducts, this_family);
// These two are defined in meta/, below the tables.
TM_NO_RULE(FoldingRules, "its result is a number", item);
TM_NO_RULE(FlopRules, kNoProducts, check, item);

}  // namespace tensormeta::prims
