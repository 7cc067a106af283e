#include "module.h"

#include <vector>

namespace tensormeta::python {
namespace {

std::vector<void (*)(py::module_&)>& AllBindings() {
  static std::vector<void (*)(py::module_&)> all;
  return all;
}

}  // namespace

Bindings::Bindings(void (*add)(py::module_&)) { AllBindings().push_back(add); }

PYBIND11_MODULE(_core, module) {
  module.attr("__version__") = TENSORMETA_VERSION;
  for (const auto add : AllBindings()) add(module);
}

}  // namespace tensormeta::python
