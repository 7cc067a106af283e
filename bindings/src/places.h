// Where Python objects keep what they hold. Nothing here runs a class's own methods.
#pragma once

#include <array>
#include <vector>

#include "absl/types/span.h"
#include "capi.h"

namespace tensormeta::python {

// Of a dict, keys and values in turn.
using Items = absl::Span<const py::object>;

// Appends the items of a dict, list, tuple, set or deque.
void AppendItems(py::handle container, std::vector<py::object>& items);
bool Holds(py::handle container, Items items);
void Refill(py::handle container, Items items);

// Null if the object has none.
py::object AttributesOf(py::handle object);
// The names of the dicts in which a module keeps further attributes.
const std::array<py::handle, 3>& ModuleTables();

struct Stored {
  // Null if there is nothing under that name.
  py::object value;
  // The dict of the object's own that has it. Null for what a class or a descriptor has.
  py::handle table;
  bool in_module_table = false;
};

// An item of a plain dict, and otherwise an attribute: a method or a property as its class has it.
Stored ReadPlace(py::handle holder, py::handle name);
// A null value deletes.
void WritePlace(py::handle holder, py::handle name, py::handle value);

// What stands for a null value in Python.
py::handle Absent();
inline py::object OrAbsent(py::handle value) { return Borrowed(value ? value : Absent()); }

}  // namespace tensormeta::python
