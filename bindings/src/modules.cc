#include "modules.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "capi.h"
#include "tensormeta/meta/text.h"
#include "torch_api.h"
#include "watch.h"

namespace tensormeta::python {
namespace {

template <class Visit>
void ForEachNamed(PyObject* dict, const Visit& visit) {
  if (dict == nullptr || !PyDict_Check(dict)) return;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value) != 0;) {
    if (PyUnicode_Check(key)) visit(key, value);
  }
}

std::string Dotted(const std::string& path, py::handle name) {
  std::string dotted = path;
  if (!dotted.empty()) dotted += '.';
  return dotted += TextOf(name);
}

}  // namespace

void Modules::Adopt(py::handle root, const std::string& name) {
  if (by_module_.contains(root.ptr())) return;
  const int namesakes = root_names_[name]++;
  std::vector<std::pair<py::object, std::string>> waiting;
  waiting.emplace_back(Borrowed(root), namesakes == 0 ? name : Text(name, "_", namesakes));
  while (!waiting.empty()) {
    auto [module, path] = std::move(waiting.back());
    waiting.pop_back();
    if (by_module_.contains(module.ptr())) continue;
    py::object attributes = Checked(PyObject_GenericGetDict(module.ptr(), nullptr));
    const Entry& entry =
        entries_.emplace_back(Entry{std::move(module), std::move(attributes), std::move(path)});
    by_module_.emplace(entry.module.ptr(), &entry);

    const auto first_child = static_cast<std::ptrdiff_t>(waiting.size());
    ForEachNamed(PyDict_GetItem(entry.attributes.ptr(), TM_NAME("_modules").ptr()),
                 [&](py::handle key, py::handle child) {
                   if (!PyObject_TypeCheck(child.ptr(), Torch().module_type)) return;
                   waiting.emplace_back(Borrowed(child), Dotted(entry.path, key));
                 });
    // A module with two names gets the first, as in named_modules().
    std::reverse(waiting.begin() + first_child, waiting.end());
  }
}

const std::string& Modules::PathOf(py::handle module) {
  if (!by_module_.contains(module.ptr())) Adopt(module, TypeName(module));
  const std::string& path = by_module_.at(module.ptr())->path;
  Watch::ForEachOpen([&](Watch& watch) { watch.AddLate(module, path); });
  return path;
}

void Modules::NameAttributes(absl::flat_hash_map<PyObject*, std::string>& names) const {
  const auto name_all = [&](const Entry& entry, PyObject* dict) {
    ForEachNamed(dict, [&](py::handle key, py::handle value) {
      const auto found = names.find(value.ptr());
      if (found != names.end() && found->second.empty()) found->second = Dotted(entry.path, key);
    });
  };
  for (const Entry& entry : entries_) {
    name_all(entry, PyDict_GetItem(entry.attributes.ptr(), TM_NAME("_parameters").ptr()));
    name_all(entry, PyDict_GetItem(entry.attributes.ptr(), TM_NAME("_buffers").ptr()));
  }
  if (std::ranges::none_of(names, [](const auto& item) { return item.second.empty(); })) return;
  for (const Entry& entry : entries_) name_all(entry, entry.attributes.ptr());
}

}  // namespace tensormeta::python
