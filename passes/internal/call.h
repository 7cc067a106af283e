// Calls a finished trace as part of another program.
#pragma once

#include <vector>

#include "tensormeta/passes/trace.h"

namespace tensormeta {

// Records the nodes of `trace` again here, on one value for each input and then each weight, and
// gives its outputs. Its ranges, guards and assertions are required of those values: GuardError is
// raised for one that cannot hold.
std::vector<Value> CallTrace(const Trace& trace, Values values);

}  // namespace tensormeta
