// From a nested tensor to a dense one.
#include "family.h"
#include "nested/call.h"
#include "nested/rules.h"
#include "nested/segments.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::torch::nested {
namespace {

Tensor PadTo(const Tensor& a, SymInts shape, const Scalar& padding) {
  Shape extra;
  for (int64_t dim = 0; dim < a.rank(); ++dim) extra.push_back(shape[dim] - a.size(dim));
  return clang::pad(a, Shape(a.rank(), 0), extra, padding);
}

Tensor PadAlike(Tensors tensors, const Scalar& padding) {
  Shape largest = ToShape(tensors[0].shape());
  for (const Tensor& a : tensors) {
    for (int64_t dim = 0; dim < a.rank(); ++dim) largest[dim] = Max(largest[dim], a.size(dim));
  }
  TensorList padded;
  for (const Tensor& a : tensors) padded.push_back(PadTo(a, largest, padding));
  return clang::stack(padded, 0);
}

SymInt LengthToPadTo(const NestedTensor& self, const Segments& segments) {
  if (PaddedLength* padded = self.stored().padded_length.get()) {
    padded->used[padded->kind] = true;
    if (padded->kind == PaddedLength::kGiven) return padded->given;
    if (padded->kind == PaddedLength::kAllRows) return self.stored().values.size(0);
  }
  if (self.stored().lengths == nullptr) {
    CheckDataDependentShapesAllowed("without output_size, the padded length");
    return ToSymInt(ReadScalar(clang::amax(clang::pad(segments.Lengths(), {1}, {0}), {0})));
  }
  SymInt longest = 0;
  for (const SymInt length : *self.stored().lengths) longest = Max(longest, length);
  return longest;
}

Tensor PadPacked(const NestedTensor& self, const Scalar& padding, std::optional<SymInt> length) {
  const Tensor& values = self.stored().values;
  const int64_t dim = self.stored().packed_dim;
  const Segments segments(self);
  const Tensor slots = clang::Iota(length ? *length : LengthToPadTo(self, segments), self.device());
  const Tensor starts = clang::narrow(self.Offsets(), 0, 0, self.grouping().count());
  // Slots beyond a component's end read an extra row of padding.
  const SymInt rows = values.size(dim);
  const Tensor index = clang::where(clang::lt(slots, clang::unsqueeze(segments.Lengths(), {1})),
                                    clang::unsqueeze(starts, {1}) + slots, rows);
  const Tensor source = PadTo(values, WithSize(values.shape(), dim, rows + 1), padding);
  const Tensor batch = clang::movedim(clang::take(source, dim, index), {dim}, {0});
  // The jagged layout pads with the ragged dimension outermost.
  const int64_t outer = self.layout() == NestedLayout::kJagged ? dim + 1 : 1;
  const Tensor dense = clang::contiguous(clang::transpose(batch, 1, outer));
  return clang::unflatten(clang::transpose(dense, 1, outer), 0, self.grouping().counts());
}

Tensor Padded(const NestedTensor& self, const Scalar& padding, std::optional<SymInt> length) {
  const Grouping& grouping = self.grouping();
  if (grouping.is_regular()) {
    if (self.is_packed()) return PadPacked(self, padding, length);
    return clang::unflatten(PadAlike(self.Components(), padding), 0, grouping.counts());
  }
  TensorList groups;
  for (const Value& group : Invoke("torch.unbind", {self.Regrouped(grouping)}).Items()) {
    groups.push_back(Padded(*AsNested(group), padding, std::nullopt));
  }
  return PadAlike(groups, padding);
}

}  // namespace

Value ToPadded(const NestedTensor& self, const Scalar& padding,
               std::optional<SymInts> output_size) {
  if (!output_size) return Padded(self, padding, std::nullopt);
  TM_CHECK(std::ssize(*output_size) == self.rank(), "output_size ", *output_size,
           " must have the nested tensor's ", self.rank(), " dimensions");
  CheckShape(*output_size);
  // As in PyTorch, only the jagged layout cuts components short.
  const bool cuts = self.layout() == NestedLayout::kJagged && self.is_packed();
  const SymInt length = cuts ? (*output_size)[self.depth() + self.stored().packed_dim] : 0;
  const Tensor padded = Padded(self, padding, cuts ? std::optional(length) : std::nullopt);
  for (int64_t dim = 0; dim < padded.rank(); ++dim) {
    TM_CHECK(padded.size(dim) <= (*output_size)[dim], "output_size ", *output_size,
             " is smaller than the padded tensor, ", padded.shape());
  }
  return PadTo(padded, *output_size, padding);
}

}  // namespace tensormeta::torch::nested
