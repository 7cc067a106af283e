// Values to and from Python. With this header, pybind11 converts Value, Tensor, Scalar, SymInt,
// SymBool, DType, Device and MemoryFormat in signatures and in py::cast.
#pragma once

#include <pybind11/pybind11.h>

#include "module.h"
#include "tensormeta/meta/registry.h"
#include "tensormeta/meta/value.h"

namespace tensormeta::python {

// Whose objects Python sees. Ours are TensorProxy, tensormeta.float32 and tensormeta.SymInt. Code
// that is traced with torch sees a torch.Tensor, torch.float32 and torch.SymInt.
enum class Dialect : uint8_t { kOurs, kTorch };

// Takes objects of either dialect, and lists and tuples of them. A real tensor is captured by the
// trace that is being recorded, and outside one only described. Other objects are opaque.
Value ToValue(py::handle object);

// These also take the names of dtypes and devices.
Tensor ToTensor(py::handle object);
Scalar ToScalar(py::handle object);
DType ToDType(py::handle object);
Device ToDevice(py::handle object);

// Lists become tuples, Options a dict, and Indices a tuple of what stands between brackets. Each
// tensor gets a new handle.
py::object ToPython(const Value& value, Dialect dialect = Dialect::kOurs);

// A tensormeta.Op: one overload, callable, and the same object each time.
py::object ToPython(const OpBase& op);
bool IsOp(py::handle object);
const OpBase& ToOp(py::handle object);
// The callable behind a name, such as tensormeta.torch.add.
py::object ToPython(const OverloadSet& overloads);

// The subclass of MetaError for a kind.
py::handle ErrorClass(ErrorKind kind);

template <class T, auto Load>
struct Caster {
  PYBIND11_TYPE_CASTER(T, py::detail::const_name("object"));

  bool load(py::handle source, bool /*convert*/) {
    value = Load(source);
    return true;
  }
  static py::handle cast(const T& source, py::return_value_policy /*policy*/,
                         py::handle /*parent*/) {
    return ToPython(Value(source)).release();
  }
};

SymInt ToSize(py::handle object);
SymBool ToCondition(py::handle object);
MemoryFormat ToMemoryFormat(py::handle object);

}  // namespace tensormeta::python

#define TM_CASTER(Type, Load)                            \
  template <>                                            \
  struct pybind11::detail::type_caster<tensormeta::Type> \
      : tensormeta::python::Caster<tensormeta::Type, tensormeta::python::Load> {}

TM_CASTER(Value, ToValue);
TM_CASTER(Tensor, ToTensor);
TM_CASTER(Scalar, ToScalar);
TM_CASTER(SymInt, ToSize);
TM_CASTER(SymBool, ToCondition);
TM_CASTER(DType, ToDType);
TM_CASTER(Device, ToDevice);
TM_CASTER(MemoryFormat, ToMemoryFormat);

#undef TM_CASTER
