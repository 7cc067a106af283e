// How much a collective sends.
#pragma once

#include "meta/internal/rule_table.h"

namespace tensormeta {

// The bytes that this process sends in one call, if the group passes data around a ring.
using CountBytesSent = SymInt (*)(Values args);

inline bool IsCollective(const OpBase& op) {
  return op.layer() == Layer::kPrims && op.family().name == "collectives";
}

TM_RULE_TABLE(TrafficRules, CountBytesSent, IsCollective);

}  // namespace tensormeta
