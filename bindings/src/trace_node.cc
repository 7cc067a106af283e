#include "trace_node.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "convert.h"
#include "graphs.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/print.h"

namespace tensormeta::python {

py::object NodeToPython(const Trace& trace, const Node* node) {
  if (node == nullptr) return py::none();
  return py::cast(NodeHandle{trace, node});
}

py::tuple NodesToPython(const Trace& trace, Nodes nodes) {
  py::tuple handles(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) handles[i] = NodeToPython(trace, nodes[i]);
  return handles;
}

py::object SiteToPython(const Site* site) {
  if (site == nullptr || site->file.empty()) return py::none();
  return py::cast(*site, py::return_value_policy::copy);
}

py::tuple ValuesToPython(Values values) {
  py::tuple objects(values.size());
  for (size_t i = 0; i < values.size(); ++i) objects[i] = ToPython(values[i]);
  return objects;
}

namespace {

// The arguments as a call to torch takes them: by position where possible, without the defaults
// that can be left out.
py::tuple CallArguments(const NodeHandle& self) {
  const Node& node = *self.node;
  const Schema& schema = node.op->schema();
  size_t count = schema.positional_count;
  while (count > 0 && HasDefault(node, count - 1)) --count;

  py::list positional;
  py::dict keywords;
  for (size_t i = 0; i < node.args.size(); ++i) {
    const Value& arg = node.args[i];
    if (arg.kind() == Value::Kind::kOptions) {
      const Options options = arg.options();
      if (options.dtype) keywords["dtype"] = *options.dtype;
      if (options.device) keywords["device"] = *options.device;
      if (options.requires_grad) keywords["requires_grad"] = true;
    } else if (i < count && schema.variadic && i + 1 == schema.positional_count &&
               arg.kind() == Value::Kind::kTensors) {
      for (const Tensor& tensor : arg.tensors()) positional.append(tensor);
    } else if (i < count) {
      positional.append(ArgumentToPython(self.trace, arg));
    } else if (!HasDefault(node, i)) {
      keywords[py::str(schema.params[i].name)] = arg;
    }
  }
  return py::make_tuple(py::tuple(positional), keywords);
}

py::tuple ArgumentsOf(const NodeHandle& self, bool only_graphs) {
  py::list args;
  for (const Value& arg : self.node->args) {
    if (!only_graphs || arg.object<Graph>() != nullptr)
      args.append(ArgumentToPython(self.trace, arg));
  }
  return py::tuple(args);
}

py::tuple MadeSymbols(const NodeHandle& self) {
  py::list symbols;
  for (const Symbol* symbol : SymbolsMade(*self.node)) symbols.append(symbol->value);
  return py::tuple(symbols);
}

// Those that run with it, outside any graph.
py::tuple Assertions(const NodeHandle& self) {
  std::vector<const Node*> found;
  ForEachLeaf(*self.node, [&](const Node& leaf) {
    if (IsAssertion(leaf)) found.push_back(&leaf);
  });
  return NodesToPython(self.trace, found);
}

py::tuple Operands(const NodeHandle& self) {
  py::list operands;
  ForEachOperand(*self.node, [&](const Tensor& operand) { operands.append(operand); });
  return py::tuple(operands);
}

py::tuple Written(const NodeHandle& self) {
  py::list written;
  absl::flat_hash_set<const Storage*> targets;
  ForEachWrite(*self.node, [&](const Tensor& target) { targets.insert(&target.storage()); });
  ForEachOperand(*self.node, [&](const Tensor& operand) {
    if (targets.contains(&operand.storage())) written.append(operand);
  });
  return py::tuple(written);
}

void AddSource(py::module_& module) {
  py::class_<Site> source(module, "Source", "A line of the user's program.");
  source.attr("__module__") = "tensormeta";
  source
      .def(py::init([](std::string file, int line, std::string function) {
        return Site{std::move(file), line, std::move(function), ""};
      }))
      .def_readonly("file", &Site::file)
      .def_readonly("line", &Site::line)
      .def_readonly("function", &Site::function)
      .def("__repr__", [](const Site& site) { return Text(site); });
}

void AddNode(py::module_& module) {
  using Self = const NodeHandle&;
  py::class_<NodeHandle> node(module, "Node", "One recorded call.");
  node.attr("__module__") = "tensormeta";
  node.def_property_readonly("op", [](Self self) { return ToPython(*self.node->op); })
      .def_property_readonly(
          "args", [](Self self) { return ArgumentsOf(self, false); },
          "One value for each of `op.params`, defaults included.")
      .def_property_readonly(
          "graphs", [](Self self) { return ArgumentsOf(self, true); },
          "The graphs in `args`: the branches, true first, or a loop's condition and body.")
      .def_property_readonly("operands", Operands, "The tensors in `args`, in order.")
      .def_property_readonly("written", Written, "The operands whose storage it may write to.")
      .def_property_readonly(
          "result", [](Self self) { return self.node->result; }, "What the call returned.")
      .def_property_readonly(
          "outputs", [](Self self) { return ValuesToPython(Flatten(self.node->result)); },
          "The tensors and run-time numbers in `result`, in order.")
      .def_property_readonly(
          "children", [](Self self) { return NodesToPython(self.trace, self.node->children); },
          "The calls that the op decomposes into. A leaf has only its run-time assertions.")
      .def_property_readonly(
          "is_leaf", [](Self self) { return IsLeaf(*self.node); },
          "Whether the op has no decomposition.")
      .def_property_readonly(
          "source", [](Self self) { return SiteToPython(self.node->site); },
          "The user's line, or None.")
      .def_property_readonly(
          "module_path",
          [](Self self) { return self.node->site != nullptr ? self.node->site->module_path : ""; },
          "The dotted name of the module that made the call. Empty for the outermost.")
      .def_property_readonly("grad_enabled", [](Self self) { return self.node->grad_enabled; })
      .def_property_readonly(
          "phase",
          [](Self self) {
            return self.node->stage.phase == Phase::kBackward ? "backward" : "forward";
          },
          "\"forward\", or \"backward\" for what a backward pass recorded.")
      .def("_call_arguments", CallArguments)
      .def("_assertions", Assertions)
      .def("_made_symbols", MadeSymbols)
      .def(
          "__eq__", [](Self self, Self other) { return self.node == other.node; },
          py::is_operator())
      .def("__hash__", [](Self self) { return std::hash<const Node*>()(self.node); })
      .def("__repr__", [](Self self) { return self.node->op->Describe(self.node->args); });
}

}  // namespace

TM_BINDINGS(module) {
  AddSource(module);
  AddNode(module);
}

}  // namespace tensormeta::python
