// The torch modules that a trace has met, and their names.
#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "module.h"
#include "tensormeta/meta/context.h"

namespace tensormeta::python {

class Modules {
 public:
  // A module is the running one while this lives, or until it calls another.
  class Call {
   public:
    Call(Modules& modules, py::handle module, bool is_watched)
        : module_(module), is_watched_(is_watched), innermost_(modules.innermost_, this) {}

   private:
    friend class Modules;
    py::handle module_;
    // Whether every open Watch is known to have found it.
    bool is_watched_;
    const std::string* path_ = nullptr;
    Scoped<Call*> innermost_;
  };

  // Names `root` and the modules below it. Known ones stay as they are.
  void Adopt(py::handle root, std::string_view name);
  // The dotted name of the running module at an address of its own, or null if there is none. A
  // module that is new is named after its class.
  const std::string* RunningPath();
  // Gives each object that is a module's parameter, buffer or attribute its dotted name.
  void NameAttributes(absl::flat_hash_map<PyObject*, std::string>& names) const;

 private:
  struct Entry {
    py::object module;
    py::object attributes;
    std::string path;
  };

  Call* innermost_ = nullptr;
  std::deque<Entry> entries_;
  absl::flat_hash_map<PyObject*, const Entry*> by_module_;
  absl::flat_hash_map<std::string, int> root_names_;
};

}  // namespace tensormeta::python
