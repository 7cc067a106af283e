// The passes that record a trace again, the costs behind its summary, and the list of ops.
#include <pybind11/stl.h>

#include <memory>
#include <optional>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "convert.h"
#include "passes/internal/step_memory.h"
#include "passes/internal/verification.h"
#include "prims/internal/traffic_rules.h"
#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/rewrite.h"
#include "tensormeta/passes/simplify.h"
#include "tensormeta/passes/verify.h"
#include "trace_node.h"

namespace tensormeta::python {
namespace {

// `added` gives (name, tensor) for each weight that the rule has brought in.
Trace RewriteWith(const Trace& trace, const py::function& rule, const py::function& added) {
  const auto apply = [&](const Node& node, Translate translate) -> std::optional<Value> {
    // Python may keep `lookup` for longer than `translate` lives.
    const auto live = std::make_shared<std::optional<Translate>>(translate);
    const absl::Cleanup expire = [&] { live->reset(); };
    const py::cpp_function lookup([live](const Value& old) {
      TM_CHECK(live->has_value(), "new() can be called only by the call of the rule that got it");
      return (**live)(old);
    });
    const py::object result = rule(NodeToPython(trace, &node), lookup);
    if (result.is_none()) return std::nullopt;
    return ToValue(result);
  };
  return Rewrite(trace, apply, [&] {
    std::vector<Input> weights;
    for (auto& [name, tensor] : added().cast<std::vector<std::pair<std::string, Tensor>>>()) {
      weights.push_back({std::move(name), tensor});
    }
    return weights;
  });
}

py::tuple MeasureStepOf(const Trace& trace) {
  const StepMemory step = MeasureStep(trace);
  py::list held;
  for (const auto& [role, tensor, node] : step.held) {
    held.append(py::make_tuple(static_cast<int>(role), tensor, tensor.storage_bytes(),
                               NodeToPython(trace, node)));
  }
  return py::make_tuple(std::vector<int>(step.parts.begin(), step.parts.end()), step.totals, held);
}

py::tuple Collectives(const Trace& trace) {
  std::vector<const Node*> found;
  for (const Node* node : trace.nodes()) {
    ForEachLeafWithin(*node, [&](const Node& leaf) {
      if (IsCollective(*leaf.op)) found.push_back(&leaf);
    });
  }
  return NodesToPython(trace, found);
}

// For each name: the path, its signatures, and why it is refused if it has none.
py::list ListOps() {
  py::list entries;
  for (const OverloadSet* set : Registry::Global().AllNames()) {
    py::list signatures;
    for (const OpBase* op : set->overloads) signatures.append(Text(op->schema()));
    entries.append(py::make_tuple(set->path, signatures, set->refusal));
  }
  return entries;
}

}  // namespace

TM_BINDINGS(module) {
  module.def("rewrite", RewriteWith);
  module.def("functionalize", Functionalize);
  module.def("eliminate_common_subexpressions", EliminateCommonSubexpressions);
  module.def("verify_every_trace", VerifyEveryTrace);
  module.def("make_fragment", [](const py::function& make) {
    const Scoped fragment(makes_fragment, true);
    return make();
  });

  module.def("flops", [](const NodeHandle& self) { return Flops(*self.node); });
  module.def("collectives", Collectives);
  module.def(
      "bytes_sent",
      [](const NodeHandle& self, py::handle collective) {
        return BytesSent(*self.node, ToOp(collective));
      },
      py::arg("node"), py::arg("collective"));
  module.def("live_bytes", LiveBytes);
  module.def("measure_step", MeasureStepOf);
  module.def("weight_bytes", WeightBytes);
  module.def("peak", [](const std::vector<SymInt>& values) { return Peak(values); });

  module.def("list_ops", ListOps);
}

}  // namespace tensormeta::python
