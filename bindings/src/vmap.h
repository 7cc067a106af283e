// The levels of torch.vmap that one trace has open.
#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "clang_ops/internal/vmap.h"

namespace tensormeta::python {

// An exported graph that fails does not close its levels, so the trace does.
struct VmapLevels {
  ~VmapLevels() {
    while (!open.empty()) open.pop_back();
  }

  // Raises if `a` stood for one example, in a level that has closed.
  void CheckNotEscaped(const Tensor& a) const {
    TM_CHECK(past_examples.empty() || !past_examples.contains(a.id()), "this ", a,
             " stood for one example inside vmap, which has ended: return it from the function");
  }

  std::vector<std::unique_ptr<VmapRecorder>> open;
  // By their ids, which they keep from being used again.
  absl::flat_hash_map<const void*, Tensor> past_examples;
};

}  // namespace tensormeta::python
