// Helpers for the types and calls that use Python's C API directly, for speed.
#pragma once

#include <exception>
#include <initializer_list>
#include <string_view>

#include "module.h"

// After Python.h, which they need.
#include <frameobject.h>
#include <structmember.h>

namespace tensormeta::python {

// Sets Python's error indicator from the exception that is being handled.
void RaiseCurrentException();

// Runs the body of a function that Python calls, which must not let an exception out.
template <class R, class Body>
R Guarded(R on_failure, const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    RaiseCurrentException();
    return on_failure;
  }
}

template <class Body>
PyObject* Guarded(const Body& body) {
  return Guarded<PyObject*>(nullptr, [&] { return py::object(body()).release().ptr(); });
}

// Takes the new reference that a C API call returned, or throws the error that it set.
inline py::object Checked(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

inline py::object Borrowed(py::handle object) { return py::reinterpret_borrow<py::object>(object); }

// For objects that live as long as the process: a static py::object would be released after the
// interpreter has gone.
inline py::handle Immortal(py::object object) { return object.release(); }

inline py::handle Interned(const char* text) {
  return Immortal(Checked(PyUnicode_InternFromString(text)));
}

inline py::object GetAttr(py::handle object, py::handle name) {
  return Checked(PyObject_GetAttr(object.ptr(), name.ptr()));
}

inline py::object CallMethod(py::handle object, py::handle name) {
  return Checked(PyObject_CallMethodNoArgs(object.ptr(), name.ptr()));
}

inline py::object CallNoArgs(py::handle function) {
  return Checked(PyObject_Vectorcall(function.ptr(), nullptr, 0, nullptr));
}

inline bool IsTrue(const py::object& object) { return object.ptr() == Py_True; }

inline PyTypeObject* AsType(py::handle type) { return reinterpret_cast<PyTypeObject*>(type.ptr()); }
inline py::handle AsObject(PyTypeObject* type) { return reinterpret_cast<PyObject*>(type); }

// Valid while the string lives.
inline std::string_view TextOf(py::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw py::error_already_set();
  return {text, static_cast<size_t>(size)};
}

inline const char* TypeName(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

template <class Function>
PyType_Slot Slot(int slot, Function* function) {
  return {slot, reinterpret_cast<void*>(function)};
}

inline PyType_Slot DocSlot(const char* text) { return {Py_tp_doc, const_cast<char*>(text)}; }

template <class Function>
PyCFunction AsCFunction(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

// Makes a type and adds it to the module under the last part of `name`.
PyTypeObject* AddType(py::module_& module, const char* name, size_t size, unsigned long flags,
                      std::initializer_list<PyType_Slot> slots, PyTypeObject* base = nullptr);

// Frees an instance of a type from AddType.
inline void FreeInstance(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace tensormeta::python

// A Python string that is made once.
#define TM_NAME(text)                                               \
  [] {                                                              \
    static const auto kName = ::tensormeta::python::Interned(text); \
    return kName;                                                   \
  }()
