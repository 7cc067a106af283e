// How a source file adds its functions and classes to tensormeta._core.
#pragma once

#include <pybind11/pybind11.h>

#include "tensormeta/meta/op.h"

namespace tensormeta::python {

namespace py = pybind11;

struct Bindings {
  explicit Bindings(void (*add)(py::module_&));
};

}  // namespace tensormeta::python

// `TM_BINDINGS(module) { module.def(...); }`, once in a file. These blocks run in no fixed order,
// after the ops are registered. An Error that leaves a bound function becomes its MetaError.
#define TM_BINDINGS(module) TM_NUMBERED_BINDINGS(module, __COUNTER__)
#define TM_NUMBERED_BINDINGS(module, number)                             \
  static void TM_UNIQUE_NAME(AddBindings, number)(::pybind11::module_&); \
  static const ::tensormeta::python::Bindings TM_UNIQUE_NAME(            \
      kBindings, number)(TM_UNIQUE_NAME(AddBindings, number));           \
  static void TM_UNIQUE_NAME(AddBindings, number)(::pybind11::module_ & module)
