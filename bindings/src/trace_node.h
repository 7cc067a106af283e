// A node as Python holds it.
#pragma once

#include "module.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta::python {

struct NodeHandle {
  // Keeps the node alive.
  Trace trace;
  const Node* node = nullptr;
};

// A tensormeta.Node, or None for null.
py::object NodeToPython(const Trace& trace, const Node* node);
py::tuple NodesToPython(const Trace& trace, Nodes nodes);
// A tensormeta.Source, or None for null.
py::object SiteToPython(const Site* site);
// A tuple, even of values that would make a list of one kind.
py::tuple ValuesToPython(Values values);

}  // namespace tensormeta::python
