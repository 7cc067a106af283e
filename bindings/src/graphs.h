// Graphs as Python sees them.
#pragma once

#include "module.h"
#include "tensormeta/meta/graph.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta::python {

// An argument of one of the trace's nodes, which may be a graph.
py::object ArgumentToPython(const Trace& trace, const Value& argument);

}  // namespace tensormeta::python
