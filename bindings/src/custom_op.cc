#include "custom_op.h"

#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "capi.h"
#include "roots.h"
#include "session.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::python {
namespace {

absl::flat_hash_map<const OpBase*, py::handle>& Targets() {
  static auto& targets = *new absl::flat_hash_map<const OpBase*, py::handle>;
  return targets;
}

// Only the metadata of a fake result counts: it may be a view of an operand, or have known values.
Tensor Fresh(const Tensor& fake) {
  return Tensor::Strided(fake.shape(), fake.strides(), fake.dtype(), fake.device(), fake.offset());
}

Value RunFake(py::handle fake, Values args) {
  const py::gil_scoped_acquire gil;
  const Scoped inside(inside_python_op, true);
  // A rule may call the op after its trace has ended, and torch's tensors need a session.
  SymbolScope* const symbols = context.symbols;
  std::optional<Session> session;
  if (CurrentDialect() != Dialect::kTorch) session.emplace(Dialect::kTorch);
  const Scoped<Recorder*> unrecorded(context.recorder, nullptr);
  const Scoped same_symbols(context.symbols, symbols);
  py::list arguments;
  for (const Value& arg : args) arguments.append(ToPython(arg, Dialect::kTorch));
  const py::object result = session ? session->Run(fake, arguments, {}) : fake(*arguments);
  return MapTensors(ToValue(result), Fresh);
}

// `fake` takes one argument for each of `params`, by position.
py::object DefineCustomOp(const std::string& scope, const std::string& name,
                          const std::string& overload, const py::list& params,
                          size_t positional_count, bool has_effect, const py::object& target,
                          const py::object& fake) {
  static const OpFamily& family = *new OpFamily{"torch.library", Layer::kCustom};
  Schema schema = {
      .scope = scope, .name = name, .overload = overload, .positional_count = positional_count};
  for (const py::handle param : params) {
    schema.params.push_back({.name = param.cast<std::string>(),
                             .keyword_only = schema.params.size() >= positional_count});
  }
  // Nodes refer to it for as long as any trace lives.
  const auto* op =
      new BoxedOp(family, std::move(schema), has_effect ? kLeaf | kEffect : kLeaf,
                  [fake = Immortal(fake)](Values args) { return RunFake(fake, args); });
  Targets().emplace(op, Immortal(target));
  return ToPython(*op);
}

py::object NewDynamicSize(SymInt min, py::handle max) {
  const SymInt size = NewDataDependentSize(
      "a size of the result", min, max.is_none() ? std::nullopt : std::optional(ToSize(max)));
  return ToPython(size, CurrentDialect());
}

}  // namespace

py::object CustomOpTarget(const OpBase& op) {
  const auto found = Targets().find(&op);
  return found == Targets().end() ? py::none() : Borrowed(found->second);
}

TM_BINDINGS(module) {
  module.def("define_library_op", &DefineCustomOp);
  module.def("new_dynamic_size", &NewDynamicSize);
}

}  // namespace tensormeta::python
