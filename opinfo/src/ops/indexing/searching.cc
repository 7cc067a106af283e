// Where values stand among others.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(searching) {
  Info("searchsorted")
      .Samples({"[5]{sorted}|[3,5]{sorted}, [3,4], right=_|True",
                "[5]{sorted}, 2|0.5|[]|float64[3], out_int32=True",
                "[3]=(3,1,2), [4], side='right', sorter=int64[3]=(1,2,0)"})
      .Edges({"[0], [3]", "[3,5]{sorted}, 1"})
      .Error(kRuntime, "[], [3]", "must have a dimension")
      .Error(kRuntime, "[2,5], [3,4]", "last size")
      .Error(kRuntime, "[5], [3], side='up'", "'left' or 'right'")
      .Error(kRuntime, "[5], [3], right=True, side='left'", "contradicts")
      .Error(kRuntime, "[5], [3], sorter=int32[5]", "int64");
  Info("bucketize")
      .Samples({"[3,4]|2|0.5, [5]{sorted}, right=_|True", "[3], [5]{sorted}, out_int32=True"})
      .Error(kRuntime, "[3], [2,5]", "vector");
  Info("isin")
      .Samples({"[3,4]{whole}, [5]{whole}|[2,20]{whole}|2, invert=_|True", "2, [5]{whole}",
                "[3,4]{whole}, float64[5]{whole}"})
      .Edges({"[], []", "[3], [0]"})
      .Error(kNotImplemented, "bool[3], [3]", "each operand")
      .Error(kType, "1, 2", "must be a tensor");

  Info("bucketize")
      .Waive("accepted", "out scalar", "2, [5]{sorted}, out=int64[]",
             "eager has no out= for a number")
      .Waive("accepted", "out-resized", "2, [5]{sorted}, out=int64[0]",
             "eager has no out= for a number");
}

}  // namespace tensormeta::opinfo
