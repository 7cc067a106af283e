// Walks the containers that hold the arguments and results of calls.
#pragma once

#include "absl/functional/function_ref.h"
#include "capi.h"

namespace tensormeta::python {

using LeafFunction = absl::FunctionRef<py::object(py::handle leaf)>;

// Applies `function` inside tuples, lists, dicts and slices, in order.
py::object MapLeaves(py::handle value, LeafFunction function);

}  // namespace tensormeta::python
