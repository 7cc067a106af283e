// Nested tensors, which tensormeta.NestedProxy wraps.
#include "tensormeta/torch_ops/nested.h"

#include <memory>
#include <utility>

#include "capi.h"
#include "hooks.h"
#include "python_object.h"
#include "roots.h"
#include "session.h"

namespace tensormeta::python {
namespace {

using torch::NestedTensor;

struct Handle {
  explicit Handle(Value nested) : value(std::move(nested)) {}
  Handle(const Handle& other) : value(other.value) {}
  Handle& operator=(const Handle&) = delete;

  const NestedTensor& get() const { return *value.object<NestedTensor>(); }

  void Mark(Marker& marker) const {
    const NestedTensor::Parts& parts = get().stored();
    marker.Keep(value);
    marker.Keep(parts.values);
    marker.Keep(parts.offsets);
    marker.Keep(parts.grouping.counts());
    if (parts.lengths != nullptr) marker.Keep(*parts.lengths);
    if (parts.padded_length != nullptr) marker.Keep(parts.padded_length->given);
  }

  Value value;
  Root root{this};
};

// Null until tensormeta._nested is imported, before which no nested proxy exists.
py::handle proxy_class;
py::handle ragged_marker;

py::object Shown(const Value& value) { return ToPython(value, CurrentDialect()); }

std::optional<Value> FromPython(py::handle object) {
  // In the sizes of a view, both mean "as it is".
  if (object.is(ragged_marker)) return Value(-1);
  if (!py::type::handle_of(object).is(proxy_class)) return std::nullopt;
  return object.attr("_handle").cast<const Handle&>().value;
}

std::optional<py::object> ToProxy(const Value& value, Dialect /*dialect*/) {
  if (value.object<NestedTensor>() == nullptr) return std::nullopt;
  if (!proxy_class) Hook("NestedProxy");  // Its module sets the class.
  return proxy_class(Handle{value});
}

// Whether it crosses a trace's boundary as values and offsets, rather than as components.
bool CrossesPacked(const NestedTensor& nested) {
  return nested.stored().offsets.defined() || nested.grouping().count().Is(0);
}

py::object Leaves(const Handle& self, bool record) {
  const Scoped recorder(context.recorder, record ? context.recorder : nullptr);
  const NestedTensor& nested = self.get();
  if (!CrossesPacked(nested)) return ToPython(nested.Components());
  return ToPython(TensorList{nested.stored().values, nested.Offsets()});
}

Value WithLeaves(const Handle& self, const Value& leaves) {
  const NestedTensor& like = self.get();
  const Tensors tensors = leaves.tensors();
  if (!CrossesPacked(like)) {
    return NestedTensor::List(like.grouping(), {tensors.begin(), tensors.end()}, like.layout());
  }
  NestedTensor::Parts parts = like.stored();
  parts.values = tensors[0];
  if (parts.offsets.defined()) parts.offsets = tensors[1];
  return Value::Make<NestedTensor>(std::move(parts));
}

// The same tensor, with a padded length that it shares with no other.
Value PaddingTo(const Handle& self, int kind, SymInt given) {
  NestedTensor::Parts parts = self.get().stored();
  parts.padded_length = std::make_shared<torch::PaddedLength>(
      torch::PaddedLength{static_cast<torch::PaddedLength::Kind>(kind), given});
  return Value::Make<NestedTensor>(std::move(parts));
}

py::tuple PaddedLengthOf(const Handle& self) {
  const auto& shared = self.get().stored().padded_length;
  const auto [kind, given, used] = shared != nullptr ? *shared : torch::PaddedLength();
  return py::make_tuple(static_cast<int>(kind), ToPython(given),
                        py::make_tuple(used[0], used[1], used[2]));
}

py::object Listed(const torch::GroupTree& tree, int64_t depth, const py::sequence& items) {
  if (depth == 0) return items[tree.component];
  py::list members;
  for (const torch::GroupTree& child : tree.children)
    members.append(Listed(child, depth - 1, items));
  return members;
}

}  // namespace

TM_BINDINGS(module) {
  AddObjectCodec({FromPython, ToProxy});
  module.def("set_nested_classes", [](py::object proxy, py::object ragged) {
    proxy_class = proxy.release();
    ragged_marker = ragged.release();
  });
  module.def("list_as_nested", [](const Value& components) {
    const Tensors tensors = components.tensors();
    TM_CHECK_AS(kUnsupported, !tensors.empty(), "a strided nested tensor needs a component");
    return NestedTensor::List(torch::Grouping({SymInt(tensors.size())}),
                              {tensors.begin(), tensors.end()}, torch::NestedLayout::kStrided);
  });

  py::class_<Handle>(module, "NestedHandle")
      .def("__str__", [](const Handle& self) { return Text(self.value); })
      .def("depth", [](const Handle& self) { return self.get().depth(); })
      .def("rank", [](const Handle& self) { return self.get().rank(); })
      .def("dtype", [](const Handle& self) { return Shown(self.get().dtype()); })
      .def("device", [](const Handle& self) { return Shown(self.get().device()); })
      .def("is_jagged",
           [](const Handle& self) { return self.get().layout() == torch::NestedLayout::kJagged; })
      .def("requires_grad", [](const Handle& self) { return self.get().requires_grad(); })
      .def("size", [](const Handle& self, int64_t dim) { return Shown(self.get().size(dim)); })
      .def("numel", [](const Handle& self) { return Shown(self.get().numel()); })
      .def("component_shapes",
           [](const Handle& self) {
             py::list shapes;
             for (const Shape& shape : self.get().ComponentShapes()) shapes.append(Shown(shape));
             return shapes;
           })
      .def("shares_storage",
           [](const Handle& self, const Value& other) {
             return torch::SharesStorage(self.value, other);
           })
      .def("packed_dim", [](const Handle& self) { return self.get().stored().packed_dim; })
      .def("crosses_packed", [](const Handle& self) { return CrossesPacked(self.get()); })
      .def("padding_to", PaddingTo)
      .def("padded_length", PaddedLengthOf)
      .def("leaves", Leaves)
      .def("with_leaves", WithLeaves)
      .def("grouped", [](const Handle& self, const py::sequence& items) {
        return Listed(self.get().grouping().Tree(), self.get().depth(), items);
      });
}

}  // namespace tensormeta::python
