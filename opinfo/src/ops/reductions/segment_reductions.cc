#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(segment_reductions) {
  Info("segment_reduce")
      .Samples({"[6]|[6,4], 'sum'|'mean'|'max'|'min'|'prod', lengths=int64[3]=(1,2,3)",
                "[6,4], 'sum'|'max', offsets=int32[5]=(0,1,1,4,6), initial=1",
                "[2,6], 'sum', lengths=int64[2,3]=(1,2,3), axis=1|-1"})
      .Error(kRuntime, "[6], 'sum'", "lengths or offsets")
      .Error(kRuntime, "[6], 'sum', indices=int64[6]", "does not take indices")
      .Error(kRuntime, "[6], 'median', lengths=int64[1]=6", "reduce must be")
      .Error(kRuntime, "[2,6], 'sum', lengths=int64[1]=6, axis=1", "the last of lengths")
      .Error(kRuntime, "[0], 'sum', lengths=int64[0]", "must not be empty")
      .Error(kRuntime, "[0], 'sum', offsets=int64[0]", "at least one entry")
      .Error(kUnsupported, "[2,6], 'sum', lengths=int64[3,1]=6, axis=1",
             "sizes of data before axis");

  Info("segment_reduce")
      .Skip("near-miss", "eager reads out of bounds where the segments do not fit the data");
}

}  // namespace tensormeta::opinfo
