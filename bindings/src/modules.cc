#include "modules.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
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
  return path.empty() ? std::string(TextOf(name))
                      : absl::StrCat(path, ".", std::string(TextOf(name)));
}

}  // namespace

void Modules::Adopt(py::handle root, std::string_view name) {
  if (by_module_.contains(root.ptr())) return;
  const int namesakes = root_names_[std::string(name)]++;
  std::vector<std::pair<py::object, std::string>> waiting;
  waiting.emplace_back(Borrowed(root), namesakes == 0 ? Text(name) : Text(name, "_", namesakes));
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

const std::string* Modules::RunningPath() {
  if (innermost_ == nullptr) return nullptr;
  Call& call = *innermost_;
  if (call.path_ != nullptr) return call.path_;
  Adopt(call.module_, TypeName(call.module_));
  call.path_ = &by_module_.at(call.module_.ptr())->path;
  if (!call.is_watched_) {
    Watch::ForEachOpen([&](Watch& watch) { watch.AddLate(call.module_, *call.path_); });
  }
  return call.path_;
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
