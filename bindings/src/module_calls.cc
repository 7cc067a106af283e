// Lets a trace see each call of a module, without searching Python's stack for it.

#include "diversion.h"
#include "plain_call.h"
#include "session.h"
#include "watch.h"

namespace tensormeta::python {
namespace {

bool IsTracedCall(PyObject* const* args, size_t flags) {
  return Session::Current() != nullptr && LoadedTorch() != nullptr &&
         PyVectorcall_NARGS(flags) > 0 && PyObject_TypeCheck(args[0], Torch().module_type);
}

PyObject* CallWithHooks(PyObject* function, PyObject* const* args, size_t flags, PyObject* names) {
  if (!IsTracedCall(args, flags)) return CallUndiverted(function, args, flags, names);
  const Modules::Call call(Session::Current()->modules(), args[0], /*is_watched=*/false);
  return CallUndiverted(function, args, flags, names);
}

bool TakeAsPlain(py::handle module) {
  if (!Watch::IsAnyOpen() || CallAttributes().empty()) return false;
  if (ComplicationOf(module).name || HasGlobalHooks()) return false;
  bool is_guarded = true;
  Watch::ForEachOpen([&](Watch& watch) { is_guarded &= watch.NotePlainCall(module); });
  return is_guarded;
}

PyObject* Call(PyObject* function, PyObject* const* args, size_t flags, PyObject* names) {
  return Guarded<PyObject*>(nullptr, [&] {
    if (!IsTracedCall(args, flags) || !TakeAsPlain(args[0])) {
      return CallUndiverted(function, args, flags, names);
    }
    const Modules::Call call(Session::Current()->modules(), args[0], /*is_watched=*/true);
    const py::object forward = GetAttr(args[0], TM_NAME("forward"));
    return PyObject_Vectorcall(forward.ptr(), args + 1, PyVectorcall_NARGS(flags) - 1, names);
  });
}

}  // namespace

TM_BINDINGS(module) {
  module.def("divert_module_calls", [](py::handle call, py::handle call_with_hooks) {
    Divert(call, Call);
    Divert(call_with_hooks, CallWithHooks);
  });
}

}  // namespace tensormeta::python
