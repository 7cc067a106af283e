// Reverse-mode differentiation. A backward pass calls ordinary ops, so it is recorded, has symbolic
// sizes, can be lowered, and can be differentiated again.
#pragma once

#include <vector>

#include "tensormeta/passes/trace.h"

namespace tensormeta {

// In a function that is being recorded: records the gradient of `outputs` for each of `inputs`,
// which is undefined for one that they do not depend on. `cotangents` has an entry for each output,
// or is empty if each has one element. With `create_graph` the results require grad in turn.
TensorList Grad(Tensors outputs, Tensors inputs, Tensors cotangents = {},
                bool create_graph = false);

struct Differentiated {
  // The trace, with `saved` after its outputs.
  Trace forward;
  // Takes `saved`, and then a cotangent for each output that requires grad. Its outputs are those
  // of `input_grads` and `weight_grads` that are defined.
  Trace backward;
  // The tensors that the backward pass reads, then the symbols that their sizes do not give.
  std::vector<Value> saved;
  // Of the storages in `saved`, but for those of inputs and weights.
  SymInt saved_bytes;
  // One for each of Trace::inputs, and for each of Trace::captured.
  TensorList input_grads;
  TensorList weight_grads;
};

// Differentiates the calls as they were recorded, even if `trace` has been lowered since.
Differentiated Differentiate(const Trace& trace, bool create_graph = false);

}  // namespace tensormeta
