// Removes work that a trace does not need. The passes act on the top-level nodes and on those of
// their graphs, so lower first to reach inside calls.
#pragma once

#include <optional>

#include "tensormeta/passes/trace.h"

namespace tensormeta {

// Keeps what the outputs and guards need, writes that can be seen, assertions, and random ops,
// which advance the generator.
Trace EliminateDeadCode(const Trace& trace);

// Merges equal calls, unless a write tells their operands or their results apart. Random and
// custom ops, and those with effects, are never merged, and distinct outputs stay distinct.
Trace EliminateCommonSubexpressions(const Trace& trace);

// Drops calls that give an operand's values unchanged, merges chains of views, folds constants, and
// eliminates dead code. Every value stays the same to the bit.
Trace Simplify(const Trace& trace);

// The leaves that compute a symbol from data, or nothing if no node makes it.
std::optional<Trace> SliceFor(const Trace& trace, const Symbol& symbol);

}  // namespace tensormeta
