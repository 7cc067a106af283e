#pragma once

#include "absl/types/span.h"
#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// The in-place and out= forms that the ops of `families` declare. They live for ever.
const OpFamily& DeriveForms(absl::Span<const OpFamily* const> families);

}  // namespace tensormeta::torch
