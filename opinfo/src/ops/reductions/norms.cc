// Norms of vectors and matrices.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(norms) {
  for (const char* name : {"linalg.vector_norm", "linalg.norm", "norm"}) {
    Reduction(name)
        .Samples({"[3,4]{nonzero}, 0|1|2|3|0.5|-1|inf|-inf, 1"})
        .Edges({"[3,4], dtype=float64|complex128", "[0,3], inf|-1, 0|1", "[2,1,4], dim=-2"})
        .Error(kRuntime, "int64[3]", "floating or complex")
        .Error(kRuntime, "[3], 1j", "must be real")
        .Error(kRuntime, "[0], inf", "no elements")
        .Error(kRuntime, "[3], dtype=float16", "at least as wide");
  }
  Info("aten.linalg__powsum").Samples({"[3,4], 1|2|3, (1)"}).Edges({"[3,4]{nonzero}, 0|-1"});
  for (const char* name : {"linalg.matrix_norm", "linalg.norm"}) {
    Info(name)
        .Samples({"[3,4], 1|-1|2|-2|inf|-inf|'fro'|'nuc'",
                  "[3,4,5], 1|2|'fro'|'nuc', (2,0), keepdim=_|True"})
        .Edges({"[0,3]|[3,0], 1|-1|2|-2|inf|'fro'|'nuc'", "[3,4], 1, (0,0)|(0)"})
        .Error(kRuntime, "[3,4], 3", "order of a matrix norm")
        .Error(kRuntime, "[3,4], 'max'", "'fro' or 'nuc'")
        .Error(kRuntime, "[3,4], 'fro', (0)", "two dimensions");
  }
  Info("linalg.matrix_norm").Error(kRuntime, "[3]", "must be a matrix");
  Info("linalg.norm").Error(kRuntime, "[2,3,4], 2", "one dimension or two");
  Info("norm").Samples({"[3,4], 'fro'|'nuc'", "[3,4,5], 'fro'|'nuc', (0,2), True"});
  Info("frobenius_norm").Samples({"[3,4,5], (1)|(0,2), keepdim=_|True"});
  Info("nuclear_norm").Samples({"[3,4], keepdim=_|True", "[3,4,5], (0,2)"}).Edges({"[2,3,4]"});
  Info("dist")
      .Samples({"[3,4], [3,4]|[4], p=_|1|3|inf"})
      .Edges({"[0], [0], 2|inf", "[3], int64[3]"})
      .Error(kRuntime, "[3], bool[3]", "subtracted")
      .Error(kRuntime, "[3], [4]", "broadcast");
  Info("renorm")
      .Samples({"[3,4,5], 2|1|inf, 0|-1, 9"})
      .Error(kRuntime, "[3,4], 0, 0, 1", "positive")
      .Error(kRuntime, "[3,4], 2, 0, -1", "not negative")
      .Error(kRuntime, "[3], 2, 0, 1", "at least 2");

  for (const char* name : {"linalg.matrix_norm", "linalg.norm"}) {
    Info(name).Waive("requires_grad", "empty grad", "[3,0]{grad}, 1",
                     "eager returns a constant for an empty matrix");
  }
}

}  // namespace tensormeta::opinfo
