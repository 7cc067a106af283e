// Where VerifyEveryTrace takes effect.
#pragma once

#include "tensormeta/passes/trace.h"

namespace tensormeta {

// Set, with Scoped, while this thread makes a trace that is only a part of a program.
extern constinit thread_local bool makes_fragment;

// A pass must also leave no tensor without a maker that had one in `source`.
void VerifyIfAsked(const Trace& trace, const Trace* source = nullptr);

}  // namespace tensormeta
