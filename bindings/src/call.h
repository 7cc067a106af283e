// The one path from a Python call to an op.
#pragma once

#include <cstddef>

#include "convert.h"

namespace tensormeta::python {

// An Error with lines that follow the user's place in its message.
struct DiagnosedError : Error {
  DiagnosedError(const Error& error, std::string lines) : Error(error), notes(std::move(lines)) {}

  std::string notes;
};

// Arguments as vectorcall passes them.
struct PythonCall {
  PyObject* const* args = nullptr;
  size_t positional_count = 0;
  // A tuple, or null. The values follow the positional arguments.
  PyObject* keyword_names = nullptr;
};

// What can be said of a set of overloads before any call.
struct Callee {
  explicit Callee(const OverloadSet& set);

  const OverloadSet* overloads;
  // Whether its second argument is what stands between brackets.
  bool takes_indices = false;
  bool takes_options = false;
  bool has_memo = false;
  // Calls since the memo last had an answer.
  mutable unsigned calls_since_recall = 0;
};

enum class OnMisfit : uint8_t { kRaise, kReturnNull };

// Converts, binds, calls and converts back. A call that fails records nothing.
py::object CallOp(const Callee& callee, const PythonCall& call, OnMisfit on_misfit);

}  // namespace tensormeta::python
