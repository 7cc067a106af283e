// Where the memory of a training step goes.
#pragma once

#include <cstdint>
#include <vector>

#include "tensormeta/passes/trace.h"

namespace tensormeta {

struct StepMemory {
  // The update is whatever follows the last backward node.
  enum Part : uint8_t { kForward, kBackward, kUpdate };
  enum Role : uint8_t { kWeight, kGradient, kOptimizerState, kSaved };

  struct Held {
    Role role = kWeight;
    // A tensor on the storage, and the node that makes it, or else the first that writes to it.
    Tensor tensor;
    const Node* node = nullptr;
  };

  // For each top-level node: its part, and all the bytes that are alive as it ends. Optimizer state
  // counts from the start, as it does in every step but the first.
  std::vector<Part> parts;
  std::vector<SymInt> totals;
  // Each storage that has a role, once.
  std::vector<Held> held;
};

// It is empty if the trace has no backward pass.
StepMemory MeasureStep(const Trace& trace);

}  // namespace tensormeta
