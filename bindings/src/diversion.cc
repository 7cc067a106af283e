#include "diversion.h"

#include "absl/container/flat_hash_map.h"

namespace tensormeta::python {
namespace {

struct Entries {
  // Null for a built-in function that takes a tuple.
  vectorcallfunc own = nullptr;
  vectorcallfunc ours = nullptr;
};

int diversion_count = 0;

// The callables are kept for good.
absl::flat_hash_map<PyObject*, Entries>& Diverted() {
  static auto& all = *new absl::flat_hash_map<PyObject*, Entries>;
  return all;
}

void SetEntry(PyObject* callable, vectorcallfunc entry) {
  if (PyCFunction_CheckExact(callable)) {
    reinterpret_cast<PyCFunctionObject*>(callable)->vectorcall = entry;
  } else if (!PyFunction_Check(callable)) {
    reinterpret_cast<PyMethodDescrObject*>(callable)->vectorcall = entry;
  } else {
#if PY_VERSION_HEX >= 0x030C0000
    PyFunction_SetVectorcall(reinterpret_cast<PyFunctionObject*>(callable), entry);
#else
    reinterpret_cast<PyFunctionObject*>(callable)->vectorcall = entry;
#endif
  }
}

}  // namespace

Diversion::Diversion() {
  if (diversion_count++ > 0) return;
  for (const auto& [callable, entries] : Diverted()) SetEntry(callable, entries.ours);
}

Diversion::~Diversion() {
  if (--diversion_count > 0) return;
  for (const auto& [callable, entries] : Diverted()) SetEntry(callable, entries.own);
}

void Divert(py::handle callable, vectorcallfunc entry) {
  PyObject* raw = callable.ptr();
  const bool is_known_kind =
      PyFunction_Check(raw) || PyCFunction_CheckExact(raw) || Py_IS_TYPE(raw, &PyMethodDescr_Type);
  if (!is_known_kind) return;
  if (!Diverted().emplace(raw, Entries{PyVectorcall_Function(raw), entry}).second) return;
  callable.inc_ref();
  if (diversion_count > 0) SetEntry(raw, entry);
}

PyObject* CallUndiverted(PyObject* callable, PyObject* const* args, size_t flags, PyObject* names) {
  if (const vectorcallfunc own = Diverted().at(callable).own) {
    return own(callable, args, flags, names);
  }
  return Guarded<PyObject*>(nullptr, [&] {
    const size_t count = PyVectorcall_NARGS(flags);
    const py::tuple positional(count);
    for (size_t i = 0; i < count; ++i) positional[i] = py::handle(args[i]);
    const py::object keywords = names != nullptr ? py::dict() : py::object();
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(names); ++i) {
      keywords[py::handle(PyTuple_GET_ITEM(names, i))] = py::handle(args[count + i]);
    }
    return Py_TYPE(callable)->tp_call(callable, positional.ptr(), keywords.ptr());
  });
}

}  // namespace tensormeta::python
