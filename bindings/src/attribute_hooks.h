// Has the classes of watched objects report each use of an attribute.
#pragma once

#include "capi.h"

namespace tensormeta::python {

// Gives a Python class a __getattribute__ and a __setattr__ that tell this thread's Watches, and
// then do as the class did. They stay until each call has had its RemoveHooks.
void AddHooks(PyTypeObject* type);
void RemoveHooks(PyTypeObject* type);

}  // namespace tensormeta::python
