// One recorded call.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "tensormeta/meta/op.h"
#include "tensormeta/meta/site.h"
#include "tensormeta/meta/value.h"

namespace tensormeta {

struct Node;
using Nodes = absl::Span<const Node* const>;

enum class Phase : uint8_t { kForward, kBackward };

// The part of a training step that a call belongs to.
struct Stage {
  Phase phase = Phase::kForward;
  // Numbers the checkpointed regions from 1. A backward pass computes their values again.
  uint16_t checkpoint = 0;

  bool operator==(const Stage& other) const = default;
};

struct Node {
  const OpBase* op = nullptr;
  // One for each parameter of the op's schema.
  Values args;
  // Several results are a list. One that is also an operand was passed through untouched.
  Value result;
  // The calls that the op's body made. A leaf has only the assertions of its meta function.
  Nodes children;
  // The user's line, if the front end knows it.
  const Site* site = nullptr;
  bool grad_enabled = true;
  Stage stage;
};

}  // namespace tensormeta
