// NumberProxy and its subclasses: the Python types of symbolic numbers.
#pragma once

#include "convert.h"

namespace tensormeta::python {

// The expression that a NumberProxy of either dialect holds. Null for other objects.
const Scalar* FindSymbolic(py::handle object);

// A Python number if it is a constant, and otherwise a NumberProxy.
py::object NumberToPython(const Scalar& number, Dialect dialect);

inline py::object SizeToPython(SymInt size, Dialect dialect) {
  return size.is_constant() ? py::int_(size.word()) : NumberToPython(size, dialect);
}

// A Python bool, int, float or complex, or an instance of a subclass. Nothing for other objects.
std::optional<Scalar> FindConstantNumber(py::handle object);

}  // namespace tensormeta::python
