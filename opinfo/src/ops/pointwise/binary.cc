#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(binary) {
  for (const char* name :
       {"atan2", "hypot", "nextafter", "ldexp", "logaddexp", "logaddexp2", "heaviside"}) {
    Binary(name).Numbers({});
  }
  Info("ldexp").Samples({"[4,5], int32[4,5]", "[3,1,5]{order(2,1,0)}, [4,5]{order(1,0)}"});
  Info("heaviside")
      .Samples({"[6]=(0,1,-1), [6]"})
      .Error(kRuntime, "complex64[2], complex64[2]", "must be real")
      .Error(kRuntime, "[2], float64[2]", "same dtype");
  Binary("copysign");
  for (const char* name : {"xlogy", "special.xlog1py"})
    Binary(name, "", "positive").Numbers({0, 1});
  for (const char* name : {"nextafter", "copysign"}) {
    Info(name).Exact();
  }
}

}  // namespace tensormeta::opinfo
