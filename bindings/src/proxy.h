// The Python objects that stand for tensors: a TensorProxy, the torch.Tensor subclass that traced
// code sees, and a real tensor that a trace has captured.
#pragma once

#include "convert.h"

namespace tensormeta::python {

PyTypeObject* ProxyType();

py::object TensorToPython(Tensor tensor, Dialect dialect);

// The value that `object` stands for now, or an undefined tensor if it is not a tensor. Raises if
// it belongs to a trace that has ended.
Tensor FindTensor(py::handle object);
// The same for reading attributes, which are right for ever. Raises if it is not a tensor.
Tensor PeekTensor(py::handle object);

// Whether it is a torch.Tensor other than a traced one.
bool IsRealTensor(py::handle object);

// Makes a tensor object stand for another value, after an op has changed it.
void Rebind(py::handle object, const Tensor& value);

}  // namespace tensormeta::python
