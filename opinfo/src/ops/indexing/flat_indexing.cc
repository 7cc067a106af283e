#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(flat_indexing) {
  Info("take")
      .Samples({"[5,4], int64[2,3]{<5}|int64[]=-1", "[], int64[2]=0", "[0], int64[0]"})
      .Error(kRuntime, "[5], int32[2]", "must be int64")
      .Error(kIndex, "[0], int64[2]", "is empty");
  Info("put")
      .Samples({"[7,4], int64[2,3]{<7, unique}, [6]|[2,3]", "[5,4], int64[6]{<5}, [6], True",
                "[], int64[]=-1, [1]"})
      .Error(kIndex, "[5], int64[2], [3]", "one for each");
  Info("masked_scatter")
      .Samples({"[3,4], bool[3,4]|bool[4]|bool[], [3,4]", "[4], bool[3,4], [20]",
                "[4], bool[4]=(0,1,0,1), [2]", "[4], bool[4]=0, [0]"})
      .Error(kRuntime, "[4], uint8[4], [4]", "must be bool")
      .Error(kRuntime, "[4], bool[4], int64[4]", "the same dtype");
  Info("unravel_index")
      .Samples({"[2,3]{0..19}, (4,5)|(2,2,5)|20|()", "[]{0..19}, (4,5)"})
      .Error(kType, "float32[3], (4,5)", "must be integers")
      .Error(kValue, "int64[3], (4,-5)", "must not be negative")
      .Error(kRuntime, "int64[3], (4,0)", "no element");

  Info("masked_scatter")
      .Waive("domain", "scalar", "[], bool[4]=1, []",
             "whether the source is long enough depends on the mask's values")
      .Waive("domain", "empty", "[4], bool[4]=1, [0]",
             "whether the source is long enough depends on the mask's values")
      .Waive("domain", "size-1", "[4], bool[4]=1, [1]",
             "whether the source is long enough depends on the mask's values")
      .Waive("domain", "random", "[4], bool[4]=1, [2]",
             "whether the source is long enough depends on the mask's values");
}

}  // namespace tensormeta::opinfo
