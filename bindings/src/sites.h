// Finds the user's line from Python's stack, for every call that is recorded.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "modules.h"
#include "tensormeta/meta/recorder.h"

namespace tensormeta::python {

class SiteFinder {
 public:
  explicit SiteFinder(Modules& modules);

  const Site* Find(NodeArena& arena);

 private:
  struct Code;
  struct Table;

  const Code& CodeOf(py::handle frame);
  int NumberOf(const std::string* path);

  Modules& modules_;
  std::shared_ptr<Table> table_;
  // Tells this trace from the others that use the table.
  uint64_t number_;
  const NodeArena* arena_ = nullptr;
  const std::string* last_path_ = nullptr;
  int last_path_number_ = 0;
};

}  // namespace tensormeta::python
