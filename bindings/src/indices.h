// What stands between the brackets of `tensor[...]`, to and from Python.
#pragma once

#include "convert.h"

namespace tensormeta::python {

// This may record: lists become tensors, and a tensor that bounds a slice is read.
Value ToIndices(py::handle key);

py::object IndexToPython(const Index& index, Dialect dialect);

}  // namespace tensormeta::python
