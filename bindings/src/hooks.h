// The one way from C++ into the Python package.
#pragma once

#include "capi.h"

namespace tensormeta::python {

// One of the names in tensormeta/_hooks.py, whose module is imported on first use.
inline py::object Hook(const char* name) {
  return py::module_::import("tensormeta._hooks").attr(name);
}

}  // namespace tensormeta::python
