// The torch modules that a trace has met, and their names.
#pragma once

#include <deque>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "module.h"

namespace tensormeta::python {

class Modules {
 public:
  // Names `root` and the modules below it. Known ones stay as they are.
  void Adopt(py::handle root, const std::string& name);
  // Its dotted name, at an address of its own. A module that is new is named after its class.
  const std::string& PathOf(py::handle module);
  // Gives each object that is a module's parameter, buffer or attribute its dotted name.
  void NameAttributes(absl::flat_hash_map<PyObject*, std::string>& names) const;

 private:
  struct Entry {
    py::object module;
    py::object attributes;
    std::string path;
  };

  std::deque<Entry> entries_;
  absl::flat_hash_map<PyObject*, const Entry*> by_module_;
  absl::flat_hash_map<std::string, int> root_names_;
};

}  // namespace tensormeta::python
