// __torch_function__ for the mode and the tensor classes: from torch's function to ours, with no
// Python in between.

#include "capi.h"
#include "tensormeta/meta/error.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

// Takes (self, func, types, args=(), kwargs=None).
PyObject* Dispatch(PyObject* handlers, PyObject* const* given, Py_ssize_t count) {
  return Guarded([&] {
    TM_CHECK_TYPE(count >= 3 && count <= 5,
                  "__torch_function__ takes func, types, args and kwargs");
    PyObject* known = PyDict_GetItemWithError(handlers, given[1]);
    if (known == nullptr && PyErr_Occurred() != nullptr) throw py::error_already_set();
    const py::object handler =
        known != nullptr ? Borrowed(known) : Torch().resolve(py::handle(given[1]));
    const py::tuple args = count > 3 ? py::tuple(Borrowed(given[3])) : py::tuple();
    PyObject* kwargs = count > 4 && PyDict_Check(given[4]) ? given[4] : nullptr;
    return Checked(PyObject_Call(handler.ptr(), args.ptr(), kwargs));
  });
}

}  // namespace

TM_BINDINGS(module) {
  static PyMethodDef definition = {"__torch_function__", AsCFunction(Dispatch), METH_FASTCALL};
  const py::dict handlers;
  const py::object function = Checked(PyCFunction_New(&definition, handlers.ptr()));
  module.attr("torch_handlers") = handlers;
  module.attr("torch_function") = function;
  module.def("as_method",
             [](py::handle callable) { return Checked(PyInstanceMethod_New(callable.ptr())); });
}

}  // namespace tensormeta::python
