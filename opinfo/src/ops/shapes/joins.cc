#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(joins) {
  Info("cat")
      .Samples({"([2,3], [4,3])", "([2,3], [2,5], [2,1]), dim=1|-1", "([3], [4])", "([2,3])",
                "([2,3], int64[4,3])", "([0], [2,3]), 1", "([0], [0]), _|3", "(float64[0], [3])",
                "([2,3,4,5]{channels_last}, [2,6,4,5]{channels_last}), 1",
                "([2,3,4,5]{channels_last}, [2,6,4,5]), 1"})
      .Error(kValue, "()", "at least one tensor")
      .Error(kRuntime, "([], [])", "use stack")
      .Error(kRuntime, "([2,3], [2,4])", "may differ only in dimension 0")
      .Error(kRuntime, "([2,3], [2])", "the same rank")
      .Error(kType, "([2], [3]), out=int64[5]", "cannot be stored")
      .Error(kRuntime, "([2], [0]), out=@0", "overlaps")
      .Error(kIndex, "([2], [3]), 1", "out of range");
  Info("stack")
      .Samples({"([3,4], [3,4]), _|1|-1", "([], [])", "([3], int64[3])",
                "([6,3,4,5]{channels_last}, [6,3,4,5]{channels_last}), 0|2|4"})
      .Error(kRuntime, "()", "at least one tensor")
      .Error(kRuntime, "([3], [4])", "the same shape");
  for (const char* name : {"hstack", "vstack", "dstack", "column_stack"}) {
    Info(name)
        .Samples({"([3,4], [3,4])", "([3], [3])", "([], [])", "([2,3,4,5], [2,3,4,5])"})
        .Edges({"([3], [3,2])", "([], [3])", "([3], [2,3])"})
        .Error(kRuntime, "([3,4], [5,6])", "may differ only");
  }
  Info("block_diag")
      .Samples({"[2,3], [4,5]", "[2,3], [4], []", "[2,3], int64[4,5]", "[2,3]"})
      .Error(kRuntime, "[2,3,4]", "up to 2 dimensions");
  Info("meshgrid")
      .Samples({"[3], [4], indexing='ij'|'xy'", "([3], [], [5]), indexing='xy'", "[3]"})
      .Error(kRuntime, "[3], indexing='x'", "'ij' or 'xy'")
      .Error(kRuntime, "[3,4]", "vectors or 0-d")
      .Error(kRuntime, "[3], int64[3]", "the same dtype");
  Info("cartesian_prod")
      .Samples({"[3], [4]", "[3], [4], [2]", "[3]"})
      .Error(kRuntime, "[3], []", "must be vectors");
  Info("_chunk_cat")
      .Samples({"([5,3], [4]), 0, 2", "([2,5], [2,7]), 1|-1, 3"})
      .Error(kRuntime, "([5]), 0, 0", "must be positive")
      .Error(kRuntime, "([5,3], [4]), -1, 2", "may be negative only")
      .Error(kRuntime, "([0]), 0, 2", "must not be empty")
      .Error(kRuntime, "([5,3], [4]), 1, 2", "a dimension of each")
      .Error(kRuntime, "([5,3], [4,3]), 1, 2", "the same sizes");

  for (const char* name : {"cat", "stack", "hstack", "vstack", "dstack", "column_stack",
                           "cartesian_prod", "_chunk_cat"}) {
    Info(name).Skip("float4_e2m1fn_x2", "eager copies this dtype only on some paths");
  }
  AllExact();
}

}  // namespace tensormeta::opinfo
