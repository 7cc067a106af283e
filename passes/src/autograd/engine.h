// The parts of a backward pass.
#pragma once

#include "autograd/recomputation.h"
#include "autograd/tape.h"
#include "passes/internal/backward.h"

namespace tensormeta {

// RecordBackward on any tape. There is a cotangent of its type for each root.
TensorList Backpropagate(Tape& tape, absl::Span<const Tape::Variable> roots, Tensors cotangents,
                         absl::Span<const Tape::Variable> inputs, const BackwardOptions& options);

// The gradients of a step's operands, from the cotangents of its results. `region` holds the
// step's values, if it is checkpointed.
Gradients DifferentiateStep(Tape& tape, int32_t index, Tensors cotangents,
                            absl::Span<const bool> needed, Recomputation* region, bool retain);

// Learns what a forward pass has checked, and records nothing.
void Assume(SymBool condition);

// As ApplyGradientRule, for an op that takes graphs.
TensorList DifferentiateGraphs(const OpBase& op, Values args, Tensors cotangents,
                               absl::Span<const bool> needed);

}  // namespace tensormeta
