// Undoes what a traced function does to the objects that it was given.
#pragma once

#include <cstddef>
#include <vector>

#include "module.h"

namespace tensormeta::python {

class SavedState {
 public:
  // Notes what a dict, list or set holds now, and the same of those `depth` levels inside it.
  // Other objects are ignored.
  void Save(py::handle container, int depth = 0);
  // Puts back whatever has changed.
  void Restore();

 private:
  struct Saved {
    py::object container;
    size_t first = 0;
    size_t count = 0;
  };

  std::vector<Saved> saved_;
  // Of a dict, keys and values in turn.
  std::vector<py::object> contents_;
};

}  // namespace tensormeta::python
