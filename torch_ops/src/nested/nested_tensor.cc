// How a nested tensor is stored, and taken apart.
#include <algorithm>
#include <utility>

#include "family.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/torch_ops/nested.h"

namespace tensormeta::torch {
namespace {

bool SameSizeAt(Tensors components, int64_t dim) {
  return std::ranges::all_of(components, [&](const Tensor& a) {
    return Provable(a.size(dim) == components[0].size(dim));
  });
}

Value Make(NestedTensor::Parts parts) { return Value::Make<NestedTensor>(std::move(parts)); }

// Where a run of components starts along the packed dimension, and its length.
std::pair<SymInt, SymInt> Extent(const NestedTensor::Parts& parts, int64_t first, int64_t count) {
  if (parts.lengths != nullptr) {
    const SymInts lengths = *parts.lengths;
    return {Sum(lengths.first(first)), Sum(lengths.subspan(first, count))};
  }
  const auto read = [&](int64_t i) {
    return ToSymInt(ReadScalar(clang::select(parts.offsets, 0, i)));
  };
  const SymInt start = read(first);
  const SymInt stop = read(first + count);
  TM_CHECK(Require(start >= 0) && Require(start <= stop),
           "offsets must not decrease or be negative");
  return {start, stop - start};
}

}  // namespace

NestedTensor::NestedTensor(Parts parts) : parts_(std::move(parts)) {
  TM_CHECK(rank() <= kMaxRank, "a nested tensor may have up to ", kMaxRank,
           " dimensions, its levels included");
  TensorList tensors = is_packed() ? TensorList{parts_.values} : *parts_.listed;
  if (parts_.offsets.defined()) tensors.push_back(parts_.offsets);
  tensors_ = tensors;
}

Value NestedTensor::Pack(const Grouping& grouping, Tensors components, NestedLayout layout) {
  const int64_t rank = components[0].rank();
  Dims ragged;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (!SameSizeAt(components, dim)) ragged.push_back(dim);
  }
  const int64_t dim = ragged.empty() ? 0 : ragged[0];
  // The strided layout keeps each component contiguous.
  if (rank > 0 && ragged.size() <= 1 && (dim == 0 || layout == NestedLayout::kJagged)) {
    auto lengths = std::make_shared<Shape>();
    for (const Tensor& a : components) lengths->push_back(a.size(dim));
    return Make({grouping, layout, clang::cat(components, dim), dim, std::move(lengths)});
  }
  TensorList flat;
  for (const Tensor& a : components) flat.push_back(clang::flatten(a));
  const Tensor buffer = clang::cat(flat, 0);
  auto views = std::make_shared<TensorList>();
  SymInt start = 0;
  for (const Tensor& a : components) {
    views->push_back(clang::view(clang::narrow(buffer, 0, start, a.numel()), a.shape()));
    start += a.numel();
  }
  return Make({.grouping = grouping, .values = buffer, .listed = std::move(views)});
}

Value NestedTensor::List(const Grouping& grouping, TensorList components, NestedLayout layout) {
  return Make({.grouping = grouping,
               .layout = layout,
               .listed = std::make_shared<const TensorList>(std::move(components))});
}

bool NestedTensor::requires_grad() const {
  return std::ranges::any_of(tensors_.tensors(), &Tensor::requires_grad);
}

std::optional<SymInt> NestedTensor::size(int64_t dim) const {
  dim = CanonicalDim(dim, rank()) - depth();
  if (dim < 0) return grouping().size(dim + depth());
  if (!is_packed()) {
    return SameSizeAt(*parts_.listed, dim) ? std::optional(any().size(dim)) : std::nullopt;
  }
  if (dim != parts_.packed_dim) return any().size(dim);
  if (parts_.lengths == nullptr || layout() == NestedLayout::kJagged) return std::nullopt;
  const Shape& lengths = *parts_.lengths;
  const bool even =
      std::ranges::all_of(lengths, [&](SymInt n) { return Provable(n == lengths[0]); });
  return even && !lengths.empty() ? std::optional(lengths[0]) : std::nullopt;
}

SymInt NestedTensor::numel() const {
  if (is_packed()) return any().numel();
  Shape counts;
  for (const Tensor& a : *parts_.listed) counts.push_back(a.numel());
  return Sum(counts);
}

Tensor NestedTensor::Component(int64_t position) const {
  if (!is_packed()) return (*parts_.listed)[position];
  const auto [start, length] = Extent(parts_, position, 1);
  return clang::narrow(parts_.values, parts_.packed_dim, start, length);
}

TensorList NestedTensor::Components() const {
  if (!is_packed()) return *parts_.listed;
  const Shape lengths = Lengths();
  SymInt start = parts_.lengths != nullptr ? 0 : Extent(parts_, 0, 0).first;
  TensorList components;
  for (const SymInt length : lengths) {
    components.push_back(clang::narrow(parts_.values, parts_.packed_dim, start, length));
    start += length;
  }
  return components;
}

std::vector<Shape> NestedTensor::ComponentShapes() const {
  std::vector<Shape> shapes;
  if (is_packed()) {
    for (const SymInt length : Lengths()) {
      shapes.push_back(WithSize(any().shape(), parts_.packed_dim, length));
    }
  } else {
    for (const Tensor& a : *parts_.listed) shapes.push_back(ToShape(a.shape()));
  }
  return shapes;
}

Shape NestedTensor::Lengths() const {
  if (parts_.lengths != nullptr) return *parts_.lengths;
  const int64_t count = GuardInt(grouping().count());
  TM_CHECK_AS(kUnsupported, count <= kMaxOutputs,
              "this op handles components one by one, and takes up to ", kMaxOutputs);
  const Tensor steps = clang::slice(parts_.offsets, 0, 1) - clang::slice(parts_.offsets, 0, 0, -1);
  Shape lengths;
  for (int64_t i = 0; i < count; ++i) {
    lengths.push_back(ToSymInt(ReadScalar(clang::select(steps, 0, i))));
    TM_CHECK(lengths.back() >= 0, "offsets must not decrease");
  }
  return lengths;
}

Tensor NestedTensor::Offsets() const {
  if (parts_.offsets.defined()) return parts_.offsets;
  std::vector<Scalar> steps = {0};
  steps.insert(steps.end(), parts_.lengths->begin(), parts_.lengths->end());
  return clang::cumsum(clang::constant(steps, {SymInt(steps.size())}, kInt64, device()), 0);
}

Value NestedTensor::Regrouped(Grouping grouping) const {
  Parts parts = parts_;
  parts.grouping = std::move(grouping);
  return Make(std::move(parts));
}

Value NestedTensor::Picked(Grouping grouping, absl::Span<const int64_t> positions) const {
  if (grouping.depth() == 0) return Component(positions[0]);
  const int64_t count = std::ssize(positions);
  const auto is_gap = [](int64_t a, int64_t b) { return b != a + 1; };
  const bool in_order = std::ranges::adjacent_find(positions, is_gap) == positions.end();
  if (in_order && this->grouping().count().Is(count)) return Regrouped(std::move(grouping));
  if (count == 0 && !is_packed()) {
    const Tensor none = clang::narrow(any().rank() > 0 ? any() : clang::flatten(any()), 0, 0, 0);
    return Make({std::move(grouping), layout(), none, 0, std::make_shared<Shape>()});
  }
  if (!in_order || !is_packed()) {
    const TensorList all = Components();
    TensorList picked;
    for (const int64_t position : positions) picked.push_back(all[position]);
    return List(grouping, std::move(picked), layout());
  }
  const int64_t first = count > 0 ? positions[0] : 0;
  const auto [start, length] = Extent(parts_, first, count);
  Parts parts = {std::move(grouping), layout(),
                 clang::narrow(parts_.values, parts_.packed_dim, start, length), parts_.packed_dim};
  if (layout() == NestedLayout::kJagged) {
    parts.padded_length = std::make_shared<PaddedLength>(PaddedLength{PaddedLength::kAllRows});
  }
  if (parts_.lengths != nullptr) {
    parts.lengths =
        std::make_shared<Shape>(ToShape(SymInts(*parts_.lengths).subspan(first, count)));
  } else {
    parts.offsets = clang::narrow(parts_.offsets, 0, first, count + 1) - start;
  }
  return Make(std::move(parts));
}

Value NestedTensor::WithValues(Tensor values, int64_t packed_dim) const {
  Parts parts = parts_;
  if (parts.offsets.defined()) parts.offsets = clang::to_device(parts.offsets, values.device());
  parts.values = std::move(values);
  parts.packed_dim = packed_dim;
  return Make(std::move(parts));
}

void NestedTensor::Describe(std::string& out) const {
  std::vector<std::string> sizes;
  for (int64_t dim = 0; dim < rank(); ++dim) {
    const std::optional<SymInt> known = size(dim);
    sizes.push_back(known ? Text(*known) : "*");
  }
  out += Text("nested ", dtype(), sizes);
  if (!device().is_cpu()) out += Text(" on ", device());
}

}  // namespace tensormeta::torch
