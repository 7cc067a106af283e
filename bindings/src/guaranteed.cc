// try and finally, for a program that may be interrupted anywhere. Python's own can be interrupted
// on the way into the clean-up, and half-way through it.

#include <optional>
#include <utility>

#include "capi.h"

namespace tensormeta::python {
namespace {

// A clean-up that fails this often has a fault of its own.
constexpr int kMostAttempts = 16;

// Calls `body`, and then `clean_up` until that returns. Raises the first exception of either.
py::object CallThenCleanUp(const py::function& body, const py::function& clean_up) {
  std::optional<py::error_already_set> first;
  const auto attempt = [&](const py::function& function) {
    auto result = py::reinterpret_steal<py::object>(PyObject_CallNoArgs(function.ptr()));
    if (result) return result;
    if (first) {
      PyErr_Clear();
    } else {
      first.emplace();
    }
    return result;
  };
  py::object result = attempt(body);
  for (int attempts = 0; attempts < kMostAttempts && !attempt(clean_up);) ++attempts;
  if (first) throw *std::move(first);
  return result;
}

}  // namespace

TM_BINDINGS(module) { module.def("guaranteed", CallThenCleanUp); }

}  // namespace tensormeta::python
