// view and reshape: regrouping components, and reshaping each.
#include <algorithm>

#include "family.h"
#include "nested/call.h"
#include "nested/rules.h"

namespace tensormeta::torch {
namespace {

using Reshaper = Op<Tensor(const Tensor&, SymInts)>;
using Holds = bool (*)(SymBool);

// `sizes` with its -1 filled in, if it then has `count` elements.
std::optional<Shape> Filled(Shape sizes, SymInt count, Holds holds) {
  const auto is_open = [](SymInt size) { return size.Is(-1); };
  const auto open = std::ranges::find_if(sizes, is_open);
  if (open != sizes.end()) *open = 1;
  if (std::ranges::any_of(sizes, [](SymInt size) { return Provable(size < 0); }))
    return std::nullopt;
  const SymInt known = Product(sizes);
  if (open == sizes.end()) return holds(known == count) ? std::optional(sizes) : std::nullopt;
  if (!holds(known > 0) || !holds(Mod(count, known) == 0)) return std::nullopt;
  *open = FloorDiv(count, known);
  return sizes;
}

// As in PyTorch, -1 keeps the size that a dimension has. One that has none is inferred.
std::optional<Shape> Inherited(SymInts sizes, SymInts old, Holds holds) {
  Shape shape = ToShape(sizes);
  for (size_t dim = 0; dim < std::min(shape.size(), old.size()); ++dim) {
    if (shape[dim].Is(-1)) shape[dim] = old[dim];
  }
  return Filled(shape, Product(old), holds);
}

// The values of a packed tensor reshaped, if `sizes` keeps its packed dimension apart.
std::optional<Tensor> ReshapeValues(const Reshaper& op, const NestedTensor& self, SymInts sizes,
                                    Holds holds) {
  const size_t dim = self.stored().packed_dim;
  if (!self.is_packed() || dim >= sizes.size() || !sizes[dim].Is(-1)) return std::nullopt;
  const Tensor& values = self.stored().values;
  const auto fit = [&](SymInts wanted, SymInts old) {
    const std::optional<Shape> kept = Inherited(wanted, old, holds);
    return kept || self.layout() == NestedLayout::kStrided
               ? kept
               : Filled(ToShape(wanted), Product(old), holds);
  };
  const std::optional<Shape> before = fit(sizes.first(dim), values.shape().first(dim));
  const std::optional<Shape> after = fit(sizes.subspan(dim + 1), values.shape().subspan(dim + 1));
  if (!before || !after) return std::nullopt;
  return op(values, Joined(Joined(*before, {values.size(dim)}), *after));
}

Value WithShapes(const Reshaper& op, const NestedTensor& self, const Grouping& grouping,
                 const std::vector<Shape>& shapes) {
  Value regrouped = self.Regrouped(grouping);
  const std::vector<Shape> old = self.ComponentShapes();
  if (std::ranges::equal(shapes, old, [](SymInts a, SymInts b) { return Identical(a, b); }))
    return regrouped;
  TensorList components = self.Components();
  for (size_t k = 0; k < components.size(); ++k) {
    TM_CHECK(shapes[k].size() == shapes[0].size(), "component ", grouping.PathOf(k),
             " would have shape ", shapes[k], ", and the first ", shapes[0]);
    components[k] =
        InComponent(*AsNested(regrouped), k, [&] { return op(components[k], shapes[k]); }).tensor();
  }
  return NestedTensor::List(grouping, std::move(components), self.layout());
}

// Reads the first `depth` sizes as counts, and the rest, if there are any, as a component's shape.
std::optional<Value> TryReading(const Reshaper& op, const NestedTensor& self, SymInts sizes,
                                int64_t depth, Holds holds) {
  const SymInts counts = sizes.first(depth);
  const SymInts inner = sizes.subspan(depth);
  const Grouping& old = self.grouping();
  bool unchanged = depth == old.depth();
  for (int64_t level = 0; unchanged && level < depth; ++level) {
    unchanged =
        counts[level].Is(-1) || (old.size(level) && Provable(counts[level] == *old.size(level)));
  }
  const std::optional<Shape> filled =
      unchanged ? Shape() : Filled(ToShape(counts), old.count(), holds);
  if (!filled) return std::nullopt;
  const Grouping grouping = unchanged ? old : Grouping(*filled);
  if (inner.empty()) return self.Regrouped(grouping);

  if (const std::optional<Tensor> values = ReshapeValues(op, self, inner, holds)) {
    return AsNested(self.WithValues(*values, self.stored().packed_dim))->Regrouped(grouping);
  }
  if (self.stored().offsets.defined()) return std::nullopt;
  std::vector<Shape> shapes = self.ComponentShapes();
  for (Shape& shape : shapes) {
    const std::optional<Shape> kept = Inherited(inner, shape, holds);
    if (!kept) return std::nullopt;
    shape = *kept;
  }
  return WithShapes(op, self, grouping, shapes);
}

Value ToSizes(const Reshaper& op, const NestedTensor& self, SymInts sizes) {
  const int64_t count = std::ssize(sizes);
  TM_CHECK(count > 0, "a nested tensor needs at least one level");
  // PyTorch's meaning comes first, then counts alone, and what is provable before what must be
  // assumed.
  Dims depths = {std::min(self.depth(), count), count};
  for (const int64_t depth : DimRange(1, count)) depths.push_back(depth);
  for (const Holds holds : {Holds(Provable), Holds(Guard)}) {
    for (const int64_t depth : depths) {
      if (std::optional<Value> result = TryReading(op, self, sizes, depth, holds))
        return *std::move(result);
    }
  }
  TM_FAIL(kRuntime, "sizes ", sizes, " neither regroup the ", self.grouping().count(),
          " components, nor do that and give each a shape with as many elements as it has");
}

// A list that holds lists is a group. An empty one is too, unless it stands among shapes.
int64_t DepthOf(const Value& sizes) {
  int64_t deepest = -1;
  for (const Value& item : sizes.list()) deepest = std::max(deepest, DepthOf(item));
  return deepest + 1;
}

GroupTree ReadGroups(const Value& sizes, int64_t depth, std::vector<Shape>& shapes) {
  const bool is_shape = sizes.kind() == Value::Kind::kInts;
  TM_CHECK_TYPE(
      depth == 0 ? is_shape : !sizes.list().empty() || (is_shape && sizes.sym_ints().empty()),
      "a nested size is lists of shapes, all at one depth, and it holds ", sizes);
  GroupTree tree;
  if (depth == 0) shapes.push_back(ToShape(sizes.sym_ints()));
  for (const Value& item : sizes.list())
    tree.children.push_back(ReadGroups(item, depth - 1, shapes));
  return tree;
}

Value ToNestedSize(const Reshaper& op, const NestedTensor& self, const Value& sizes) {
  std::vector<Shape> shapes;
  std::vector<int64_t> unused;
  const int64_t depth = DepthOf(sizes);
  const Grouping grouping = Grouping::Of(ReadGroups(sizes, depth, shapes), depth, unused);
  TM_CHECK(grouping.count() == self.grouping().count(), "the nested size has ", grouping.count(),
           " components, and the tensor has ", self.grouping().count());
  return WithShapes(op, self, grouping, shapes);
}

Value ShapesOf(const GroupTree& tree, int64_t depth, const std::vector<Shape>& shapes) {
  if (depth == 0) return shapes[tree.component];
  std::vector<Value> members;
  members.reserve(tree.children.size());
  for (const GroupTree& child : tree.children)
    members.push_back(ShapesOf(child, depth - 1, shapes));
  return Value::List(members);
}

}  // namespace

Value nested::Reshape(std::string_view name, const NestedTensor& self, Values sizes) {
  const Reshaper& op = name == "reshape" ? clang::reshape : clang::view;
  const Value given = sizes.size() == 1 && sizes[0].is_list() ? sizes[0] : Value::List(sizes);
  if (given.kind() == Value::Kind::kInts) return ToSizes(op, self, given.sym_ints());
  TM_CHECK_TYPE(!given.list().empty() && given.list()[0].is_list(),
                "the sizes must be integers, or lists of shapes");
  return ToNestedSize(op, self, given);
}

Value NestedSize(const NestedTensor& nested) {
  return ShapesOf(nested.grouping().Tree(), nested.depth(), nested.ComponentShapes());
}

}  // namespace tensormeta::torch
