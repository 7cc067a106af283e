// Reads the metadata of torch's tensors.
#pragma once

#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "convert.h"

namespace tensormeta::python {

// Tensors that share storage get descriptions that do.
class RealTensors {
 public:
  // It stands on `place`, if that is given and no tensor on its storage has been described.
  Tensor Describe(py::handle real, std::optional<Device> place = std::nullopt);

 private:
  struct Allocation {
    // Kept so that its address stays its own.
    py::object storage;
    Tensor bytes;
  };

  absl::flat_hash_map<PyObject*, Allocation> allocations_;
};

// Whether its elements can be read, unlike those of a meta tensor or a FakeTensor.
bool HasData(py::handle real);

}  // namespace tensormeta::python
