// The settings that describe the machine that a program is traced for.

#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "convert.h"
#include "module.h"
#include "tensormeta/meta/context.h"

namespace tensormeta::python {
namespace {

// As torch gives them: whether each backend is enabled, and their numbers in order of priority.
void SetAttention(const std::array<bool, kAttentionBackendCount>& enabled,
                  const std::vector<int>& order) {
  constexpr std::array<int, kAttentionBackendCount> kUnset = {1, 2, 0, 3};
  std::vector<int> known = order;
  std::erase_if(known,
                [](int backend) { return backend < 0 || backend >= kAttentionBackendCount; });
  context.attention = {.enabled = enabled};
  if (known.size() != kUnset.size() || std::ranges::equal(known, kUnset)) return;
  std::ranges::transform(known, context.attention.priority.emplace().begin(),
                         [](int backend) { return static_cast<AttentionBackend>(backend); });
}

}  // namespace

TM_BINDINGS(module) {
  module.def("target", [] {
    return py::make_tuple(ToPython(context.target), context.current_device, context.capability);
  });
  module.def("set_target", [](py::handle target, Device current, int16_t capability) {
    context.target = target.is_none() ? std::nullopt : std::optional(ToDevice(target));
    context.current_device = current;
    context.capability = capability;
  });
  module.def("set_attention_backends", SetAttention);
  module.def("reset_attention_backends", [] { context.attention = {}; });
}

}  // namespace tensormeta::python
