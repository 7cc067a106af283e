#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(diagonals) {
  for (const char* name : {"tril", "triu"}) {
    Info(name)
        .Samples({"[4,5]|[3,5,4], _|1|-2|9", "[4,5]{special}"})
        .Error(kRuntime, "[4]", "must be a matrix");
  }
  Info("diag").Samples({"[4]|[4,5], _|1|-2|9"}).Error(kRuntime, "[3,4,5]", "vector or a matrix");
  Info("diagflat").Samples({"[4]|[2,3]|[], _|1|-2"});
  Info("diag_embed")
      .Samples({"[3,4], _|1|-2", "[3,4], 1, 0|2, 1"})
      .Error(kRuntime, "[3,4], 0, 2, -1", "different dimensions")
      .Error(kIndex, "[3,4], 0, 3, 0", "out of range");
  Info("fill_diagonal_")
      .Samples({"[4,5]|[4,4,4]|[9,3], 2", "[9,3]{fixed}|[3,5], 2, True"})
      .Error(kRuntime, "[4], 2", "at least 2 dimensions")
      .Error(kRuntime, "[4,4,5], 2", "the same size in each");

  for (const char* name : {"tril", "triu"}) {
    Info(name).Waive("raised", "expanded in-place", "[4,5]{expand(0)}",
                     "refused: eager lets the last write to a shared address win");
  }
  AllExact();
}

}  // namespace tensormeta::opinfo
