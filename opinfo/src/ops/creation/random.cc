#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(random) {
  for (const char* name : {"rand", "randn"}) {
    Info(name)
        .Samples({"(4,5), dtype=same", "2, 3, 4", "()", "3, requires_grad=True"})
        .Error(kRuntime, "(-1)", "must not be negative")
        .Error(kNotImplemented, "2, dtype=int64", "not int64");
    Info(Text(name, "_like"))
        .Samples({"[4,5], dtype=_|float64", "[2,3,4,5], memory_format=_|channels_last"})
        .Error(kNotImplemented, "int64[2]", "not int64");
  }
  Info("randint")
      .Samples({"2, (4,5), dtype=same|_", "3, 9, (4), dtype=same|_"})
      .Edges({"-3|0, 200|100000, (4)|(0), dtype=same"})
      .Error(kRuntime, "3, 3, (2)", "must be below")
      .Error(kRuntime, "1000, (2), dtype=int8", "does not hold");
  Info("randint_like")
      .Samples({"[4,5], 2|int64[]=2", "[2,3,4,5], 3, 9, dtype=_|int32"})
      .Error(kRuntime, "[2], 0", "must be below")
      .Error(kRuntime, "[2], int64[2]=2", "0-d tensor");
  Info("randperm")
      .Samples({"5|0, dtype=same|_"})
      .Edges({"300|3000, dtype=same"})
      .Error(kRuntime, "-1", "must not be negative")
      .Error(kRuntime, "300, dtype=uint8", "does not hold");
  Info("aten.random")
      .Samples({"[4,5], _|2", "[2,3,4,5], 0, 2|None"})
      .Error(kRuntime, "[2], 3, 1", "must be below");

  for (const char* name : {"prims.uniform", "prims.normal", "clang.uniform", "clang.normal"}) {
    Info(name)
        .Samples({"(4,5), same, 'cpu'"})
        .Error(kRuntime, "(-1), float32, 'cpu'", "must not be negative")
        .Error(kNotImplemented, "(2), int64, 'cpu'", "not int64");
  }
  Info("prims.randint")
      .Samples({"(4,5), -2, 7, 'cpu'"})
      .Error(kRuntime, "(2), 3, 3, 'cpu'", "must be below");
}

}  // namespace tensormeta::opinfo
