#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(fills) {
  for (const char* name : {"fill", "Tensor.fill_"}) {
    Info(name)
        .Samples({"[4,5], 2|0.5|True", "[2,3,4,5], float64[]{1..3}"})
        .Edges({"[3]|[1], 1e9|-1|2j", "[3,4]{expand(0)}, 1"})
        .Error(kRuntime, "[2], [1]", "0-d tensor")
        .Error(kRuntime, "int8[2], 1000", "overflow");
  }
  Unary("aten.zero");
  Unary("Tensor.zero_").Edges({"[3,4]{expand(1)}"});
  for (const char* name : {"masked_fill", "Tensor.masked_fill_"}) {
    Info(name)
        .Samples({"[4,5], bool[4,5], 2|0.5", "[2,3,4,5], bool[3,1,5], []|float64[]{1..3}"})
        .Edges({"[5], bool[4,5], 1", "[3], bool[3], -inf|1e9|2j", "[3,4]{expand(0)}, bool[3,4], 1"})
        .Error(kRuntime, "[2], uint8[2], 1", "must be bool")
        .Error(kRuntime, "[2], bool[3], 1", "broadcast")
        .Error(kRuntime, "[2], bool[2], [1]", "0-d tensor")
        .Error(kRuntime, "float16[2], bool[2], -1e9", "overflow");
  }
}

}  // namespace tensormeta::opinfo
