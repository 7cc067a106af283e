// The loop of a run, and its checks of inputs and results. Whatever is unusual goes back to Python.
#include <algorithm>

#include "capi.h"
#include "constants.h"
#include "convert.h"
#include "leaves.h"
#include "number.h"
#include "proxy.h"
#include "tensormeta/passes/evaluate.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

bool Equals(py::handle real, SymInt traced, const SymbolTable& symbols) {
  const SymInt value = traced.is_constant() ? traced : ToSymInt(symbols.Evaluate(traced));
  return PyLong_CheckExact(real.ptr()) && value.Is(PyLong_AsLongLong(real.ptr()));
}

bool AllEqual(const py::tuple& real, SymInts traced, const SymbolTable& symbols) {
  if (real.size() != traced.size()) return false;
  for (size_t i = 0; i < traced.size(); ++i) {
    if (!Equals(PyTuple_GET_ITEM(real.ptr(), i), traced[i], symbols)) return false;
  }
  return true;
}

bool IsTorchTensor(py::handle real) { return PyObject_TypeCheck(real.ptr(), Torch().tensor_type); }

bool HasType(py::handle real, const Tensor& traced, const SymbolTable& symbols) {
  return GetAttr(real, TM_NAME("dtype")).is(ConstantFor(traced.dtype(), Dialect::kTorch)) &&
         AllEqual(GetAttr(real, TM_NAME("shape")), traced.shape(), symbols);
}

// For a declaration without symbols, which is what a weight has.
bool IsAsDeclared(py::handle real, py::handle declared) {
  if (!Py_IS_TYPE(declared.ptr(), ProxyType()) || !IsTorchTensor(real)) return false;
  const Tensor traced = PeekTensor(declared);
  return traced.offset().is_constant() &&
         std::ranges::all_of(traced.strides(), &SymInt::is_constant) &&
         GetAttr(real, TM_NAME("layout")).is(Torch().strided) &&
         !IsTrue(GetAttr(real, TM_NAME("is_nested"))) && HasType(real, traced, {}) &&
         GetAttr(real, TM_NAME("device")).equal(ConstantFor(traced.device(), Dialect::kTorch));
}

// A view starts wherever its base does.
bool IsAsTraced(py::handle real, const Tensor& traced, bool is_view, const SymbolTable& symbols) {
  return IsTorchTensor(real) && HasType(real, traced, symbols) &&
         AllEqual(CallMethod(real, TM_NAME("stride")), traced.strides(), symbols) &&
         (is_view || Equals(CallMethod(real, TM_NAME("storage_offset")), traced.offset(), symbols));
}

py::object KeyOf(const Tensor& traced) {
  return Checked(PyLong_FromVoidPtr(const_cast<void*>(traced.id())));
}

// A _run._state.State.
struct RunValues {
  explicit RunValues(py::handle state)
      : state(state),
        tensors(GetAttr(state, TM_NAME("tensors"))),
        symbols(GetAttr(state, TM_NAME("symbols")).cast<const SymbolTable&>()) {}

  // `value` with real tensors and numbers in place of the trace's.
  py::object Realize(py::handle value) const {
    return MapLeaves(value, [this](py::handle leaf) -> py::object {
      if (PyLong_CheckExact(leaf.ptr()) || leaf.is_none()) return Borrowed(leaf);
      if (Py_IS_TYPE(leaf.ptr(), ProxyType())) return tensors[KeyOf(PeekTensor(leaf))];
      const Scalar* expression = FindSymbolic(leaf);
      if (expression == nullptr) return Borrowed(leaf);
      const Scalar number = symbols.Evaluate(*expression);
      return number.is_constant() ? NumberToPython(number, Dialect::kOurs)
                                  : state.attr("number")(leaf);
    });
  }

  py::handle state;
  py::object tensors;
  const SymbolTable& symbols;
};

// A _run._plan.Step, whose fields are read by position.
struct Step {
  explicit Step(py::handle step) : items(&PyTuple_GET_ITEM(step.ptr(), 0)) {}

  py::handle function() const { return items[0]; }
  py::handle args() const { return items[1]; }
  py::handle kwargs() const { return items[2]; }
  py::handle expected() const { return items[3]; }
  bool is_view() const { return items[4] == Py_True; }
  py::handle grad_enabled() const { return items[5]; }
  absl::Span<PyObject*> expired() const {
    return {PySequence_Fast_ITEMS(items[6]), static_cast<size_t>(Py_SIZE(items[6]))};
  }
  bool is_plain() const { return PyTuple_GET_SIZE(items[7]) + PyTuple_GET_SIZE(items[8]) == 0; }

  PyObject** items;
};

py::object CallStep(const Step& step, const RunValues& values) {
  const py::object args = values.Realize(step.args());
  const py::object kwargs =
      PyDict_GET_SIZE(step.kwargs().ptr()) > 0 ? values.Realize(step.kwargs()) : py::object();
  return Checked(PyObject_Call(step.function().ptr(), args.ptr(), kwargs.ptr()));
}

// Grad mode means nothing to a call that passes a tensor without history through.
bool WantsGrad(const Step& step, const RunValues& values, bool is_enabled) {
  if (PyBool_Check(step.grad_enabled().ptr())) return step.grad_enabled().ptr() == Py_True;
  return is_enabled ||
         IsTrue(GetAttr(values.Realize(step.grad_enabled()), TM_NAME("requires_grad")));
}

// `runner` is a _run._runner.Runner.
void RunSteps(const py::list& steps, py::handle state, bool with_grad, py::handle runner) {
  const RunValues values(state);
  bool grad_enabled = IsTrue(CallNoArgs(Torch().is_grad_enabled));
  for (const py::handle item : steps) {
    const Step step(item);
    if (step.function().is_none()) {
      runner.attr("check")(item);
      continue;
    }
    if (grad_enabled != (with_grad && WantsGrad(step, values, grad_enabled))) {
      grad_enabled = !grad_enabled;
      runner.attr("set_grad_enabled")(grad_enabled);
    }
    py::object result;
    try {
      result = step.is_plain() ? CallStep(step, values) : runner.attr("call")(item);
    } catch (const py::error_already_set& error) {
      runner.attr("annotate")(error.value(), item);
      throw;
    }
    const Tensor traced = step.expected().is_none() ? Tensor() : PeekTensor(step.expected());
    if (traced.defined() && IsAsTraced(result, traced, step.is_view(), values.symbols)) {
      values.tensors[KeyOf(traced)] = std::move(result);
    } else {
      runner.attr("store")(item, result);
    }
    for (PyObject* key : step.expired()) {
      if (PyObject_DelItem(values.tensors.ptr(), key) != 0) throw py::error_already_set();
    }
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
}

}  // namespace

TM_BINDINGS(module) {
  module.def("is_as_declared", IsAsDeclared);
  module.def("realize",
             [](py::handle state, py::handle value) { return RunValues(state).Realize(value); });
  module.def("run_steps", RunSteps);
}

}  // namespace tensormeta::python
