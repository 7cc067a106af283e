// Ops of torch.library, whose results come from their fake functions.
#pragma once

#include "convert.h"

namespace tensormeta::python {

// The torch.ops overload that `op` stands for, or None.
py::object CustomOpTarget(const OpBase& op);

}  // namespace tensormeta::python
