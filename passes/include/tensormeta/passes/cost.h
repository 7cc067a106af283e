// The arithmetic, traffic and memory of a trace, as formulas where its sizes are symbolic.
#pragma once

#include <vector>

#include "tensormeta/passes/trace.h"

namespace tensormeta {

// Two for each multiply-add in matrix products, convolutions and attention. Other ops count as 0,
// as they do for torch.utils.flop_counter. A cond counts as its costlier branch, and a loop as
// Trips times its graphs.
SymInt Flops(const Node& node);
// What this process sends in the node's calls of one of the collective prims, if each group passes
// data around a ring. Branches and loops count as for Flops.
SymInt BytesSent(const Node& node, const OpBase& collective);
// How often the node's graphs run. 1 for a while_loop that stacks nothing, whose count no symbol
// has.
SymInt Trips(const Node& node);

// For each top-level node, the bytes of the storages that are alive as it ends. Views add nothing.
// Inputs are alive throughout, and weights are left out. For a branch or a loop, it is the most
// that is alive while its graphs run.
std::vector<SymInt> LiveBytes(const Trace& trace);
// The bytes of the weights' storages, each counted once.
SymInt WeightBytes(const Trace& trace);

// The greatest of the values, as a maximum over those that no other provably reaches. 0 if none.
// Of more than 16 such values it keeps those that are greatest at any of some hundreds of sizes.
SymInt Peak(SymInts values);

}  // namespace tensormeta
