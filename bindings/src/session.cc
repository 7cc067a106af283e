#include "session.h"

#include "capi.h"
#include "hooks.h"
#include "number.h"
#include "proxy.h"
#include "roots.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta::python {
namespace {

// Low enough to be met before the end of a thread's stack.
constexpr int kDeepest = 64;

uint64_t NextSerial() {
  static uint64_t last = 0;
  return ++last;
}

Session& OpenSession() {
  TM_CHECK(Session::Current() != nullptr, "no trace is being recorded");
  return *Session::Current();
}

// Sets a field of the Context, and returns what it was.
template <class T>
T Exchange(T Context::* field, T value) {
  return std::exchange(context.*field, value);
}

}  // namespace

Session::Session(Dialect dialect) : dialect_(dialect), serial_(NextSerial()) {
  TM_CHECK_AS(kUnsupported, depth_ < kDeepest, "traces may nest up to ", kDeepest,
              " deep: does a traced function trace itself?");
  current_ = this;
  ++open_count_;
}

Session::~Session() {
  current_ = outer_;
  --open_count_;
  context.grad_enabled = outer_context_.grad_enabled;
  context.default_dtype = outer_context_.default_dtype;
  context.default_device = outer_context_.default_device;
  context.autocast = outer_context_.autocast;
}

bool Session::IsOpen(uint64_t serial) {
  for (const Session* session = current_; session != nullptr; session = session->outer_) {
    if (session->serial_ == serial || session->resumed_ == serial) return true;
  }
  return false;
}

void Session::CheckNotForeign(const Scalar& number) const {
  for (const Symbol* symbol : FreeSymbols(number)) {
    TM_CHECK_AS(kUnsupported, !symbol->from_data || input_symbols_.contains(symbol), symbol->name,
                " is a value that another trace computed from its data, and means nothing in this "
                "one. Pass it, or the tensor that has it as a size, as an argument");
  }
}

py::tuple Session::DeclareInput(py::handle argument) {
  Value input;
  if (IsRealTensor(argument)) {
    input = real_tensors_.Describe(argument);
    examples_.emplace_back(input.tensor(), Borrowed(argument));
  } else {
    input = ToValue(argument);
    // A proxy that is passed twice is two inputs.
    if (input.is_tensor()) input = input.tensor().Alias();
  }
  tensormeta::DeclareInput(recorder_, input);
  const auto note = [&](const Scalar& number) {
    for (const Symbol* symbol : FreeSymbols(number)) input_symbols_.insert(symbol);
  };
  if (input.is_tensor()) ForEachSymbolic(input.tensor(), note);
  if (input.is_number()) note(input.number());
  return py::make_tuple(ToPython(input), ToPython(input, dialect_));
}

absl::flat_hash_map<const void*, py::handle> Session::WeightsById() const {
  absl::flat_hash_map<const void*, py::handle> reals;
  for (const Captured& captured : captured_) {
    reals.emplace(captured.first.id(), captured.real);
    reals.emplace(captured.now.id(), captured.real);
  }
  return reals;
}

Tensor& Session::Capture(py::handle real) {
  const auto found = captured_by_object_.find(real.ptr());
  if (found != captured_by_object_.end()) return found->second->now;
  const PyTypeObject* type = Py_TYPE(real.ptr());
  if (type != Torch().tensor_type && type != Torch().parameter_type) Hook("check_capture")(real);
  const Tensor value = real_tensors_.Describe(real, context.target);
  Captured& captured = captured_.emplace_back(Captured{Borrowed(real), value, value});
  captured_by_object_.emplace(real.ptr(), &captured);
  return captured.now;
}

void Session::StandFor(py::handle real, const Tensor& value) {
  captured_by_object_[real.ptr()] =
      &stand_ins_.emplace_back(Captured{Borrowed(real), value, value});
}

py::list Session::Weights() {
  absl::flat_hash_map<PyObject*, std::string> names;
  for (const Captured& captured : captured_) names.emplace(captured.real.ptr(), "");
  modules_.NameAttributes(names);
  py::list weights;
  int64_t unnamed = 0;
  for (const Captured& captured : captured_) {
    std::string& name = names.at(captured.real.ptr());
    const bool is_temporary = Py_REFCNT(captured.real.ptr()) == 1;
    if (name.empty()) name = Text("constant", unnamed++);
    weights.append(py::make_tuple(name, captured.first, captured.real, is_temporary));
  }
  return weights;
}

py::list Session::ChangedWeights() const {
  py::list changed;
  for (size_t i = 0; i < captured_.size(); ++i) {
    if (!captured_[i].now.Is(captured_[i].first)) {
      changed.append(py::make_tuple(i, captured_[i].first, captured_[i].now));
    }
  }
  return changed;
}

py::object Session::Run(py::handle function, const py::tuple& args, const py::dict& kwargs) {
  const Scoped running(running_, true);
  return Checked(PyObject_Call(function.ptr(), args.ptr(), kwargs.ptr()));
}

const Site* Session::CurrentSite(NodeArena& arena) { return sites_.Find(arena); }

std::string Session::Whereabouts() {
  try {
    const Site* site = recorder_.CurrentSite();
    if (site == nullptr) return "";
    const std::string place = Text("\n  at ", site->file, ":", site->line, ", in ", site->function);
    return site->module_path.empty() ? place : Text(place, " of ", site->module_path);
  } catch (const py::error_already_set&) {
    return "";  // The error that is being reported matters more.
  }
}

std::optional<Scalar> Session::ComputeExample(const Recorder& /*recorder*/, const Symbol& symbol) {
  if (LoadedTorch() == nullptr) return std::nullopt;
  const Scoped paused(running_, false);
  const EagerScope eager;
  py::list known;
  const auto offer = [&](const Tensor& value, const py::object& real) {
    if (HasData(real)) known.append(py::make_tuple(value, real));
  };
  for (const auto& [value, real] : examples_) offer(value, real);
  for (const Captured& captured : captured_) offer(captured.first, captured.real);
  const py::object example = Hook("compute_example")(symbol.value, known);
  return example.is_none() ? std::nullopt : std::optional(ToScalar(example));
}

TM_BINDINGS(module) {
  module.def("record", [](const py::function& body, bool with_torch) {
    CollectIfDue();
    if (with_torch) Torch();
    const Session session(with_torch ? Dialect::kTorch : Dialect::kOurs);
    return body();
  });
  module.def("is_tracing", [] { return Session::Running() != nullptr; });
  module.def("declare_input", [](py::handle item) { return OpenSession().DeclareInput(item); });
  module.def("declare_output", [](const Value& value) { return value; });
  module.def("captured_weights", [] { return OpenSession().Weights(); });
  module.def("stand_for",
             [](py::handle real, const Tensor& a) { OpenSession().StandFor(real, a); });
  module.def("changed_weights", [] { return OpenSession().ChangedWeights(); });
  module.def("run_traced", [](py::handle function, const py::tuple& args, const py::dict& kwargs) {
    return OpenSession().Run(function, args, kwargs);
  });
  module.def("adopt_module", [](py::handle root, const std::string& name) {
    OpenSession().modules().Adopt(root, name);
  });
  module.def("whereabouts",
             [] { return Session::Running() != nullptr ? Session::Running()->Whereabouts() : ""; });
  module.def("default_device", [] {
    if (CurrentDialect() == Dialect::kTorch) ReadTorchDevice();
    return context.default_device;
  });

  module.def("exchange_grad_enabled", [](bool on) { return Exchange(&Context::grad_enabled, on); });
  module.def("exchange_data_dependent_shapes",
             [](bool on) { return Exchange(&Context::data_dependent_shapes, on); });
  module.def("exchange_autocast", [](Device device, py::handle dtype) {
    std::optional<DType>& lowered = context.autocast.at(static_cast<size_t>(device.type()));
    return ToPython(
        std::exchange(lowered, dtype.is_none() ? std::nullopt : std::optional(ToDType(dtype))));
  });
}

}  // namespace tensormeta::python
