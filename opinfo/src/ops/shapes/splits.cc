#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(splits) {
  Info("split")
      .Samples({"[6,5], 2|4|9, 0|-1", "[6,5], (1,0,5)", "[6,5], (2,3), 1", "[2,0], 3|0, 1"})
      .Error(kRuntime, "[6], -1", "must not be negative")
      .Error(kRuntime, "[6], 0", "only for an empty dimension")
      .Error(kRuntime, "[], 1", "0-d");
  Info("split_with_sizes")
      .Samples({"[6,5], (1,0,5)|(6)", "[6,5], (2,3), -1", "[0], ()"})
      .Error(kRuntime, "[6], (7,-1)", "must not be negative")
      .Error(kRuntime, "[6], (2,3)", "add up to 5");
  Info("chunk")
      .Samples({"[6,5], 2|4|1|9, 0|-1", "[0,2], 3"})
      .Error(kRuntime, "[6], 0", "must be positive")
      .Error(kUnsupported, "[0], 2000000", "one call may return up to");
  Info("tensor_split")
      .Samples({"[7,5], 3|1|9, 0|-1", "[7,5], (2,4)|(4,2)|(-3,20)|(), 0|1"})
      .Error(kRuntime, "[7], 0", "must be positive");
  for (const char* name : {"hsplit", "vsplit", "dsplit"}) {
    Info(name)
        .Samples({"[4,6,8], 2|(1,3)|(9)"})
        .Edges({"[4]|[4,6], 2"})
        .Error(kRuntime, "[4,6,8], 5", "must be a divisor")
        .Error(kRuntime, "[], 1", "must have at least");
  }
  Info("unbind").Samples({"[3,4], _|1|-2", "[3]", "[0,2]"}).Error(kIndex, "[]", "out of range");
  AllExact();
}

}  // namespace tensormeta::opinfo
