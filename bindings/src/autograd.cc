// Backward passes, and the Python code that takes part in them.
#include <pybind11/stl.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "capi.h"
#include "clang_ops/internal/gradient.h"
#include "hooks.h"
#include "passes/internal/backward.h"
#include "passes/internal/batched_gradient.h"
#include "passes/internal/custom_gradient.h"
#include "passes/internal/opened_rules.h"
#include "python_object.h"
#include "session.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/shapes.h"
#include "trace_node.h"

namespace tensormeta::python {
namespace {

// None is an undefined tensor, both ways.
TensorList ToMaybeTensors(const py::iterable& objects) {
  TensorList tensors;
  for (const py::handle object : objects) {
    tensors.push_back(object.is_none() ? Tensor() : ToTensor(object));
  }
  return tensors;
}

py::list TensorsToPython(Tensors tensors, Dialect dialect = CurrentDialect()) {
  py::list objects;
  for (const Tensor& a : tensors) objects.append(ToPython(a, dialect));
  return objects;
}

py::list FlagsToPython(absl::Span<const bool> flags) {
  py::list objects;
  for (const bool flag : flags) objects.append(flag);
  return objects;
}

// Python's calls bring the Context up to date with torch's modes, which are not the pass's.
template <class... Args>
py::object CallBack(py::handle function, const Args&... args) {
  const Scoped unchanged(context, context);
  return function(args...);
}

// Calls `rule(cotangents, saved, needed)`.
class PythonGradient final : public CustomGradient {
 public:
  explicit PythonGradient(py::handle rule) : rule_(rule), name_(py::str(rule.attr("name"))) {}

  TensorList Apply(Tensors cotangents, Tensors saved,
                   absl::Span<const bool> needed) const override {
    return ToMaybeTensors(CallBack(rule(), TensorsToPython(cotangents), TensorsToPython(saved),
                                   FlagsToPython(needed)));
  }
  void Describe(std::string& out) const override { out += name_; }
  py::handle rule() const { return rule_.get(); }

 private:
  PythonObject rule_;
  std::string name_;
};

py::list FlagsToPython(const std::vector<bool>& flags) {
  py::list list;
  for (const bool flag : flags) list.append(flag);
  return list;
}

std::optional<py::object> RuleToPython(const Value& value, Dialect /*dialect*/) {
  if (const auto* batched = value.object<BatchedGradient>()) {
    return py::make_tuple(ToPython(batched->rule()), FlagsToPython(batched->operands_in_batch()),
                          FlagsToPython(batched->saved_in_batch()));
  }
  const auto* gradient = value.object<PythonGradient>();
  return gradient != nullptr ? std::optional(Borrowed(gradient->rule())) : std::nullopt;
}

std::optional<TensorList> LibraryOpGradient(const OpBase& op, Values args, const Value& result,
                                            Tensors cotangents, absl::Span<const bool> needed) {
  if (op.family().name != "torch.library") return std::nullopt;
  py::list arguments;
  for (const Value& arg : args) arguments.append(ToPython(arg, Dialect::kTorch));
  return ToMaybeTensors(CallBack(Hook("library_op_gradient"), ToPython(op), arguments,
                                 ToPython(result, Dialect::kTorch), TensorsToPython(cotangents),
                                 FlagsToPython(needed)));
}

py::list RecordBackwardPass(const py::iterable& outputs, const py::iterable& cotangents,
                            const py::iterable& inputs, bool create_graph, bool retain_graph,
                            const py::object& receive) {
  SyncContext();
  BackwardOptions options{.create_graph = create_graph, .retain_graph = retain_graph};
  if (!receive.is_none()) {
    options.receive = [&](size_t input, const Tensor& gradient, bool is_own) {
      CallBack(receive, input, ToPython(gradient, CurrentDialect()), is_own);
    };
  }
  const TensorList roots = ToMaybeTensors(outputs);
  const TensorList seeds = ToMaybeTensors(cotangents);
  return TensorsToPython(RecordBackward(roots, seeds, ToMaybeTensors(inputs), options));
}

py::tuple DifferentiateRecording(const Trace& trace, size_t output_count, bool create_graph,
                                 const py::function& captured) {
  TM_CHECK(context.recorder != nullptr, "no trace is being recorded");
  const Differentiated pair = DifferentiateHere(trace, output_count, create_graph, [&] {
    std::vector<Input> weights;
    for (const py::handle entry : captured()) {
      weights.push_back({entry[py::int_(0)].cast<std::string>(), ToValue(entry[py::int_(1)])});
    }
    return weights;
  });
  return py::make_tuple(pair.forward, pair.backward, pair.saved.size(), pair.saved_bytes,
                        TensorsToPython(pair.input_grads, Dialect::kOurs),
                        TensorsToPython(pair.weight_grads, Dialect::kOurs));
}

Session& RecordingSession() {
  TM_CHECK(Session::Current() != nullptr && context.recorder != nullptr,
           "no trace is being recorded");
  return *Session::Current();
}

Stage& CurrentStage() {
  RecordingSession();
  return context.recorder->stage();
}

py::object NotesOfSession(py::handle make) {
  if (Session::Running() == nullptr) return py::none();
  py::object& notes = Session::Running()->autograd_notes();
  if (!notes) notes = make();
  return notes;
}

// Each with the weight that it stands for, or None.
py::list LeavesAndReals(const py::iterable& outputs, bool only_with_history) {
  TensorList leaves = LeavesBehind(ToMaybeTensors(outputs));
  if (only_with_history) {
    std::erase_if(leaves, [](const Tensor& leaf) { return !leaf.Has(Tensor::kHasGradFn); });
  }
  py::list pairs;
  if (leaves.empty()) return pairs;
  const auto reals = RecordingSession().WeightsById();
  for (const Tensor& leaf : leaves) {
    const auto real = reals.find(leaf.id());
    pairs.append(py::make_tuple(ToPython(leaf, CurrentDialect()),
                                real != reals.end() ? Borrowed(real->second) : py::none()));
  }
  return pairs;
}

// A leaf's grad has storage of its own, and the leaf's strides if that is dense.
py::object AsGradOf(const Tensor& gradient, const Tensor& leaf, bool is_own) {
  SyncContext();
  const Shape strides = IsDense(leaf) ? ToShape(leaf.strides()) : ContiguousStrides(leaf.shape());
  bool fits = is_own && !gradient.Has(Tensor::kConj) && !gradient.Has(Tensor::kNeg);
  for (int64_t dim = 0; fits && dim < leaf.rank(); ++dim) {
    fits = leaf.size(dim).Is(1) || Provable(gradient.stride(dim) == strides[dim]);
  }
  return ToPython(fits ? gradient : prims::copy(gradient, strides), CurrentDialect());
}

void AddOpenedRules(py::module_& module) {
  module.def("opened_rules", [](const Trace& trace) {
    py::list entries;
    for (const OpenedRule& rule : FindOpenedRules(trace)) {
      entries.append(
          py::make_tuple(NodeToPython(trace, rule.call), rule.begin, rule.end, rule.is_in_graph));
    }
    return entries;
  });
  module.def("count_custom_gradients",
             [](const Trace& trace) { return CountCustomGradients(trace.recorded_nodes()); });
  module.def("is_same_recording",
             [](const Trace& a, const Trace& b) { return &a.boundary() == &b.boundary(); });
  module.def("silent_write", [](const Trace& trace) {
    const SilentWrite write = FindSilentWrite(trace);
    return py::make_tuple(NodeToPython(trace, write.call), write.requires_grad);
  });
  module.def("record_rule",
             [](const Trace& trace, const NodeHandle& call, const std::vector<bool>& arrived,
                const std::vector<bool>& needed, bool create_graph, const Value& symbols) {
               return RecordRule(trace, *call.node, arrived, needed, symbols.Items(), create_graph);
             });
}

}  // namespace

TM_BINDINGS(module) {
  AddOpenedRules(module);
  AddObjectCodec({[](py::handle) -> std::optional<Value> { return std::nullopt; }, RuleToPython});
  custom_op_gradient = LibraryOpGradient;
  module.def("record_backward", RecordBackwardPass);
  module.def("differentiate", DifferentiateRecording);
  module.def("leaves_behind", LeavesAndReals);
  module.def("captured_tensors", [] {
    py::list weights;
    for (const auto& [id, real] : RecordingSession().WeightsById()) weights.append(real);
    return weights;
  });
  module.def("as_grad_of", AsGradOf);
  module.def("fit_gradient", [](const Tensor& gradient, const Tensor& operand) {
    SyncContext();
    return ToPython(AsGradientOf(gradient, operand), CurrentDialect());
  });
  module.def("attempt", [](const py::function& body) {
    RecordingSession();
    const Recorder::Checkpoint start = context.recorder->Mark();
    try {
      return body();
    } catch (const py::error_already_set&) {
      context.recorder->Rollback(start);
      throw;
    }
  });
  module.def("autograd_notes", NotesOfSession);
  module.def("autograd_origin", [] {
    const py::object& notes = RecordingSession().autograd_notes();
    return py::make_tuple(Session::CurrentSerial(), notes ? notes : py::none());
  });
  module.def("resume_session", [](uint64_t serial) { RecordingSession().Resume(serial); });
  module.def("is_tracing_torch", [] { return CurrentDialect() == Dialect::kTorch; });
  module.def("mark_function", [](const py::iterable& values, const py::iterable& operands,
                                 const py::iterable& saved, py::handle rule, const Value& numbers) {
    SyncContext();
    const TensorList given = ToMaybeTensors(values);
    const TensorList sources = ToMaybeTensors(operands);
    return TensorsToPython(autograd::function(given, sources, ToMaybeTensors(saved),
                                              Value::Make<PythonGradient>(rule), numbers));
  });
  module.def("mark_hook", [](const Tensor& a, py::handle rule) {
    autograd::hook(a, Value::Make<PythonGradient>(rule));
  });
  module.def("exchange_checkpoint",
             [](uint16_t region) { return std::exchange(CurrentStage().checkpoint, region); });
}

}  // namespace tensormeta::python
