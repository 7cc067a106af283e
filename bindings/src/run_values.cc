// What a run does for every input and every node. Where these say no, Python finds out why.
#include <algorithm>

#include "capi.h"
#include "constants.h"
#include "convert.h"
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
    if (!Equals(real[i], traced[i], symbols)) return false;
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

// Puts a run's tensors and numbers in place of the trace's, inside tuples, lists, dicts and slices.
struct Realizer {
  py::object operator()(py::handle value) const {
    PyObject* const object = value.ptr();
    if (Py_IS_TYPE(object, ProxyType())) return tensors[GetAttr(value, TM_NAME("value_id"))];
    if (PyLong_CheckExact(object) || PyBool_Check(object) || value.is_none()) {
      return Borrowed(value);
    }
    if (PyTuple_Check(object)) return Each<py::tuple>(value);
    if (PyList_Check(object)) return Each<py::list>(value);
    if (PyDict_Check(object)) {
      py::dict made;
      for (const auto& [key, item] : py::reinterpret_borrow<py::dict>(value)) {
        made[key] = (*this)(item);
      }
      return made;
    }
    if (PySlice_Check(object)) {
      const auto* slice = reinterpret_cast<PySliceObject*>(object);
      return py::slice((*this)(slice->start), (*this)(slice->stop), (*this)(slice->step));
    }
    if (const Scalar* expression = FindSymbolic(value)) {
      const Scalar number = symbols.Evaluate(*expression);
      if (number.is_constant()) return NumberToPython(number, Dialect::kOurs);
    }
    return otherwise(value);
  }

  template <class Sequence>
  py::object Each(py::handle value) const {
    const auto items = py::reinterpret_borrow<Sequence>(value);
    Sequence made(items.size());
    for (size_t i = 0; i < items.size(); ++i) made[i] = (*this)(items[i].ptr());
    return made;
  }

  py::handle tensors;
  const SymbolTable& symbols;
  py::handle otherwise;
};

}  // namespace

TM_BINDINGS(module) {
  module.def("is_as_declared", IsAsDeclared);
  module.def("is_as_traced", IsAsTraced);
  module.def("realize",
             [](py::handle value, py::handle tensors, const SymbolTable& symbols,
                py::handle otherwise) { return Realizer{tensors, symbols, otherwise}(value); });
}

}  // namespace tensormeta::python
