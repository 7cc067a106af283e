// OpInfos for ops that were defined from Python.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <deque>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "convert.h"
#include "module.h"
#include "tensormeta/opinfo/generator.h"

namespace tensormeta::python {
namespace {

using Calls = std::vector<std::string>;
using Errors = std::vector<std::tuple<py::object, std::string, std::string>>;

// The kind whose class is, or derives from, `type`. Each kind comes before its subclasses.
std::optional<ErrorKind> KindOfError(py::handle type) {
  for (int i = 0; i <= static_cast<int>(ErrorKind::kGuard); ++i) {
    const auto kind = static_cast<ErrorKind>(i);
    const int derives = PyObject_IsSubclass(ErrorClass(kind).ptr(), type.ptr());
    if (derives < 0) throw py::error_already_set();
    if (derives > 0) return kind;
  }
  return std::nullopt;
}

// The generator judges a call by whether it raises an Error, and a body in Python raises its own.
Value RunRaisingErrors(const OpBase& op, Values args) {
  try {
    return op.RunBody(args);
  } catch (const py::error_already_set& raised) {
    const std::optional<ErrorKind> kind = KindOfError(raised.type());
    if (!kind) throw;
    // The message may start with a call, which the op itself would replace.
    const std::string message = py::str(raised.value());
    const size_t call = message.find("): ");
    throw Error(*kind, call == std::string::npos ? message : message.substr(call + 3));
  }
}

struct Definition {
  std::deque<BoxedOp> ops;
  OverloadSet overloads;
  opinfo::OpInfo info;
};

opinfo::Form Define(py::handle function, const Calls& samples, const Calls& edges,
                    const Errors& errors, double tolerance) {
  // Forms point to these, so like ops, they are never freed.
  static auto* const definitions = new std::deque<Definition>;
  auto& [ops, overloads, info] = definitions->emplace_back();
  overloads.path = function.attr("path").cast<std::string>();
  for (const py::handle overload : function.attr("overloads")) {
    const OpBase* op = &ToOp(overload);
    overloads.overloads.push_back(
        &ops.emplace_back(op->family(), op->schema(), op->traits(),
                          [op](Values args) { return RunRaisingErrors(*op, args); }));
  }
  info = {.name = overloads.path,
          .overloads = &overloads,
          .samples = samples,
          .edges = edges,
          .tolerance = tolerance};
  for (const auto& [type, call, fragment] : errors) {
    const std::optional<ErrorKind> kind = KindOfError(type);
    TM_CHECK_VALUE(kind.has_value(), "an error input must raise a type that tensormeta does, not ",
                   std::string(py::repr(type)));
    info.errors.push_back({*kind, call, fragment});
  }
  // Malformed calls are reported now, not in the middle of a sweep.
  WrittenSamples(info, kFloat32);
  ErrorInputs(info);
  return MainForm(info);
}

}  // namespace

TM_BINDINGS(module) { module.def_submodule("opinfo").def("define", Define); }

}  // namespace tensormeta::python
