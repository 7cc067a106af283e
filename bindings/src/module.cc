#include "module.h"

#include <cstring>
#include <vector>

#include "capi.h"
#include "roots.h"
#include "tensormeta/meta/memory.h"
#include "tensormeta/onnx_ops/register.h"

namespace tensormeta::python {
namespace {

std::vector<void (*)(py::module_&)>& AllBindings() {
  static std::vector<void (*)(py::module_&)> all;
  return all;
}

}  // namespace

Bindings::Bindings(void (*add)(py::module_&)) { AllBindings().push_back(add); }

PyTypeObject* AddType(py::module_& module, const char* name, size_t size, unsigned long flags,
                      std::initializer_list<PyType_Slot> slots, PyTypeObject* base) {
  std::vector<PyType_Slot> terminated(slots);
  terminated.push_back({0, nullptr});
  PyType_Spec spec = {name, static_cast<int>(size), 0,
                      static_cast<unsigned>(Py_TPFLAGS_DEFAULT | flags), terminated.data()};
  const py::handle type = Immortal(Checked(PyType_FromSpecWithBases(&spec, AsObject(base).ptr())));
  module.attr(std::strrchr(name, '.') + 1) = type;
  return AsType(type);
}

PYBIND11_MODULE(_core, module) {
  module.attr("__version__") = TENSORMETA_VERSION;
#ifndef Py_GIL_DISABLED
  // This module has a copy of the library to itself, and never runs it without the GIL.
  AssumeExternalLock();
  StartCollector();
#endif
  onnx::RegisterOps();
  for (const auto add : AllBindings()) add(module);
}

}  // namespace tensormeta::python
