// Reductions, scans and matrix products in the prims and clang layers.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

Entry OverDims(const char* name) {
  return Info(Text("clang.", name))
      .Samples({"[3,4,5], (1)|(-1,0), keepdim=_|True", "[], (0)"})
      .Error(kIndex, "[2,3], (2)", "out of range")
      .Error(kRuntime, "[2,3], (1,-1)", "repeated");
}

}  // namespace

TM_OPINFOS(core_reductions) {
  for (const char* name : {"sum", "prod", "amax", "amin"}) {
    Info(Text("prims.", name))
        .Samples({"[3,4,5], (1)|(0,2)|()"})
        .Error(kIndex, "[2,3], (-1)", "at least 0")
        .Error(kRuntime, "[2,3], (1,0)", "must increase");
  }
  for (const char* name : {"mean", "amax", "amin"}) OverDims(name).Like(name);
  // Torch's differ from these in the dtype of the result.
  for (const char* name : {"sum", "prod", "any", "all"}) OverDims(name);
  for (const char* layer : {"prims.", "clang."}) {
    for (const char* name : {"amax", "amin"}) {
      Info(Text(layer, name)).Error(kIndex, "[0,3], (0)", "is empty");
    }
    for (const char* name : {"argmax", "argmin"}) {
      Info(Text(layer, name))
          .Like(name)
          .Samples({"[3,4,5], 1|2"})
          .Error(kIndex, "[0,3], 0", "is empty");
    }
    Info(Text(layer, "cumsum")).Samples({"[3,4,5], 1|2"}).Error(kIndex, "[2,3], 2", "dim");
  }
  for (const char* name : {"clang.argmax", "clang.argmin"}) {
    Info(name).Samples({"[3,4], -1, keepdim=True", "[], 0"});
  }
  Info("clang.cumsum").Samples({"[3,4], -1", "[], 0"});

  Info("prims.matmul")
      .Like("matmul")
      .Samples({"[3,4], [4,5]", "[2,3,4], [4,5]|[2,4,5]"})
      .Error(kRuntime, "[4], [4,5]", "2 dimensions or more")
      .Error(kRuntime, "[3,4], float64[4,5]", "same dtype")
      .Error(kRuntime, "[3,4], [5,6]", "inner sizes")
      .Error(kRuntime, "[1,3,4], [2,4,5]", "batch dimensions");
  Info("clang.matmul")
      .Like("matmul")
      .Samples({"[3,4]|[4]|[6,1,3,4], [4,5]|[4]|[2,4,5]"})
      .Error(kRuntime, "[], [4]", "need a dimension")
      .Error(kRuntime, "[3,4], [5,6]", "second-to-last");
  for (const char* name : {"sum", "prod", "amax", "amin"}) {
    Info(Text("prims.", name)).Samples({"[3,8]{special}, (1)"});
  }
  for (const char* name : {"argmax", "argmin"}) {
    Info(Text("prims.", name)).Samples({"[3,8]{special}, 1"});
  }
  Info("prims.matmul").Samples({"[7,2]{special}, [2,6]{special}"});
}

}  // namespace tensormeta::opinfo
