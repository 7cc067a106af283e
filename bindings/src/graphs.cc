// Graphs as Python sees them, and branches and loops whose bodies are Python functions.
#include "graphs.h"

#include <functional>
#include <utility>

#include "convert.h"
#include "session.h"
#include "tensormeta/clang_ops/flex_attention.h"
#include "tensormeta/passes/cost.h"
#include "tensormeta/prims/control_flow.h"
#include "trace_node.h"

namespace tensormeta::python {
namespace {

struct GraphHandle {
  const Graph& graph() const { return AsGraph(value); }

  // Keeps the nodes alive.
  Trace trace;
  Value value;
};

TensorList ToTensors(py::handle sequence) {
  TensorList tensors;
  for (const py::handle item : sequence) tensors.push_back(ToTensor(item));
  return tensors;
}

py::object TensorsToTuple(Tensors tensors) { return ToPython(tensors, CurrentDialect()); }

// `function` takes tensors, and returns a sequence of them.
TensorList CallBody(const py::function& function, Tensors params) {
  TensorList outputs = ToTensors(function(*TensorsToTuple(params)));
  SyncContext();
  return outputs;
}

void AddGraph(py::module_& module) {
  using Self = const GraphHandle&;
  py::class_<GraphHandle> graph(module, "Graph", "A branch, or the condition or body of a loop.");
  graph.attr("__module__") = "tensormeta";
  graph
      .def_property_readonly(
          "inputs", [](Self self) { return Value(self.graph().inputs()); },
          "Its parameters, then the tensors that it captures, which are the node's last argument.")
      .def_property_readonly(
          "params", [](Self self) { return Value(self.graph().params()); },
          "The inputs that stand for the carries and slices of one trip.")
      .def_property_readonly(
          "symbols", [](Self self) { return ValuesToPython(self.graph().parts()); },
          "The symbols of the enclosing program that it reads.")
      .def_property_readonly(
          "nodes", [](Self self) { return NodesToPython(self.trace, self.graph().nodes()); },
          "Its calls, in order.")
      .def_property_readonly(
          "outputs", [](Self self) { return Value(self.graph().outputs()); },
          "The tensors that it gives.")
      .def(
          "__eq__", [](Self self, Self other) { return &self.graph() == &other.graph(); },
          py::is_operator())
      .def("__hash__", [](Self self) { return std::hash<const Graph*>()(&self.graph()); })
      .def("__repr__",
           [](Self self) { return Text("<Graph of ", self.graph().nodes().size(), " nodes>"); });
}

void AddBuilders(py::module_& module) {
  module.def("record_cond", [](const Value& pred, const py::function& if_true,
                               const py::function& if_false, py::handle operands) {
    TM_CHECK_TYPE(pred.is_tensor() || pred.is_number(),
                  "the predicate must be a bool or a tensor, not ", pred);
    SyncContext();
    return TensorsToTuple(Cond(
        pred.operand(), [&] { return CallBody(if_true, {}); },
        [&] { return CallBody(if_false, {}); }, ToTensors(operands)));
  });
  module.def("record_while_loop", [](const py::function& condition, const py::function& body,
                                     py::handle init, bool may_resize) {
    const auto test = [&](Tensors carries) {
      const TensorList answers = CallBody(condition, carries);
      TM_CHECK(answers.size() == 1, "the condition must give one tensor, not ", answers.size());
      return answers[0];
    };
    SyncContext();
    return TensorsToTuple(WhileLoop(
        test, [&](Tensors carries) { return CallBody(body, carries); }, ToTensors(init),
        may_resize ? CarrySizes::kMayChange : CarrySizes::kFixed));
  });
  module.def("record_scan",
             [](const py::function& body, py::handle init, py::handle xs, bool reverse) {
               const auto step = [&](Tensors carries, Tensors slices) {
                 TensorList params(carries.begin(), carries.end());
                 params.insert(params.end(), slices.begin(), slices.end());
                 return CallBody(body, params);
               };
               SyncContext();
               const TensorList carries = ToTensors(init);
               return TensorsToTuple(Scan(step, carries, ToTensors(xs), reverse));
             });
  module.def(
      "record_flex_attention", [](const Tensor& query, const Tensor& key, const Tensor& value,
                                  const py::function& score_mod, const py::function& mask_mod,
                                  const Scalar& scale, py::handle blocks, const Value& block_size) {
        TM_CHECK_TYPE(block_size.kind() == Value::Kind::kInts,
                      "block_size must be a list of integers, not ", block_size);
        SyncContext();
        return ToPython(
            clang::FlexAttention(
                query, key, value, [&](Tensors params) { return CallBody(score_mod, params); },
                [&](Tensors params) { return CallBody(mask_mod, params); }, scale,
                ToTensors(blocks), block_size.sym_ints()),
            CurrentDialect());
      });
  module.def("autocast_dtype", [](Device device) {
    SyncContext();
    return ToPython(context.autocast.at(static_cast<size_t>(device.type())), CurrentDialect());
  });
  module.def("record_map", [](const py::function& body, py::handle xs) {
    SyncContext();
    return TensorsToTuple(
        Map([&](Tensors slices) { return CallBody(body, slices); }, ToTensors(xs)));
  });
}

}  // namespace

py::object ArgumentToPython(const Trace& trace, const Value& argument) {
  if (argument.object<Graph>() == nullptr) return ToPython(argument);
  return py::cast(GraphHandle{trace, argument});
}

TM_BINDINGS(module) {
  AddGraph(module);
  AddBuilders(module);
  module.def("trips", [](const NodeHandle& self) { return Trips(*self.node); });
}

}  // namespace tensormeta::python
