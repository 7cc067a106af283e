// Checks that a trace is well formed, for the tests of front ends and passes.
#pragma once

#include "tensormeta/passes/trace.h"

namespace tensormeta {

// Raises AssertionError, naming the node, unless:
//   1. Each tensor and each symbol from data is made once, before its use, and in a place that its
//      user can see: not inside another call or graph.
//   2. Each graph reads only its inputs.
//   3. Each node's op, called again on its arguments with default settings, gives its result.
void Verify(const Trace& trace);

// Has Verify run on every trace that is recorded or that a pass gives, on any thread. It is off at
// first, since it costs more than tracing does.
void VerifyEveryTrace(bool on);

}  // namespace tensormeta
