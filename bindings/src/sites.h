// Finds the user's line from Python's stack, for every call that is recorded.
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

  const Site* Find(NodeArena& arena);

 private:
  struct Code {
    // Kept so that its address stays its own.
    py::object object;
    bool is_users = false;
    std::string file;
    std::string function;
  };

  const Code& CodeOf(py::handle frame);

  Modules& modules_;
  absl::flat_hash_map<PyObject*, Code> codes_;
  // By code and instruction. Python finds a line by a search from the top of the function.
  absl::flat_hash_map<std::pair<PyObject*, int>, int> lines_;
  // By code, instruction and module path.
  absl::flat_hash_map<std::tuple<PyObject*, int, const std::string*>, const Site*> sites_;
};

}  // namespace tensormeta::python
