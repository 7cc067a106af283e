// A module's call is plain if all that torch does is to call `forward`: it has no hooks, and it has
// not been compiled. A trace makes such a call by itself, and guards it as one fact.
#pragma once

#include "absl/types/span.h"
#include "capi.h"

namespace tensormeta::python {

// The attributes of a module that decide it. Empty if this torch calls modules in an unknown way.
absl::Span<const py::handle> CallAttributes();
bool IsCallAttribute(py::handle name);

struct Complication {
  // One of CallAttributes(), or null if the call is plain.
  py::handle name;
  // What it would hold then.
  py::handle usual;
};
Complication ComplicationOf(py::handle module);

// Whether there are hooks for all modules.
bool HasGlobalHooks();

}  // namespace tensormeta::python
