// The Python objects for dtypes, devices and memory formats, one for each value in each dialect.
#pragma once

#include "convert.h"

namespace tensormeta::python {

py::handle ConstantFor(DType dtype, Dialect dialect);
py::handle ConstantFor(Device device, Dialect dialect);
py::handle ConstantFor(MemoryFormat format, Dialect dialect);

// What one of those objects stands for, or null.
const Value* FindConstant(py::handle object);

// A tensormeta.device or torch.device that may not be one of those objects.
bool IsDevice(py::handle object);
bool IsStridedLayout(py::handle object);

void LoadTorchConstants(const py::module_& torch);

}  // namespace tensormeta::python
