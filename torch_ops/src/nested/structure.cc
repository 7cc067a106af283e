// The categories that pick, arrange and join: on levels, or within components.
#include <algorithm>
#include <numeric>
#include <utility>

#include "family.h"
#include "nested/call.h"
#include "nested/rules.h"

namespace tensormeta::torch::nested {
namespace {

using Edit = absl::FunctionRef<void(GroupTree& group)>;

void ForEachGroup(GroupTree& tree, int64_t level, Edit edit) {
  if (level == 0) return edit(tree);
  for (GroupTree& child : tree.children) ForEachGroup(child, level - 1, edit);
}

// A view in which each group of `level` is edited, after which there are `depth` levels.
Value EditGroups(const NestedTensor& self, int64_t level, int64_t depth, Edit edit) {
  GroupTree tree = self.grouping().Tree();
  ForEachGroup(tree, level, edit);
  std::vector<int64_t> positions;
  Grouping grouping = Grouping::Of(tree, depth, positions);
  return self.Picked(std::move(grouping), positions);
}

// A dense vector of a level's size, on which an op shows what it would pick or raise.
Tensor Probe(SymInt size) { return Tensor({size}); }

template <class Body>
auto Unrecorded(Body body) {
  const Scoped off(context.recorder, nullptr);
  return body();
}

// Runs an op that leaves the packed dimension alone on the values, and otherwise on each component.
// `added` is how many dimensions it adds at the first one that it names.
Value WithinComponents(NestedCall& call, int64_t added, int64_t rank) {
  const NestedTensor& self = call.self();
  const Dims dims = call.ShiftDims(rank);
  const int64_t packed_dim = self.stored().packed_dim;
  if (!self.is_packed() || Contains(dims, packed_dim)) return call.PerComponent();
  return call.OnValues(dims[0] < packed_dim ? packed_dim + added : packed_dim);
}

// The one dimension that the call names.
int64_t NamedDim(const NestedCall& call, int64_t rank) {
  const Dims dims = call.NamedDims(rank);
  TM_CHECK_AS(kUnsupported, dims.size() == 1,
              "give one dim: a nested tensor has no default for it");
  return dims[0];
}

Value PickMembers(const NestedTensor& self, int64_t level, int64_t start, int64_t count,
                  int64_t step) {
  return EditGroups(self, level, self.depth(), [&](GroupTree& group) {
    std::vector<GroupTree> kept(count);
    for (int64_t i = 0; i < count; ++i) kept[i] = std::move(group.children[start + i * step]);
    group.children = std::move(kept);
  });
}

SymInt EvenSize(const NestedTensor& self, int64_t dim) {
  const std::optional<SymInt> size = self.size(dim);
  TM_CHECK(size.has_value(), "dimension ", dim, " is ragged, and this needs one size for it");
  return *size;
}

// The call, on a vector of `size` elements in place of a level.
Value OnProbe(NestedCall call, SymInt size) {
  call.SetAt(0, Probe(GuardInt(size)));
  call.Set("dim", 0);
  return Unrecorded([&] { return call.OnValues(); });
}

std::vector<const NestedTensor*> NestedOperands(const NestedCall& call) {
  std::vector<const NestedTensor*> operands;
  for (const Value& item : call.at(0).list()) {
    const NestedTensor* a = AsNested(item);
    const NestedTensor& first = call.self();
    TM_CHECK(a != nullptr, "tensor ", operands.size(), " is dense, and others are nested");
    TM_CHECK(a->depth() == first.depth() && a->rank() == first.rank() &&
                 a->dtype() == first.dtype() && a->device() == first.device(),
             "tensor ", operands.size(), " is ", item,
             ", and must have the first one's depth, rank, dtype and device");
    operands.push_back(a);
  }
  return operands;
}

void Merge(GroupTree& into, GroupTree&& from, int64_t level, int64_t first_component,
           int64_t depth) {
  if (level == 0) {
    ForEachGroup(from, depth, [&](GroupTree& leaf) { leaf.component += first_component; });
    std::ranges::move(from.children, std::back_inserter(into.children));
    return;
  }
  TM_CHECK(into.children.size() == from.children.size(),
           "above dim the groups must match, and they have ", into.children.size(), " and ",
           from.children.size(), " members");
  for (size_t i = 0; i < into.children.size(); ++i) {
    Merge(into.children[i], std::move(from.children[i]), level - 1, first_component, depth - 1);
  }
}

Value CatLevels(absl::Span<const NestedTensor* const> operands, int64_t level) {
  const NestedTensor& first = *operands[0];
  GroupTree tree = first.grouping().Tree();
  TensorList all = first.Components();
  for (const NestedTensor* a : operands.subspan(1)) {
    Merge(tree, a->grouping().Tree(), level, std::ssize(all), first.depth());
    std::ranges::move(a->Components(), std::back_inserter(all));
  }
  std::vector<int64_t> positions;
  const Grouping grouping = Grouping::Of(tree, first.depth(), positions);
  if (positions.empty()) return first.Regrouped(grouping);
  TensorList components;
  for (const int64_t position : positions) components.push_back(all[position]);
  return NestedTensor::Pack(grouping, components, first.layout());
}

}  // namespace

Value Reorder(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t depth = self.depth();
  // Distinct strides show where each dimension goes.
  Shape marks(self.rank());
  for (int64_t dim = 0; dim < self.rank(); ++dim) marks[dim] = dim;
  call.SetAt(0, Tensor::Strided(Shape(self.rank(), 1), marks, self.dtype(), self.device()));
  const Tensor marked = Unrecorded([&] { return call.OnValues(); }).tensor();
  Dims levels;
  Dims order;
  for (const SymInt mark : marked.strides()) {
    const bool at_level = std::ssize(levels) < depth;
    TM_CHECK(at_level == (mark.word() < depth),
             "a level of nesting cannot change places with a "
             "dimension of the components");
    at_level ? levels.push_back(mark.word()) : order.push_back(mark.word() - depth);
  }

  Value result;
  if (self.is_packed()) {
    result = self.WithValues(clang::permute(self.stored().values, order),
                             std::ranges::find(order, self.stored().packed_dim) - order.begin());
  } else {
    TensorList components = self.Components();
    for (Tensor& a : components) a = clang::permute(a, order);
    result = NestedTensor::List(self.grouping(), std::move(components), self.layout());
  }
  if (std::ranges::is_sorted(levels)) return result;

  TM_CHECK(self.grouping().is_regular(), "uneven levels, ", self.grouping(),
           ", cannot change places");
  const Shape counts = SizesAt(self.grouping().counts(), levels);
  const Shape steps = SizesAt(ContiguousStrides(self.grouping().counts()), levels);
  std::vector<int64_t> positions = {0};
  for (int64_t level = 0; level < depth; ++level) {
    std::vector<int64_t> next;
    for (const int64_t base : positions) {
      for (int64_t i = 0; i < GuardInt(counts[level]); ++i)
        next.push_back(base + i * GuardInt(steps[level]));
    }
    positions = std::move(next);
  }
  return AsNested(result)->Picked(Grouping(counts), positions);
}

Value SelectOne(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t dim = NamedDim(call, self.rank());
  if (dim >= self.depth()) return WithinComponents(call, -1, self.rank());
  const int64_t index = GuardInt(ToSymInt(call.arg("index").number()));
  const auto checked = [&](SymInt size) {
    TM_CHECK_INDEX(Require(index >= -size) && Require(index < size), "index ", index,
                   " is out of range for a group of ", size);
    return GuardInt(WrapIndex(index, size));
  };
  if (self.depth() == 1) return self.Component(checked(self.grouping().count()));
  return EditGroups(self, dim, self.depth() - 1, [&](GroupTree& group) {
    GroupTree member = std::move(group.children[checked(group.children.size())]);
    group = std::move(member);
  });
}

Value SelectRange(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t dim = NamedDim(call, self.rank());
  if (dim >= self.depth()) return WithinComponents(call, 0, self.rank());
  return EditGroups(self, dim, self.depth(), [&](GroupTree& group) {
    const Tensor range = OnProbe(call, group.children.size()).tensor();
    const int64_t count = GuardInt(range.size(0));
    std::vector<GroupTree> kept(count);
    for (int64_t i = 0; i < count; ++i) {
      kept[i] = std::move(group.children[GuardInt(range.offset() + i * range.stride(0))]);
    }
    group.children = std::move(kept);
  });
}

Value Split(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t dim = NamedDim(call, self.rank());
  if (dim >= self.depth()) return WithinComponents(call, 0, self.rank());
  std::vector<Value> pieces = OnProbe(call, EvenSize(self, dim)).Items();
  for (Value& piece : pieces) {
    const Tensor range = piece.tensor();
    piece = PickMembers(self, dim, GuardInt(range.offset()), GuardInt(range.size(0)), 1);
  }
  return Value::List(pieces);
}

Value Unbind(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t dim = NamedDim(call, self.rank());
  if (dim >= self.depth()) return WithinComponents(call, -1, self.rank());
  if (self.depth() == 1) return self.Components();
  std::vector<Value> members;
  if (dim == 0) {
    for (const GroupTree& member : self.grouping().Tree().children) {
      std::vector<int64_t> positions;
      Grouping grouping = Grouping::Of(member, self.depth() - 1, positions);
      members.push_back(self.Picked(std::move(grouping), positions));
    }
  } else {
    for (int64_t i = 0; i < GuardInt(EvenSize(self, dim)); ++i) {
      members.push_back(Invoke("torch.select", {call.at(0), dim, i}));
    }
  }
  return Value::List(members);
}

Value Squeeze(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t dim = NamedDim(call, self.rank());
  const std::optional<SymInt> size = self.size(dim);
  if (!size || !Guard(*size == 1)) return self.Regrouped(self.grouping());
  return Invoke("torch.select", {call.at(0), dim, 0});
}

Value Unsqueeze(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t dim = NamedDim(call, self.rank() + 1);
  if (dim >= self.depth()) {
    const int64_t inner = call.ShiftDims(self.rank() + 1)[0];
    const int64_t packed_dim = self.stored().packed_dim;
    return self.is_packed() ? call.OnValues(packed_dim + (inner <= packed_dim ? 1 : 0))
                            : call.PerComponent();
  }
  if (self.grouping().is_regular())
    return self.Regrouped(Grouping(WithInserted(self.grouping().counts(), dim, 1)));
  return EditGroups(self, dim, self.depth() + 1, [](GroupTree& group) {
    GroupTree wrapper;
    wrapper.children.push_back(std::move(group));
    group = std::move(wrapper);
  });
}

Value Flatten(NestedCall& call) {
  const NestedTensor& self = call.self();
  const Dims dims = call.NamedDims(self.rank());
  const int64_t first = dims[0];
  const int64_t last = dims[1];
  TM_CHECK(first <= last, "start_dim (", first, ") must not come after end_dim (", last, ")");
  if (first >= self.depth()) {
    const int64_t packed = self.depth() + self.stored().packed_dim;
    if (first < packed && packed < last) {
      call.ShiftDims(self.rank());
      return call.PerComponent();
    }
    return WithinComponents(call, first - last, self.rank());
  }
  TM_CHECK(last < self.depth(),
           "levels cannot be merged with dimensions of the components: use values()");
  const Grouping& grouping = self.grouping();
  if (grouping.is_regular()) {
    const SymInts counts = grouping.counts();
    const Shape head =
        Joined(counts.first(first), {Product(counts.subspan(first, last - first + 1))});
    return self.Regrouped(Grouping(Joined(head, counts.subspan(last + 1))));
  }
  return EditGroups(self, first, self.depth() - (last - first), [&](GroupTree& group) {
    GroupTree merged;
    ForEachGroup(group, last - first + 1,
                 [&](GroupTree& member) { merged.children.push_back(std::move(member)); });
    group = std::move(merged);
  });
}

Value Unflatten(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t dim = NamedDim(call, self.rank());
  const SymInts sizes = call.arg("sizes").sym_ints();
  TM_CHECK(!sizes.empty(), "sizes must not be empty");
  if (dim >= self.depth()) return WithinComponents(call, std::ssize(sizes) - 1, self.rank());
  const Grouping& grouping = self.grouping();
  if (grouping.is_regular()) {
    const SymInts counts = grouping.counts();
    const Shape head = Joined(counts.first(dim), InferShape(sizes, counts[dim]));
    return self.Regrouped(Grouping(Joined(head, counts.subspan(dim + 1))));
  }
  return EditGroups(self, dim, self.depth() + std::ssize(sizes) - 1, [&](GroupTree& group) {
    GroupTree split = Grouping(InferShape(sizes, group.children.size())).Tree();
    ForEachGroup(split, std::ssize(sizes),
                 [&](GroupTree& leaf) { leaf = std::move(group.children[leaf.component]); });
    group = std::move(split);
  });
}

Value Expand(NestedCall& call) {
  const NestedTensor& self = call.self();
  if (const Value& other = call.arg("other"); !other.is_none()) {
    TM_CHECK_AS(kUnsupported, AsNested(other) != nullptr, "other must be nested");
    return Invoke("Tensor.copy_",
                  {Invoke("torch.empty_like", {other}, {{"dtype", self.dtype()}}), call.at(0)});
  }
  const SymInts sizes = call.at(1).sym_ints();
  TM_CHECK(std::ssize(sizes) == self.rank(), "give a size, or -1, for each of the ", self.rank(),
           " dimensions");
  for (int64_t level = 0; level < self.depth(); ++level) {
    TM_CHECK(sizes[level].Is(-1) || Require(sizes[level] == EvenSize(self, level)),
             "levels cannot be expanded");
  }
  const Shape inner = ToShape(sizes.subspan(self.depth()));
  call.SetAt(1, inner);
  const int64_t packed_dim = self.stored().packed_dim;
  return self.is_packed() && inner[packed_dim].Is(-1) ? call.OnValues(packed_dim)
                                                      : call.PerComponent();
}

Value GetItem(NestedCall& call) {
  call.CheckNestedOnlyAt(0);
  Value result = call.at(0);
  Indices rest = call.at(1).indices();
  const auto takes_a_dim = [](const Index& index) { return index.kind > Index::kEllipsis; };
  int64_t dim = 0;
  for (; !rest.empty() && !result.is_tensor(); rest.remove_prefix(1)) {
    const Index& index = rest[0];
    const int64_t spare = AsNested(result)->rank() - dim - std::ranges::count_if(rest, takes_a_dim);
    TM_CHECK_INDEX(spare >= 0, "there are too many indices for ", call.at(0));
    if (index.kind == Index::kEllipsis) {
      dim += spare;
    } else if (index.kind == Index::kNewAxis) {
      result = Invoke("torch.unsqueeze", {result, dim++});
    } else if (index.kind == Index::kInteger) {
      result = Invoke("torch.select", {result, dim, index.integer});
    } else {
      TM_CHECK_AS(kUnsupported, index.kind == Index::kSlice,
                  "a nested tensor is indexed by integers and slices: pick a component first");
      const auto& [start, stop, step] = index.slice;
      if (start || stop || !step.Is(1))
        result = Invoke("aten.slice", {result, dim, start, stop, step});
      ++dim;
    }
  }
  return rest.empty() ? result : Invoke("Tensor.__getitem__", {result, rest});
}

Value SetItem(NestedCall& call) {
  const Value part = Invoke("Tensor.__getitem__", {call.at(0), call.at(1)});
  const Value& whole = call.at(0);
  TM_CHECK_AS(kUnsupported, !part.is_tensor() || SharesStorage(whole, part),
              "assignment to a nested tensor takes integers and slices: pick a component first");
  Invoke("Tensor.copy_", {part, call.at(2)});
  return whole;
}

Value Cat(NestedCall& call) {
  const std::vector<const NestedTensor*> operands = NestedOperands(call);
  const NestedTensor& first = call.self();
  const int64_t dim = NamedDim(call, first.rank()) - first.depth();
  if (dim < 0) return CatLevels(operands, dim + first.depth());

  const int64_t packed_dim = first.stored().packed_dim;
  for (const NestedTensor* a : operands) CheckSameGrouping(first, *a);
  const auto alike = [&](const NestedTensor* a) { return IsPackedAlong(*a, {packed_dim}); };
  if (dim != packed_dim && std::ranges::all_of(operands, alike)) {
    TensorList values;
    for (const NestedTensor* a : operands) {
      CheckSameLengths(first, *a);
      values.push_back(a->stored().values);
    }
    return first.WithValues(clang::cat(values, dim), packed_dim);
  }
  std::vector<TensorList> columns(GuardInt(first.grouping().count()));
  TM_CHECK_AS(kUnsupported, !columns.empty(), "this op needs a nested tensor with a component");
  for (const NestedTensor* a : operands) {
    const TensorList components = a->Components();
    for (size_t k = 0; k < columns.size(); ++k) columns[k].push_back(components[k]);
  }
  TensorList joined;
  for (size_t k = 0; k < columns.size(); ++k) {
    joined.push_back(InComponent(first, k, [&] { return clang::cat(columns[k], dim); }).tensor());
  }
  return NestedTensor::Pack(first.grouping(), joined, first.layout());
}

Value Stack(NestedCall& call) {
  NestedOperands(call);
  const int64_t dim = NamedDim(call, call.self().rank() + 1);
  std::vector<Value> slices;
  for (const Value& item : call.at(0).list())
    slices.push_back(Invoke("torch.unsqueeze", {item, dim}));
  return Invoke("torch.cat", {Value::List(slices), dim});
}

}  // namespace tensormeta::torch::nested
