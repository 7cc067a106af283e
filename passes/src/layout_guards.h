// Finds what a recording assumes about the layout and aliasing of its inputs.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta {

// `nodes` are the top-level calls as recorded, to which the positions in `uses` refer.
std::vector<LayoutGuard> FindLayoutGuards(const Boundary& boundary, Nodes nodes,
                                          absl::Span<const LayoutUse> uses,
                                          absl::Span<const LayoutGuard> inherited);

}  // namespace tensormeta
