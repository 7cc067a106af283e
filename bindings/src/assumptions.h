// What a trace read from Python objects, as a graph that each run matches against the objects of
// that moment. An object may be another than when traced, if what was read from it is the same.
#pragma once

#include <cstddef>
#include <vector>

#include "places.h"

namespace tensormeta::python {

struct Assumptions {
  struct Object {
    py::object object;
    py::object type;
    // Where it was first found: under `key` in the object `parent`. A root has a name and no
    // parent.
    int parent = -1;
    py::object key;
    bool is_item = false;
    // Whether a run takes this very object, and does not look for it.
    bool is_root = false;
    bool is_container = false;
    // Whether a run may find one object for this and another, as for tuples and tensors.
    bool may_coincide = false;
    // Of a module: whether all its CallAttributes must be as usual, or else are read one by one.
    bool is_called_plainly = false;
    bool has_call_spelled_out = false;
    int link_count = 0;
    // Of a container, among `items`.
    size_t first_item = 0;
    size_t item_count = 0;
  };

  struct Link {
    // Null if nothing was there.
    py::object value;
    // Negative for a constant, which a run must find again, or an equal one.
    int object = -1;
  };

  struct Read {
    int holder = 0;
    py::object name;
    Link link;
  };

  // Each comes after its parent.
  std::vector<Object> objects;
  std::vector<Link> items;
  std::vector<Read> reads;
};

// (object, parent, key, is_item) of the object with that number.
py::tuple Origin(const Assumptions& assumed, size_t number);

}  // namespace tensormeta::python
