// Finds the user's line and the running module from Python's stack, for every call that is
// recorded.
#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "modules.h"
#include "tensormeta/meta/recorder.h"

namespace tensormeta::python {

class SiteFinder {
 public:
  explicit SiteFinder(Modules& modules) : modules_(modules) {}

  // Notes the frame that calls the traced function. Modules beyond it are not the trace's.
  void MarkEntry();
  // Lets go of the variables of calls that have returned.
  void ReleaseFrames() { last_module_frame_ = entry_frame_ = py::object(); }
  const Site* Find(NodeArena& arena);

 private:
  enum class Role : uint8_t { kUser, kLibrary, kModuleCall };
  struct Code {
    // Kept so that its address stays its own.
    py::object object;
    Role role = Role::kUser;
    std::string file;
    std::string function;
  };

  const Code& CodeOf(py::handle frame);
  const std::string* ModulePathOf(const py::object& frame);

  Modules& modules_;
  py::object entry_frame_;
  absl::flat_hash_map<PyObject*, Code> codes_;
  // By code and instruction. Python finds a line by a search from the top of the function.
  absl::flat_hash_map<std::pair<PyObject*, int>, int> lines_;
  // By code, instruction and module path.
  absl::flat_hash_map<std::tuple<PyObject*, int, const std::string*>, const Site*> sites_;
  // Reading a frame's variables is slow, and a module makes several calls in a row.
  py::object last_module_frame_;
  const std::string* last_module_path_ = nullptr;
};

}  // namespace tensormeta::python
