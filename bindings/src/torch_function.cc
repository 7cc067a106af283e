// From torch's functions to ours, with no Python in between: by __torch_function__, for the mode
// and the tensor classes, or straight away.
//
// Torch takes longer to parse a call and find the mode than we take to answer it. So once it has
// handed us a call unchanged, later calls with arguments of the same types go past it.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "diversion.h"
#include "session.h"
#include "tensormeta/meta/error.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

// Programs use a few for each function. Past this, torch goes on parsing.
constexpr size_t kMostSignatures = size_t{1} << 16;

// A call on its way through torch.
struct Passing {
  // Zero for none.
  uint64_t signature = 0;
  absl::Span<PyObject* const> arguments;
};
constinit thread_local Passing passing;

// The handlers are kept for good.
absl::flat_hash_map<uint64_t, py::handle>& HandlersBySignature() {
  static auto& all = *new absl::flat_hash_map<uint64_t, py::handle>;
  return all;
}

// A hash of the function, the keywords, and the types of the arguments and their items.
uint64_t SignatureOf(PyObject* function, absl::Span<PyObject* const> arguments, PyObject* names) {
  uint64_t hash = 0;
  const auto add = [&](auto word) { hash = absl::HashOf(hash, word); };
  add(function);
  for (PyObject* argument : arguments) {
    add(Py_TYPE(argument));
    if (!PyTuple_Check(argument) && !PyList_Check(argument)) continue;
    PyObject** items = PySequence_Fast_ITEMS(argument);
    add(Py_SIZE(argument));
    for (Py_ssize_t i = 0; i < Py_SIZE(argument); ++i) add(Py_TYPE(items[i]));
  }
  for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
    add(PyObject_Hash(PyTuple_GET_ITEM(names, i)));
  }
  return hash;
}

// A mode is off the stack while it handles a call.
class TopMode {
 public:
  TopMode() : mode_(CallNoArgs(Torch().pop_mode)) {}
  TopMode(const TopMode&) = delete;
  TopMode& operator=(const TopMode&) = delete;
  ~TopMode() { Py_XDECREF(PyObject_CallOneArg(LoadedTorch()->push_mode.ptr(), mode_.ptr())); }

  // For subclasses and other modes, Python code takes the place of Dispatch.
  bool goes_to_dispatch() const {
    if (!mode_.is(LoadedTorch()->mode)) return false;
    PyObject* method = _PyType_Lookup(Py_TYPE(mode_.ptr()), TM_NAME("__torch_function__").ptr());
    return method != nullptr && PyInstanceMethod_Check(method);
  }

 private:
  py::object mode_;
};

PyObject* CallDirectly(PyObject* function, PyObject* const* args, size_t flags, PyObject* names) {
  if (CurrentDialect() != Dialect::kTorch) return CallUndiverted(function, args, flags, names);
  return Guarded([&] {
    Passing call;
    if (IsTrue(CallNoArgs(Torch().has_active_mode))) {
      if (const TopMode top; top.goes_to_dispatch()) {
        call.arguments = {args, static_cast<size_t>(PyVectorcall_NARGS(flags) +
                                                    (names != nullptr ? Py_SIZE(names) : 0))};
        call.signature = SignatureOf(function, call.arguments, names);
        const auto found = HandlersBySignature().find(call.signature);
        if (found != HandlersBySignature().end()) {
          return Checked(PyObject_Vectorcall(found->second.ptr(), args, flags, names));
        }
      }
    }
    const Scoped scope(passing, call);
    return Checked(CallUndiverted(function, args, flags, names));
  });
}

// Whether torch has handed on the call that it was given.
bool IsUnchanged(const Passing& call, const py::tuple& args, PyObject* kwargs) {
  absl::InlinedVector<PyObject*, 8> given;
  for (const py::handle argument : args) given.push_back(argument.ptr());
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; kwargs != nullptr && PyDict_Next(kwargs, &at, nullptr, &value) != 0;) {
    given.push_back(value);
  }
  return std::ranges::equal(given, call.arguments);
}

// Takes (self, func, types, args=(), kwargs=None).
PyObject* Dispatch(PyObject* handlers, PyObject* const* given, Py_ssize_t count) {
  return Guarded([&] {
    TM_CHECK_TYPE(count >= 3 && count <= 5,
                  "__torch_function__ takes func, types, args and kwargs");
    PyObject* known = PyDict_GetItemWithError(handlers, given[1]);
    if (known == nullptr && PyErr_Occurred() != nullptr) throw py::error_already_set();
    const py::object handler =
        known != nullptr ? Borrowed(known) : Torch().resolve(py::handle(given[1]));
    const py::tuple args = count > 3 ? py::tuple(Borrowed(given[3])) : py::tuple();
    PyObject* kwargs = count > 4 && PyDict_Check(given[4]) ? given[4] : nullptr;
    const Passing call = std::exchange(passing, {});
    py::object result = Checked(PyObject_Call(handler.ptr(), args.ptr(), kwargs));
    if (known == nullptr) return result;
    // The interpreter runs a function that is written in Python without asking how to call it.
    if (!PyFunction_Check(given[1])) Divert(given[1], CallDirectly);
    if (call.signature != 0 && IsUnchanged(call, args, kwargs) &&
        HandlersBySignature().size() < kMostSignatures) {
      HandlersBySignature().emplace(call.signature, handler.inc_ref());
    }
    return result;
  });
}

// torch.overrides.handle_torch_function, by which functions that are written in Python reach a
// mode. `self` holds the handlers, and torch's own.
PyObject* HandleDirectly(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* names) {
  return Guarded([&] {
    PyObject* handler = count >= 2 ? PyDict_GetItem(PyTuple_GET_ITEM(self, 0), args[0]) : nullptr;
    if (handler != nullptr && CurrentDialect() == Dialect::kTorch &&
        IsTrue(CallNoArgs(Torch().has_active_mode))) {
      if (const TopMode top; top.goes_to_dispatch()) {
        return Checked(PyObject_Vectorcall(Borrowed(handler).ptr(), args + 2, count - 2, names));
      }
    }
    return Checked(PyObject_Vectorcall(PyTuple_GET_ITEM(self, 1), args, count, names));
  });
}

}  // namespace

TM_BINDINGS(module) {
  static PyMethodDef definition = {"__torch_function__", AsCFunction(Dispatch), METH_FASTCALL};
  const py::dict handlers;
  const py::object function = Checked(PyCFunction_New(&definition, handlers.ptr()));
  module.attr("torch_handlers") = handlers;
  module.attr("torch_function") = function;
  module.def("handling_directly", [known = py::handle(handlers)](py::handle original) {
    static PyMethodDef handle = {"handle_torch_function", AsCFunction(HandleDirectly),
                                 METH_FASTCALL | METH_KEYWORDS};
    return Checked(PyCFunction_New(&handle, py::make_tuple(known, original).ptr()));
  });
  module.def("divert_to_mode", [](py::handle callable) { Divert(callable, CallDirectly); });
  module.def("as_method",
             [](py::handle callable) { return Checked(PyInstanceMethod_New(callable.ptr())); });
}

}  // namespace tensormeta::python
