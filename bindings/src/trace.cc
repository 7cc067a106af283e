// The native half of tensormeta.Trace.
#include "tensormeta/passes/trace.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "convert.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/passes/dataflow.h"
#include "tensormeta/passes/evaluate.h"
#include "tensormeta/passes/lower.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/print.h"
#include "tensormeta/passes/simplify.h"
#include "trace_node.h"

namespace tensormeta::python {
namespace {

// From tuples that begin with a name and a value.
std::vector<Input> ToInputs(const py::iterable& entries) {
  std::vector<Input> inputs;
  for (const py::handle entry : entries) {
    const auto fields = entry.cast<py::tuple>();
    inputs.push_back({fields[0].cast<std::string>(), ToValue(fields[1])});
  }
  return inputs;
}

Trace FromRecorder(std::string name, const py::iterable& inputs, const py::iterable& captured,
                   const py::iterable& outputs) {
  TM_CHECK(context.recorder != nullptr, "no trace is being recorded");
  Boundary boundary{std::move(name), ToInputs(inputs), ToInputs(captured), {}};
  for (const py::handle output : outputs) boundary.outputs.push_back(ToValue(output));
  return {*context.recorder, std::move(boundary)};
}

py::list InputsToPython(const std::vector<Input>& inputs) {
  py::list entries;
  for (const Input& input : inputs) entries.append(py::make_tuple(input.name, input.value));
  return entries;
}

py::list ValueGuards(const Trace& trace) {
  py::list guards;
  for (const ValueGuard& guard : trace.value_guards()) {
    guards.append(py::make_tuple(guard.condition, SiteToPython(guard.site)));
  }
  return guards;
}

py::list LayoutGuards(const Trace& trace) {
  constexpr const char* kKinds[] = {"strides", "offset", "disjoint", "aliased", "copies"};
  py::list guards;
  if (trace.layout_guards().empty()) return guards;
  const Names names(trace);
  for (const LayoutGuard& guard : trace.layout_guards()) {
    guards.append(
        py::make_tuple(kKinds[guard.kind], Describe(guard, names), SiteToPython(guard.site),
                       ValuesToPython(Flatten(Value::List({guard.tensor, guard.other})))));
  }
  return guards;
}

Verdict Ask(const py::function& accepts, const Trace& trace, const Node& node) {
  const py::object answer = accepts(NodeToPython(trace, &node));
  if (py::isinstance<py::str>(answer)) return Verdict::Refuse(answer.cast<std::string>());
  return static_cast<bool>(py::bool_(answer));
}

Trace LowerToLayer(const Trace& trace, const std::string& name) {
  for (const Layer layer : {Layer::kTorch, Layer::kClang, Layer::kPrims}) {
    if (Name(layer) == name) return Lower(trace, layer);
  }
  TM_FAIL(kValue, "cannot lower to ", Quoted(name),
          ": the layers are 'torch', 'clang' and 'prims'");
}

Trace LowerFor(const Trace& trace, const py::function& accepts) {
  return Lower(trace, [&](const Node& node) { return Ask(accepts, trace, node); });
}

py::list Refusals(const Trace& trace, const py::function& accepts) {
  py::list entries;
  const auto ask = [&](const Node& node) { return Ask(accepts, trace, node); };
  for (const Refusal& refusal : FindRefusals(trace, ask)) {
    entries.append(py::make_tuple(NodeToPython(trace, refusal.node),
                                  NodeToPython(trace, refusal.call), refusal.reason,
                                  Text(refusal)));
  }
  return entries;
}

// Each symbol that no node makes, with its example or None.
py::list InputSymbols(const Trace& trace) {
  std::vector<const Symbol*> symbols;
  absl::flat_hash_set<const Symbol*> seen;
  const auto add = [&](const Symbol& symbol) {
    if (!symbol.from_data && seen.insert(&symbol).second) symbols.push_back(&symbol);
  };
  for (const Input& input : trace.inputs()) ForEachSymbol(input.value, add);
  for (const Node* node : trace.nodes()) {
    for (const Value& arg : node->args) ForEachSymbol(arg, add);
  }
  py::list entries;
  for (const Symbol* symbol : symbols) {
    entries.append(py::make_tuple(symbol->value, symbol->range.example));
  }
  return entries;
}

void AddRecording(py::module_& module) {
  using Self = const Trace&;
  py::class_<Trace>(module, "Recording")
      .def(py::init(&FromRecorder))
      .def("__str__", [](Self self) { return Text(self); })
      .def_property_readonly("name", [](Self self) { return self.boundary().name; })
      .def("inputs", [](Self self) { return InputsToPython(self.inputs()); })
      .def("captured", [](Self self) { return InputsToPython(self.captured()); })
      .def("outputs", [](Self self) { return ValuesToPython(self.outputs()); })
      .def("nodes", [](Self self) { return NodesToPython(self, self.nodes()); })
      .def("input_symbols", InputSymbols)
      .def("value_guards", ValueGuards)
      .def("layout_guards", LayoutGuards)
      .def("lower", LowerToLayer)
      .def("lower_for", LowerFor)
      .def("refusals", Refusals)
      .def("eliminate_dead_code", EliminateDeadCode)
      .def("since",
           [](Self self, size_t position) {
             const Nodes rest = self.nodes().subspan(std::min(position, self.nodes().size()));
             return self.WithNodes({rest.begin(), rest.end()});
           })
      .def("slice_for", [](Self self, const Scalar& number) -> std::optional<Trace> {
        const Symbol* symbol = AsSymbol(number);
        return symbol == nullptr ? std::nullopt : SliceFor(self, *symbol);
      });
}

// Nodes are returned with the trace that holds them.
struct TraceDataflow {
  explicit TraceDataflow(const Trace& source) : trace(source), dataflow(source) {}

  Trace trace;
  Dataflow dataflow;
};

void AddAnalyses(py::module_& module) {
  using Self = const TraceDataflow&;
  py::class_<TraceDataflow>(module, "Dataflow")
      .def(py::init<const Trace&>())
      .def("producer",
           [](Self self, const Value& value) {
             return NodeToPython(self.trace, self.dataflow.Producer(value));
           })
      .def("users",
           [](Self self, const Value& value) {
             return NodesToPython(self.trace, self.dataflow.Users(value));
           })
      .def("is_written", [](Self self, const Tensor& a) { return self.dataflow.IsWritten(a); })
      .def("is_constant", [](Self self, const Tensor& a) { return self.dataflow.IsConstant(a); });

  py::class_<Names>(module, "Names")
      .def(py::init<const Trace&>())
      .def("of", [](const Names& self, const Tensor& a) { return self.Of(a); })
      .def("unlisted", [](const Names& self) { return Value(self.unlisted()); });

  module.def("storage_key",
             [](const Tensor& a) { return reinterpret_cast<uintptr_t>(&a.storage()); });
  module.def("as_ours", [](const Value& value) { return value; });
  module.def("has_constant_values", [](const Tensor& a) {
    const std::optional<std::vector<Scalar>> values = KnownValues(a);
    return values && std::ranges::all_of(*values, &Scalar::is_constant);
  });
}

void AddSymbolTable(py::module_& module) {
  py::class_<SymbolTable>(module, "SymbolTable")
      .def(py::init<>())
      .def("evaluate", &SymbolTable::Evaluate)
      .def("solve", &SymbolTable::Solve)
      .def("still_copies", [](const SymbolTable& self, const Tensor& source, const Tensor& copy) {
        return StillCopies({LayoutGuard::kCopies, source, copy}, self);
      });
  module.def("free_symbols", [](const Scalar& number) {
    py::list symbols;
    ForEachSymbol(number, [&](const Symbol& symbol) { symbols.append(symbol.value); });
    return symbols;
  });
}

}  // namespace

TM_BINDINGS(module) {
  AddRecording(module);
  AddAnalyses(module);
  AddSymbolTable(module);
}

}  // namespace tensormeta::python
