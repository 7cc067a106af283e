#include "places.h"

#include <algorithm>
#include <optional>

#include "tensormeta/meta/builtins.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

py::handle DequeType() {
  static const py::handle type = Immortal(py::module_::import("collections").attr("deque"));
  return type;
}

// A subclass may forbid changes or compute its items, so this is the type whose methods are used.
py::handle BaseOf(PyObject* container) {
  if (PyDict_Check(container))
    return AsObject(PyODict_Check(container) ? &PyODict_Type : &PyDict_Type);
  if (PyList_Check(container)) return AsObject(&PyList_Type);
  return PySet_Check(container) ? AsObject(&PySet_Type) : DequeType();
}

template <class Visit>
void ForEachItem(py::handle container, const Visit& visit) {
  PyObject* raw = container.ptr();
  if (PyList_Check(raw) || PyTuple_Check(raw)) {
    for (Py_ssize_t i = 0; i < Py_SIZE(raw); ++i) visit(PySequence_Fast_ITEMS(raw)[i]);
    return;
  }
  const bool is_dict = PyDict_Check(raw);
  // Most of a model's are tables of hooks or buffers that hold none.
  if (is_dict && PyDict_GET_SIZE(raw) == 0) return;
  if (is_dict && (PyDict_GET_SIZE(raw) < 2 || !PyODict_Check(raw))) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(raw, &position, &key, &value) != 0;) {
      visit(key);
      visit(value);
    }
    return;
  }
  for (const py::handle item : Checked(AsType(BaseOf(raw))->tp_iter(raw))) {
    visit(item);
    if (is_dict) visit(PyDict_GetItem(raw, item.ptr()));
  }
}

bool IsNativeAttribute(PyObject* descriptor) {
  return Py_IS_TYPE(descriptor, &PyMemberDescr_Type) || Py_IS_TYPE(descriptor, &PyGetSetDescr_Type);
}

py::object ReadNative(PyObject* descriptor, py::handle holder) {
  // A tensor's attributes would otherwise reach the tracer.
  const bool is_tensor =
      LoadedTorch() != nullptr && PyObject_TypeCheck(holder.ptr(), Torch().tensor_type);
  std::optional<EagerScope> eager;
  if (is_tensor) eager.emplace();
  PyObject* type = AsObject(Py_TYPE(holder.ptr())).ptr();
  PyObject* value = Py_TYPE(descriptor)->tp_descr_get(descriptor, holder.ptr(), type);
  if (value != nullptr) return py::reinterpret_steal<py::object>(value);
  const py::error_already_set error;
  // An empty cell raises ValueError.
  if (!error.matches(PyExc_AttributeError) && !error.matches(PyExc_ValueError)) throw error;
  return {};
}

}  // namespace

void AppendItems(py::handle container, std::vector<py::object>& items) {
  // A module's attributes lie far apart, and each is about to get a reference.
  if (PyDict_CheckExact(container.ptr())) {
    ForEachItem(container, [](py::handle item) { TM_PREFETCH(item.ptr()); });
  }
  ForEachItem(container, [&](py::handle item) { items.push_back(Borrowed(item)); });
}

bool Holds(py::handle container, Items items) {
  if (!PyDict_Check(container.ptr()) && PySet_Check(container.ptr())) {
    return static_cast<size_t>(PySet_GET_SIZE(container.ptr())) == items.size() &&
           std::ranges::all_of(items, [&](const py::object& item) {
             return PySet_Contains(container.ptr(), item.ptr()) == 1;
           });
  }
  size_t position = 0;
  bool same = true;
  ForEachItem(container, [&](py::handle item) {
    same = same && position < items.size() && item.is(items[position]);
    ++position;
  });
  return same && position == items.size();
}

void Refill(py::handle container, Items items) {
  const py::handle base = BaseOf(container.ptr());
  base.attr("clear")(container);
  if (PyDict_Check(container.ptr())) {
    const py::object set = base.attr("__setitem__");
    for (size_t i = 0; i + 1 < items.size(); i += 2) set(container, items[i], items[i + 1]);
    return;
  }
  const py::object add = base.attr(PySet_Check(container.ptr()) ? "add" : "append");
  for (const py::object& item : items) add(container, item);
}

py::object AttributesOf(py::handle object) {
  if (Py_TYPE(object.ptr())->tp_dictoffset == 0) return {};
  return Checked(PyObject_GenericGetDict(object.ptr(), nullptr));
}

const std::array<py::handle, 3>& ModuleTables() {
  static const std::array names = {Interned("_parameters"), Interned("_buffers"),
                                   Interned("_modules")};
  return names;
}

Stored ReadPlace(py::handle holder, py::handle name) {
  PyObject* raw = holder.ptr();
  if (PyDict_CheckExact(raw)) return {Borrowed(PyDict_GetItem(raw, name.ptr()))};
  if (PyType_Check(raw)) return {Borrowed(_PyType_Lookup(AsType(holder), name.ptr()))};

  py::object of_class = Borrowed(_PyType_Lookup(Py_TYPE(raw), name.ptr()));
  if (of_class && Py_TYPE(of_class.ptr())->tp_descr_set != nullptr) {
    return {IsNativeAttribute(of_class.ptr()) ? ReadNative(of_class.ptr(), holder) : of_class};
  }
  const py::object attributes = AttributesOf(holder);
  if (!attributes) return {of_class};
  if (PyObject* own = PyDict_GetItem(attributes.ptr(), name.ptr())) {
    return {Borrowed(own), attributes};
  }
  if (of_class || LoadedTorch() == nullptr || !PyObject_TypeCheck(raw, Torch().module_type)) {
    return {of_class};
  }
  for (const py::handle table_name : ModuleTables()) {
    PyObject* table = PyDict_GetItem(attributes.ptr(), table_name.ptr());
    if (table == nullptr || !PyDict_Check(table)) continue;
    if (PyObject* item = PyDict_GetItem(table, name.ptr())) return {Borrowed(item), table, true};
  }
  return {};
}

void WritePlace(py::handle holder, py::handle name, py::handle value) {
  PyObject* raw = holder.ptr();
  // What a class inherits is not its own to delete.
  const py::handle own = PyType_Check(raw) ? py::handle(AsType(holder)->tp_dict) : holder;
  if (!value && !ReadPlace(own, name).value) return;
  int status = 0;
  if (PyDict_CheckExact(raw)) {
    status = value ? PyDict_SetItem(raw, name.ptr(), value.ptr()) : PyDict_DelItem(raw, name.ptr());
  } else if (PyType_Check(raw) && PyType_HasFeature(AsType(holder), Py_TPFLAGS_IMMUTABLETYPE)) {
    // A native class of torch, such as Generator, whose method is being patched.
    WritePlace(AsType(holder)->tp_dict, name, value);
    PyType_Modified(AsType(holder));
  } else if (PyType_Check(raw)) {
    status = PyType_Type.tp_setattro(raw, name.ptr(), value.ptr());
  } else {
    status = PyObject_GenericSetAttr(raw, name.ptr(), value.ptr());
  }
  if (status != 0) throw py::error_already_set();
}

py::handle Absent() {
  static const py::handle absent = Immortal(CallNoArgs(AsObject(&PyBaseObject_Type)));
  return absent;
}

TM_BINDINGS(module) {
  module.attr("ABSENT") = Absent();
  module.def("items_of", [](py::handle container) {
    py::list items;
    ForEachItem(container, [&](py::handle item) { items.append(item); });
    return items;
  });
  module.def("refill", [](py::handle container, const py::list& given) {
    std::vector<py::object> items;
    AppendItems(given, items);
    Refill(container, items);
  });
  module.def("read_place", [](py::handle holder, const py::str& name) {
    return OrAbsent(ReadPlace(holder, name).value);
  });
  module.def("write_place", [](py::handle holder, const py::str& name, py::handle value) {
    WritePlace(holder, name, value.is(Absent()) ? py::handle() : value);
  });
}

}  // namespace tensormeta::python
