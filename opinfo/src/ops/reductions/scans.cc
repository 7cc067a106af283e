// Running totals and extremes.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(scans) {
  for (const char* name : {"cumsum", "cumprod"}) {
    AlongDim(name, "-2..2").Samples({"[3,4], 1, dtype=float64"}).Edges({"[3,4], 1, dtype=bool"});
    Info(Text(name, "_"))
        .Samples({"[3,4]{-2..2}, 0|-1", "[3,4]{-2..2}, 1, dtype=same"})
        .Error(kRuntime, "[3], 0, dtype=int64", "must be the input's");
  }
  for (const char* name : {"cummax", "cummin", "logcumsumexp"}) {
    AlongDim(name).Samples({"[3,8]{special}, 1"});
  }
  for (const char* name : {"prims.cumprod", "prims.cummax", "prims.cummin"}) {
    Info(name).Samples({"[3,4,5]{-2..2}, 1|2"}).Error(kIndex, "[2,3], -1", "at least 0");
  }

  Info("logcumsumexp")
      .Waive("error-type", "edge scalar", "int8[], 1",
             "with both a wrong dim and a wrong dtype, eager reports the dim");
}

}  // namespace tensormeta::opinfo
