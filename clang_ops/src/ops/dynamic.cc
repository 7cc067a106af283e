#include "tensormeta/clang_ops/dynamic.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/dynamic.h"

namespace tensormeta::clang {
namespace {

Shape ReadStarts(const Tensor& a, Operands given) {
  const bool is_vector = given.size() == 1 && given[0].shape().size() == 1;
  const SymInt count = is_vector ? given[0].shape()[0] : given.size();
  TM_CHECK(count == a.rank(), "there must be a start for each of the input's ", a.rank(),
           " dimensions, and there are ", count);
  for (const Operand& start : given) {
    TM_CHECK_TYPE(start.kind() == NumberKind::kInt && (is_vector || start.shape().empty()),
                  "starts must be integers, 0-d integer tensors or one 1-d integer tensor, not ",
                  start);
  }
  if (is_vector) return ReadIntegers(given[0].tensor());
  Shape starts;
  for (const Operand& start : given) {
    starts.push_back(ToSymInt(start.is_tensor() ? ReadScalar(start.tensor()) : start.number()));
  }
  return starts;
}

// Where a window of shape `sizes` begins, counted from the start.
Shape PlaceWindow(const Tensor& a, Operands given, SymInts sizes, std::string_view out_of_range) {
  const bool clamps = out_of_range == "clamp";
  TM_CHECK_VALUE(clamps || out_of_range == "raise", "out_of_range must be 'raise' or 'clamp', not ",
                 Quoted(out_of_range));
  bool fits = std::ssize(sizes) == a.rank();
  for (int64_t dim = 0; fits && dim < a.rank(); ++dim) {
    fits = Require(sizes[dim] >= 0) && Require(sizes[dim] <= a.size(dim));
  }
  TM_CHECK(fits, "a window of shape ", sizes, " does not fit in the input's shape, ", a.shape());
  Shape starts = ReadStarts(a, given);
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    const SymInt last = a.size(dim) - sizes[dim];
    const SymInt start = WrapIndex(starts[dim], a.size(dim));
    TM_CHECK_INDEX(clamps || (Require(starts[dim] >= -a.size(dim)) && Require(start <= last)),
                   "a window of size ", sizes[dim], " at ", starts[dim],
                   " is out of range for dimension ", dim, " of size ", a.size(dim),
                   ": pass out_of_range='clamp' to move it inside");
    starts[dim] = Min(Max(start, 0), last);
  }
  return starts;
}

Tensor DynamicSlice(const Tensor& a, Operands starts, SymInts sizes,
                    std::string_view out_of_range) {
  return prims::dynamic_slice(a, PlaceWindow(a, starts, sizes, out_of_range), sizes);
}

Tensor DynamicUpdateSlice(const Tensor& a, const Tensor& update, Operands starts,
                          std::string_view out_of_range) {
  CheckSameDevice(a, update, "input and update");
  const Shape placed = PlaceWindow(a, starts, update.shape(), out_of_range);
  return prims::dynamic_update_slice(a, convert(update, a.dtype()), placed);
}

Tensor Nonzero(const Tensor& a) {
  const Tensor mask = convert(a, kBool);
  const std::optional<std::vector<Scalar>> known = KnownValues(mask);
  if (!known || !std::ranges::all_of(*known, &Scalar::is_constant)) {
    CheckDataDependentShapesAllowed("the number of results");
  }
  return prims::nonzero(mask);
}

TensorTriple Unique(const Tensor& a, int64_t dim, bool consecutive) {
  TM_CHECK_INDEX(a.rank() > 0, "a 0-d tensor has no dimension ", dim);
  dim = CanonicalDim(dim, a.rank());
  for (const int64_t other : OtherDims(a.rank(), {dim})) {
    TM_CHECK(a.size(other) != 0, "slices along dimension ", dim,
             " cannot be compared, since dimension ", other, " is empty");
  }
  if (!a.size(dim).Is(0) && !a.size(dim).Is(1)) {
    CheckDataDependentShapesAllowed("the number of results");
  }
  const auto [values, inverse, counts] = prims::unique(movedim(a, {dim}, {0}), consecutive);
  return {movedim(values, {0}, {dim}), inverse, counts};
}

}  // namespace

TensorList NonzeroIndices(const Tensor& a) {
  const Tensor positions = nonzero(a);
  TensorList columns;
  for (int64_t dim = 0; dim < a.rank(); ++dim) columns.push_back(select(positions, 1, dim));
  return columns;
}

Shape ReadIntegers(const Tensor& a) {
  const int64_t count = GuardInt(a.size(0));
  TM_CHECK_AS(kUnsupported, count <= kMaxOutputs, "up to ", kMaxOutputs,
              " elements of a tensor can be read as numbers, and this one has ", count);
  const std::optional<std::vector<Scalar>> known = KnownValues(a);
  Shape integers;
  for (int64_t i = 0; i < count; ++i) {
    integers.push_back(ToSymInt(known ? (*known)[i] : ReadScalar(select(a, 0, i))));
  }
  return integers;
}

SymInt ReadSize(const Tensor& a, std::string_view what) {
  if (!KnownValues(a)) CheckDataDependentShapesAllowed(what);
  return ToSymInt(ReadScalar(a));
}

bool RequireAll(const Tensor& condition) {
  const std::optional<std::vector<Scalar>> known = KnownValues(condition);
  if (known)
    return std::ranges::all_of(*known, [](const Scalar& x) { return Require(ToSymBool(x)); });
  if (context.symbols == nullptr) return true;
  return Require(ToSymBool(ReadScalar(all(condition, AllDims(condition), false))));
}

TM_FAMILY(dynamic, Layer::kClang);
TM_OP(dynamic_slice, DynamicSlice, "dynamic_slice(a, starts, sizes, out_of_range='raise')", kView);
TM_OP(dynamic_update_slice, DynamicUpdateSlice,
      "dynamic_update_slice(a, update, starts, out_of_range='raise')");
TM_OP(nonzero, Nonzero, "nonzero(a)");
TM_OP(unique, Unique, "unique(a, dim=0, consecutive=False)", kPlain,
      kReals | kBool | kWideUnsigned);

TM_GRADIENT(prims::dynamic_slice,
            [](const Backward& out, const Tensor& a, SymInts starts, SymInts /*sizes*/) {
              return prims::dynamic_update_slice(ZerosLike(a), out.grad, starts);
            });
TM_GRADIENT(prims::dynamic_update_slice, [](const Backward& out, const Tensor& /*a*/,
                                            const Tensor& update, SymInts starts) {
  return out.Each([&] { return prims::dynamic_update_slice(out.grad, ZerosLike(update), starts); },
                  [&] { return prims::dynamic_slice(out.grad, starts, update.shape()); });
});
TM_NO_RULE(GradientRules, "the result holds positions", prims::nonzero);
TM_NO_RULE(GradientRules, kNoneInEager, prims::unique);
TM_NO_RULE(GradientRules, "the result is a number", prims::item);

namespace {

Tensor BatchDynamicSlice(const Batch& batch, const Tensor& a, SymInts starts, SymInts sizes) {
  return prims::dynamic_slice(batch(a), Joined({0}, starts), batch.Before(sizes));
}

Tensor BatchDynamicUpdateSlice(const Batch& batch, const Tensor& a, const Tensor& update,
                               SymInts starts) {
  return prims::dynamic_update_slice(batch(a), batch(update), Joined({0}, starts));
}

}  // namespace

TM_BATCHING(prims::dynamic_slice, BatchDynamicSlice);
TM_BATCHING(prims::dynamic_update_slice, BatchDynamicUpdateSlice);
TM_NO_RULE(BatchingRules,
           "the size of its result would differ between examples: keep the size, with torch.where",
           prims::nonzero, prims::unique);
TM_NO_RULE(BatchingRules,
           "a number is needed, and each example has its own: compute with the tensor, and branch "
           "with torch.where or torch.cond",
           prims::item);

}  // namespace tensormeta::clang
