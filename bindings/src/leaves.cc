#include "leaves.h"

namespace tensormeta::python {
namespace {

py::object MapTuple(PyObject* items, LeafFunction function) {
  py::tuple made(PyTuple_GET_SIZE(items));
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items); ++i) {
    PyTuple_SET_ITEM(made.ptr(), i,
                     MapLeaves(PyTuple_GET_ITEM(items, i), function).release().ptr());
  }
  return made;
}

// `function` may change the list, so each access is checked.
py::object MapList(const py::list& items, LeafFunction function) {
  const size_t count = items.size();
  py::list made(count);
  for (size_t i = 0; i < count; ++i) made[i] = MapLeaves(py::object(items[i]), function);
  return made;
}

// A list may hold itself.
class Descent {
 public:
  Descent() {
    if (Py_EnterRecursiveCall(" in nested containers") != 0) throw py::error_already_set();
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { Py_LeaveRecursiveCall(); }
};

}  // namespace

py::object MapLeaves(py::handle value, LeafFunction function) {
  PyObject* const object = value.ptr();
  if (!PyTuple_Check(object) && !PyList_Check(object) && !PyDict_Check(object) &&
      !PySlice_Check(object)) {
    return function(value);
  }
  const Descent descent;
  if (PyTuple_Check(object)) return MapTuple(object, function);
  if (PyList_Check(object)) return MapList(py::reinterpret_borrow<py::list>(value), function);
  if (PySlice_Check(object)) {
    const auto* slice = reinterpret_cast<PySliceObject*>(object);
    const py::object start = MapLeaves(slice->start, function);
    const py::object stop = MapLeaves(slice->stop, function);
    return py::slice(start, stop, MapLeaves(slice->step, function));
  }
  py::dict made;
  for (const py::handle item : Checked(PyMapping_Items(object))) {
    made[item[py::int_(0)]] = MapLeaves(py::object(item[py::int_(1)]), function);
  }
  return made;
}

TM_BINDINGS(module) {
  module.def("map_leaves", [](py::handle function, py::handle value) {
    return MapLeaves(value, [&](py::handle leaf) { return function(leaf); });
  });
  module.def("leaves", [](py::handle value) {
    py::list found;
    MapLeaves(value, [&](py::handle leaf) {
      found.append(leaf);
      return py::none();
    });
    return found;
  });
}

}  // namespace tensormeta::python
