#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(dynamic) {
  Info("prims.dynamic_slice")
      .Samples({"[6,5], (2,0), (3,4)", "[], (), ()"})
      .Error(kRuntime, "[6,5], (2), (3,4)", "for each dimension")
      .Error(kRuntime, "[6], (4), (3)", "must lie within");
  Info("prims.dynamic_update_slice")
      .Samples({"[6,5], [3,4], (2,1)"})
      .Error(kRuntime, "[6], [3], (-1)", "must lie within")
      .Error(kRuntime, "[6], int8[3], (0)", "dtype");
  Info("prims.nonzero").Like("nonzero").Samples({"[4,5]", "[]"});
  Info("prims.unique")
      .Samples({"[7]{whole, 0..2}, _|True", "[6,2]{whole, 0..1}"})
      .Error(kRuntime, "[]", "must have a dimension");

  Info("clang.dynamic_slice")
      .Samples({"[6,5], (2,-4), (3,4)", "[6,5], (int64[]=1, 0), (3,4)",
                "[6,5], int32[2]=(3,1), (3,4)", "[6], (int64[]=9), (3), 'clamp'"})
      .Error(kIndex, "[6], (4), (3)", "out of range")
      .Error(kRuntime, "[6], (0), (7), 'clamp'", "does not fit")
      .Error(kRuntime, "[6,5], (0), (3,4)", "a start for each")
      .Error(kType, "[6], (1.5), (3)", "must be integers")
      .Error(kValue, "[6], (0), (3), 'wrap'", "'raise' or 'clamp'");
  Info("clang.dynamic_update_slice")
      .Samples({"[6,5], [3,4], (-3,1)", "[6], [3], (int64[]=9), 'clamp'"})
      .Error(kRuntime, "[6], [7], (0)", "does not fit");
  Info("clang.nonzero").Like("nonzero").Samples({"[4,5]{whole, 0..1}"});
  Info("clang.unique").Samples({"[6,2]{whole, 0..1}, 0|1, _|True"});
}

}  // namespace tensormeta::opinfo
