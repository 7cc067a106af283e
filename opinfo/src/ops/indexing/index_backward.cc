#include "table.h"

namespace tensormeta::opinfo {
namespace {

Entry Backward(const char* name) {
  return Info(Text("aten.", name, "_backward"))
      .Skip("near-miss | mixed", "eager trusts autograd's arguments");
}

}  // namespace

TM_OPINFOS(index_backward) {
  Backward("select")
      .Samples({"[4], (4,5), 1|-1, 2|-2", "[], (3), 0, 1"})
      .Error(kRuntime, "[3], (4,5), 1, 2", "the output's shape");
  Backward("slice").Samples({"[4,3], (4,7), 1, 2|-5, 5, 1", "[4,3], (4,7), -1, 1, 9, 2"});
  Backward("diagonal").Samples({"[4], (4,5), 0|1, 0, 1", "[2,3], (4,2,5), -1, 0, 2"});
  Backward("trace").Samples({"[], (4,5)"}).Error(kRuntime, "[], (4)", "those of a matrix");
  Backward("unfold")
      .Samples({"[4,3,2], (4,7), 1, 2, 2", "[5,4,3], (7,4), 0, 3, 1"})
      .Skip("size-1 | 0-d | random | rare | error",
            "eager does not check the gradient's shape or dtype")
      .Error(kValue, "[4,3,2], (4,7), 1, 2, 0", "step must be positive")
      .Error(kRuntime, "[4,3,2], (4,7), 1, 9, 1", "do not fit");
  Backward("index_select").Samples({"[4,3], (4,5), 1, int64[3]{<5}"});
  Backward("gather")
      .Samples({"[4,3], [4,5], 1, int64[4,3]{<5}, False"})
      .Error(kUnsupported, "[4,3], [4,5], 1, int64[4,3]{<5}, True", "sparse gradients");
  Backward("cummaxmin").Samples({"[4,5], [4,5], int64[4,5]{<5}, 1"});
  Backward("value_selecting_reduction")
      .Samples({"[4], 1, int64[4]{<5}, (4,5), False", "[4,1], -1, int64[4,1]{<5}, (4,5), True"});
  Backward("masked_scatter")
      .Samples({"[4,5], bool[4,5], (4,5)", "[2,3], bool[3], (7)"})
      .Skip("long | large", "the mask then picks more elements than the source had")
      .Error(kRuntime, "[4], [4], (4)", "mask must be bool");

  for (const char* border : {"reflection", "replication"}) {
    const auto pad = [&](int count) {
      return Info(Text("aten.", border, "_pad", count, "d_backward"))
          .Skip("near-miss | mixed | empty | 0-d", "eager trusts autograd's arguments");
    };
    pad(1).Samples({"[2,3,8], [2,3,5], (1,2)", "[3,6], [3,5], (-1,2)"});
    pad(2).Samples({"[2,3,7,8], [2,3,4,5], (1,2,0,3)"});
    pad(3).Samples({"[2,3,6,7,8], [2,3,4,4,5], (1,2,0,3,1,1)"});
  }
}

}  // namespace tensormeta::opinfo
