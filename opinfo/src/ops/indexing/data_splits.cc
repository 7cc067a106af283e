#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(data_splits) {
  Info("narrow")
      .Samples({"[9,5], 0, int64[]=2|int32[]=-4, 3"})
      .Error(kRuntime, "[9], 0, int64[1], 3", "0-d integer");
  Info("tensor_split")
      .Samples({"[9,5], int64[2]=(2,7)|int64[3]=(7,-8,20)|int64[1]=4|int64[]=3, _|1"})
      .Error(kRuntime, "[9], int64[2]{meta}", "must be on the CPU")
      .Error(kRuntime, "[9], int32[2]", "must be int64");
  Info("split")
      .Samples({"[9,5], int64[]=4|int64[1]=2"})
      .Error(kType, "[9], int64[2]", "tensor_split");
  Info("split_with_sizes").Error(kType, "[9], int64[2,2]", "in one dimension");
}

}  // namespace tensormeta::opinfo
