#include "plain_call.h"

#include <algorithm>
#include <vector>

#include "places.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

struct UsualValues {
  std::vector<py::handle> names;
  std::vector<py::handle> values;
};

const UsualValues& Usual() {
  static const UsualValues& usual = *[] {
    auto* read = new UsualValues;
    for (const auto [name, value] : py::reinterpret_borrow<py::dict>(Torch().plain_module)) {
      read->names.push_back(name);
      read->values.push_back(value);
    }
    return read;
  }();
  return usual;
}

bool IsEmptyDict(PyObject* value) {
  return value != nullptr && PyDict_Check(value) && PyDict_GET_SIZE(value) == 0;
}

}  // namespace

absl::Span<const py::handle> CallAttributes() { return Usual().names; }

bool IsCallAttribute(py::handle name) {
  return std::ranges::any_of(CallAttributes(), [&](py::handle known) { return known.is(name); });
}

Complication ComplicationOf(py::handle module) {
  const UsualValues& usual = Usual();
  for (size_t i = 0; i < usual.names.size(); ++i) {
    const py::object value = ReadPlace(module, usual.names[i]).value;
    const bool is_table = PyDict_CheckExact(usual.values[i].ptr());
    if (is_table ? !IsEmptyDict(value.ptr()) : !value.is(usual.values[i])) {
      return {usual.names[i], usual.values[i]};
    }
  }
  return {};
}

bool HasGlobalHooks() {
  PyObject* variables = Torch().module_globals.ptr();
  PyObject* names = Torch().global_hook_tables.ptr();
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); ++i) {
    if (!IsEmptyDict(PyDict_GetItem(variables, PyTuple_GET_ITEM(names, i)))) return true;
  }
  return false;
}

}  // namespace tensormeta::python
