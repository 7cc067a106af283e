#include "tensormeta/torch_ops/data_counts.h"

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "family.h"
#include "regroup.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::torch {
namespace {

constexpr DTypeSet kRepeatCounts = kInt32 | kInt64;

// The tensor whose slices are repeated, and the dimension along which they lie.
std::pair<Tensor, int64_t> SlicesOf(const Tensor& self, std::optional<int64_t> dim) {
  if (!dim) return {Flattened(self), 0};
  TM_CHECK_INDEX(self.rank() > 0, "a 0-d tensor has no dimension ", *dim, ": leave dim out");
  return {self, CanonicalDim(*dim, self.rank())};
}

Tensor RepeatEvenly(const Tensor& self, SymInt repeats, std::optional<int64_t> given_dim,
                    std::optional<SymInt> output_size) {
  TM_CHECK(repeats >= 0, "repeats (", repeats, ") must not be negative");
  const auto [slices, dim] = SlicesOf(self, given_dim);
  const SymInt total = slices.size(dim) * repeats;
  TM_CHECK(output_size.value_or(total) == total, "output_size (", output_size,
           ") must be the length of the result, ", total);
  const Tensor repeated = clang::expand(clang::unsqueeze(slices, {dim + 1}),
                                        WithInserted(slices.shape(), dim + 1, repeats));
  return Regrouped(repeated, WithSize(slices.shape(), dim, total));
}

Tensor RepeatPositions(const Tensor& repeats, std::optional<SymInt> output_size) {
  TM_CHECK(repeats.rank() == 1, "repeats must have one dimension, and has shape ", repeats.shape());
  if (repeats.size(0).Is(0)) return repeats;
  const Tensor counts = clang::convert(repeats, kInt64);
  const Tensor sum = clang::sum(counts, {0}, false);
  const SymInt total =
      output_size ? *output_size : clang::ReadSize(sum, "without output_size, the result's length");
  Tensor valid = clang::ge(counts, 0);
  if (output_size) valid = valid & clang::eq(sum, total);
  TM_CHECK(clang::RequireAll(valid) && Require(total >= 0),
           "repeats must not be negative, and must sum to output_size if that is given");
  // A mark where each run ends. The marks up to a position count the runs before its own.
  const Tensor marks =
      clang::scatter(clang::Full({total + 1}, 0, counts), 0, clang::cumsum(counts, 0), 1, "sum");
  return clang::convert(clang::cumsum(clang::narrow(marks, 0, 0, total), 0), repeats.dtype());
}

Tensor RepeatByTensor(const Tensor& self, const Tensor& repeats, std::optional<int64_t> given_dim,
                      std::optional<SymInt> output_size) {
  const auto [slices, dim] = SlicesOf(self, given_dim);
  const SymInt length = slices.size(dim);
  TM_CHECK(BroadcastsTo(repeats.shape(), {length}), "repeats must have one element, or one for ",
           "each of the ", length, " slices, and has shape ", repeats.shape());
  CheckDType(repeats.dtype(), kRepeatCounts, "repeats");
  CheckSameDevice(self, repeats, "input and repeats");
  if (length.Is(0)) return slices;
  if (repeats.numel().Is(1) && KnownValues(repeats)) {
    return RepeatEvenly(slices, ToSymInt(ReadScalar(repeats)), dim, output_size);
  }
  return clang::take(slices, dim, RepeatPositions(clang::expand(repeats, {length}), output_size));
}

// One more than the greatest element of `labels`, and 0 if there is none.
SymInt CountClasses(const Tensor& labels, std::string_view what) {
  const Tensor counts = clang::pad(Flattened(labels) + 1, {0}, {1}, 0);
  return clang::ReadSize(clang::amax(counts, {0}, false), what);
}

// Where the labels are not known, the scatter that uses them fails at run time.
void CheckKnownLabels(const Tensor& labels, SymInt classes) {
  for (const Scalar& known : KnownValues(labels).value_or(std::vector<Scalar>())) {
    const SymInt label = ToSymInt(known);
    TM_CHECK(Require(label >= 0) && Require(label < classes), "the input holds ", label,
             ", which is negative or not below the number of classes, ", classes);
  }
}

Tensor Bincount(const Tensor& self, const MaybeTensor& weights, SymInt minlength) {
  TM_CHECK(minlength >= 0, "minlength (", minlength, ") must not be negative");
  TM_CHECK(self.rank() == 1, "the input must have one dimension, and has shape ", self.shape());
  // Eager ignores the weights of an empty input, even for the dtype.
  if (self.size(0).Is(0) || (weights && Guard(self.size(0) == 0))) {
    return clang::full({minlength}, 0, kInt64, self.device());
  }
  DType dtype = kInt64;
  if (weights) {
    TM_CHECK(Equal(weights->shape(), self.shape()), "weights must have the input's shape, ",
             self.shape(), ", and has ", weights->shape());
    CheckSameDevice(self, *weights, "input and weights");
    dtype = weights->dtype() == kFloat32 ? kFloat32 : kFloat64;
  }
  const Tensor labels = clang::convert(self, kInt64);
  const SymInt bins = Max(CountClasses(labels, "the number of bins"), minlength);
  CheckKnownLabels(labels, bins);
  return clang::scatter(clang::full({bins}, 0, dtype, self.device()), 0, labels,
                        weights ? Operand(*weights) : Operand(1), "sum");
}

Tensor OneHot(const Tensor& self, SymInt num_classes) {
  TM_CHECK(self.dtype() == kInt64, "the input must be int64, not ", self.dtype());
  if (num_classes.Is(-1)) {
    TM_CHECK(self.numel() > 0, "an empty input does not tell the number of classes: pass it");
    num_classes = CountClasses(self, "without num_classes, the number of classes");
  }
  TM_CHECK(num_classes > 0, "the number of classes (", num_classes, ") must be positive");
  CheckKnownLabels(self, num_classes);
  return clang::scatter(clang::Full(Joined(self.shape(), {num_classes}), 0, self), -1,
                        clang::unsqueeze(self, {-1}), 1);
}

}  // namespace

TM_TORCH_FAMILY(data_counts);

// A tensor with one element would also fit the overload that takes an integer.
TM_OP(repeat_interleave_tensor, RepeatByTensor,
      "repeat_interleave.self_Tensor(self, repeats, dim=None, *, output_size=None)", kMethod);
TM_OP(repeat_interleave, RepeatEvenly,
      "repeat_interleave.self_int(self, repeats, dim=None, *, output_size=None)", kMethod);
TM_OP(repeat_interleave_positions, RepeatPositions,
      "repeat_interleave.Tensor(repeats, *, output_size=None)", kPlain, kRepeatCounts);
TM_OP(bincount, Bincount, "bincount(self, weights=None, minlength=0)", kMethod, kInts);
TM_OP(one_hot, OneHot, "nn::one_hot(self, num_classes=-1)");

}  // namespace tensormeta::torch
