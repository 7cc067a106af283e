#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(data_counts) {
  Info("repeat_interleave")
      .Samples({"[4,5], 2|1|0, _|0|-1", "[4,5], int64[4]{0..3}, 0", "[2,3], int32[6]{0..3}",
                "[4,5], int64[]=2, 1", "[], 3", "[3,5], int64[3]=(1,0,6), 0, output_size=7",
                "int64[4]{0..3}", "int32[3]=(2,0,5), output_size=7"})
      .Error(kRuntime, "[4], -1", "must not be negative")
      .Error(kRuntime, "[4], 2, output_size=7", "length of the result")
      .Error(kIndex, "[], 2, 0", "no dimension")
      .Error(kRuntime, "[4], int64[3]", "one for each")
      .Error(kRuntime, "int64[2,2]", "one dimension")
      .Error(kRuntime, "int64[2], output_size=-1", "must sum to output_size")
      .Error(kDataDependent, "[4], int64[4]", "without output_size");
  Info("bincount")
      .Samples({"[6]{0..4}, minlength=_|2|9", "[6]{0..4}, float32[6]", "[6]{0..4}, int64[6]"})
      .Error(kRuntime, "[4], minlength=-1", "must not be negative")
      .Error(kRuntime, "[2,3]", "one dimension")
      .Error(kRuntime, "[4], float32[3]", "weights must have");
  Info("nn.functional.one_hot")
      .DTypes(kInt64)
      .Samples({"[4,3]{<5}, 5", "[6]{0..4}", "[]{<3}, 3"})
      .Error(kRuntime, "int32[4], 5", "must be int64")
      .Error(kRuntime, "[0]", "empty input")
      .Error(kRuntime, "[4], 0", "must be positive");
}

}  // namespace tensormeta::opinfo
