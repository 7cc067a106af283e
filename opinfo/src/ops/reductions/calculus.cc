// Differences, derivatives and integrals.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(calculus) {
  Info("diff")
      .Samples({"[3,5]", "[3,4,5], 0|2|9, 1", "[2,3,4,5], 1, 1, prepend=_|[2,6,4,5], append=@0"})
      .Edges({"[3,5], 0|1, 0, float64[1,5]"})
      .Error(kRuntime, "[]", "0-d")
      .Error(kRuntime, "[3], -1", "negative")
      .Error(kRuntime, "[3,4], prepend=[2,4]", "may differ")
      .Error(kUnsupported, "[2000], 1500", "at most");
  Info("gradient")
      .Tolerance(10)
      .Samples({"[4,5], edge_order=_|2", "[2,3,4,5], spacing=2.0, dim=1|(2,-1)",
                "[4,5], spacing=(2.0,0.5)",
                "[4,5], spacing=([4]=(0,1,3,4), [5]=(-2,0,1,2,5)), edge_order=_|2"})
      .Edges({"[]", "[4,5], spacing=[]=2"})
      .Error(kRuntime, "uint8[4]", "signed")
      .Error(kRuntime, "[4], edge_order=3", "1 or 2")
      .Error(kRuntime, "[2], edge_order=2", "more than edge_order")
      .Error(kRuntime, "[4,5], spacing=(1.0)", "an entry for each")
      .Error(kRuntime, "[4], spacing=([7])", "a coordinate for each")
      .Error(kType, "[4], spacing='even'", "a list of numbers");
  for (const char* name : {"trapezoid", "cumulative_trapezoid"}) {
    Info(name)
        .Tolerance(4)
        .Samples({"[3,5]", "[3,4,5], dx=2.5, dim=1", "[3,4,5], [4]|[4,5]|[3,4,1], dim=1"})
        .Edges({"[]", "[3,0]|[3,1]", "[3,0], [0]", "[3,4], []|[2,3,4]"})
        .Error(kRuntime, "[3,4], [5]", "an entry for each")
        .Error(kRuntime, "bool[4], [4]", "must not be bool")
        .Error(kRuntime, "bool[4]", "must not be bool")
        .Error(kRuntime, "[4], dx=1j", "integer or a float");
  }
}

}  // namespace tensormeta::opinfo
