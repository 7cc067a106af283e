// The prims that assert and read at run time.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(core_runtime) {
  Info("prims.check").Samples({"True"}).Error(kRuntime, "False", "does not hold");
  Info("prims.item")
      .Samples({"[]", "[1,1]"})
      .Error(kRuntime, "[2]", "one element")
      .Error(kDataDependent, "[]", "only a trace");
}

}  // namespace tensormeta::opinfo
