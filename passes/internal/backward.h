// One backward pass, recorded after the calls that it differentiates.
#pragma once

#include <cstddef>
#include <functional>

#include "tensormeta/passes/differentiate.h"

namespace tensormeta {

struct BackwardOptions {
  bool create_graph = false;
  // Without it, a later pass through the same calls is an error, as in eager.
  bool retain_graph = true;
  // Takes each input's gradient as soon as it is complete. `is_own` says that nothing else can see
  // its storage.
  std::function<void(size_t input, const Tensor& gradient, bool is_own)> receive;
};

// As Grad. An undefined cotangent is 1.
TensorList RecordBackward(Tensors outputs, Tensors cotangents, Tensors inputs,
                          const BackwardOptions& options);

// The tensors that `outputs` depend on differentiably, and that no recorded call gave a history.
TensorList LeavesBehind(Tensors outputs);

// From now on a backward pass reads from the storage of `to` what was saved on that of `from`. It
// holds the same bytes, as FSDP's weights do when they have been gathered again.
void MoveSaved(const Tensor& from, const Tensor& to);

// Differentiate, for the first `output_count` outputs, in this thread's recorder, which is empty.
// `captured` is asked afterwards for the weights that custom gradients reached by themselves.
Differentiated DifferentiateHere(const Trace& trace, size_t output_count, bool create_graph,
                                 const std::function<std::vector<Input>()>& captured);

}  // namespace tensormeta
