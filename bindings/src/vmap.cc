#include "vmap.h"

#include <optional>
#include <string_view>
#include <utility>

#include "meta/internal/op_reference.h"
#include "python_object.h"
#include "session.h"

namespace tensormeta::python {
namespace {

std::vector<std::unique_ptr<VmapRecorder>>& OpenLevels() {
  TM_CHECK(Session::Current() != nullptr, "no trace is being recorded");
  SyncContext();
  return Session::Current()->vmap_levels().open;
}

VmapRecorder& Innermost() {
  TM_CHECK(!OpenLevels().empty(), "no vmap is open");
  return *OpenLevels().back();
}

size_t OpenLevel(SymInt batch_size, std::string_view randomness) {
  OpenLevels().push_back(std::make_unique<VmapRecorder>(batch_size, ParseRandomness(randomness)));
  return OpenLevels().size();
}

void CloseLevel(bool succeeded) {
  Innermost();
  const std::unique_ptr<VmapRecorder> level = std::move(OpenLevels().back());
  OpenLevels().pop_back();
  if (succeeded) level->Finish();
  for (const Tensor& example : level->Examples()) {
    Session::Current()->vmap_levels().past_examples.emplace(example.id(), example);
  }
}

std::optional<py::object> ReferenceToPython(const Value& value, Dialect /*dialect*/) {
  const auto* reference = value.object<OpReference>();
  return reference != nullptr ? std::optional(ToPython(reference->op())) : std::nullopt;
}

std::optional<Value> ReferenceFromPython(py::handle object) {
  return IsOp(object) ? std::optional(Value::Make<OpReference>(ToOp(object))) : std::nullopt;
}

}  // namespace

TM_BINDINGS(module) {
  AddObjectCodec({ReferenceFromPython, ReferenceToPython});
  module.def("open_vmap", &OpenLevel);
  module.def("close_vmap", &CloseLevel);
  module.def("vmap_example", [](const Tensor& a, int64_t dim) {
    return ToPython(Innermost().Example(a, dim), CurrentDialect());
  });
  module.def("vmap_stacked", [](const Tensor& a, int64_t dim) {
    return ToPython(Innermost().Stacked(a, dim), CurrentDialect());
  });
  module.def("vmap_differs", [](const Tensor& a) { return Innermost().Differs(a); });
}

}  // namespace tensormeta::python
