// Turns an Error into its Python exception.

#include <array>
#include <new>
#include <string>

#include "call.h"
#include "capi.h"
#include "convert.h"
#include "hooks.h"
#include "session.h"

namespace tensormeta::python {
namespace {

// The classes in tensormeta._errors, in the order of ErrorKind.
constexpr std::array kClassNames = {
    "MetaRuntimeError",
    "MetaIndexError",
    "MetaValueError",
    "MetaTypeError",
    "MetaNotImplementedError",
    "MetaAssertionError",
    "MetaZeroDivisionError",
    "MetaOverflowError",
    "MetaAttributeError",
    "UnsupportedError",
    "DataDependentError",
    "UndecidableError",
    "GuardError",
};
static_assert(kClassNames.size() == static_cast<size_t>(ErrorKind::kGuard) + 1);

std::array<py::handle, kClassNames.size()> classes;

void Raise(const Error& error) {
  std::string message = error.what();
  if (Session* session = Session::Running()) message += session->Whereabouts();
  if (const auto* diagnosed = dynamic_cast<const DiagnosedError*>(&error))
    message += diagnosed->notes;
  const auto text = py::reinterpret_steal<py::object>(
      PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "replace"));
  if (text) PyErr_SetObject(ErrorClass(error.kind()).ptr(), text.ptr());
}

}  // namespace

py::handle ErrorClass(ErrorKind kind) { return classes.at(static_cast<size_t>(kind)); }

void RaiseCurrentException() {
  try {
    throw;
  } catch (const Error& error) {
    Raise(error);
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_SystemError, "a fault inside tensormeta: %s", error.what());
  }
}

TM_BINDINGS(module) {
  const py::object errors = Hook("errors");
  module.attr("MetaError") = errors.attr("MetaError");
  for (size_t i = 0; i < kClassNames.size(); ++i) {
    classes.at(i) = Immortal(errors.attr(kClassNames.at(i)));
    module.attr(kClassNames.at(i)) = classes.at(i);
  }
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const Error& error) {
      Raise(error);
    }
  });
}

}  // namespace tensormeta::python
