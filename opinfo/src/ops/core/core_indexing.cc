// Reads and updates by index in the prims and clang layers.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(core_indexing) {
  for (const char* layer : {"prims.", "clang."}) {
    Info(Text(layer, "take"))
        .Samples({"[5,3], 0, int64[4]{<5}|int64[2,4]{<5}|int64[]{<5}", "[5,3], 1, int64[4]{<3}"})
        .Error(kIndex, "[5,3], 2, int64[4]", "dim")
        .Error(kRuntime, "[5], 0, int64[4]{cuda}", "same device");
    Info(Text(layer, "gather"))
        .Like("gather")
        .Samples({"[5,3], 0, int64[4,3]{<5}", "[5,3], 1, int64[2,4]{<3}"})
        .Error(kRuntime, "[5,3], 0, int64[4]", "index")
        .Error(kRuntime, "[5,3], 0, int64[4,4]", "larger");
    Info(Text(layer, "scatter"))
        .Samples({"[7,3], 0, int64[2,3]{<7 unique}, [2,3]",
                  "[5,3], 1, int64[5,4]{<3}, [5,4], 'sum'|'prod'|'amax'|'amin'"})
        .Error(kRuntime, "[5], 0, int64[2], [3]", "shape")
        .Error(kRuntime, "[5], 0, int64[2], [2], 'mean'", "combine must be");
    Info(Text(layer, "index"))
        .Like("Tensor.__getitem__")
        .Samples({"[5,3], (int64[4]{<5})", "[5,3,2], (int64[4]{-5..4}, int64[4]{-3..2})"});
    Info(Text(layer, "index_put"))
        .Like("index_put")
        .Samples({"[5,3], (int64[4]{<5 unique}), [4,3]",
                  "[5,3], (int64[4]{<5}, int64[4]{<3}), [4], True"})
        .Error(kRuntime, "[5,3], (int64[4]), [5,3]", "shape");
  }
  Info("prims.take").Error(kNotImplemented, "[5], 0, int32[4]", "an index must be");
  Info("prims.index")
      .Error(kRuntime, "[5], ()", "from 1 to 1")
      .Error(kRuntime, "[5,3], (int64[4], int64[1])", "same shape");

  Info("clang.take")
      .Samples({"[5,3], -1, int32[4]{<3}", "[], 0, int64[2]=0"})
      .Error(kIndex, "[5], 0, float32[4]", "integer tensor");
  Info("clang.gather").Samples({"[], 0, int64[]=0"});
  Info("clang.scatter").Samples({"[7], -1, int32[3]{<7}, 1", "[], 0, int64[]=0, []"});
  Info("clang.index")
      .Samples({"[5,3], (int64[4,1]{<5}, int32[2]{<3})"})
      .Error(kIndex, "[5], (int64[2], int64[2])", "2 indices");
  Info("clang.index_put").Samples({"[5,3], (int64[4]{<5}), 1|[3]"});
}

}  // namespace tensormeta::opinfo
