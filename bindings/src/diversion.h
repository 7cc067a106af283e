// Has some of torch's callables come to native code first, while any thread traces. They stay the
// same objects, so `func is torch.cat` still holds, and on other threads they run as ever.
#pragma once

#include "capi.h"

namespace tensormeta::python {

// Diverts for as long as one lives.
class Diversion {
 public:
  Diversion();
  Diversion(const Diversion&) = delete;
  Diversion& operator=(const Diversion&) = delete;
  ~Diversion();
};

// From now on, each Diversion has `entry` take the calls of a Python function, a built-in one or a
// method descriptor. It does nothing to any other. The interpreter may still go past `entry`.
void Divert(py::handle callable, vectorcallfunc entry);
// For an entry: the call as it would have been.
PyObject* CallUndiverted(PyObject* callable, PyObject* const* args, size_t flags, PyObject* names);

}  // namespace tensormeta::python
