#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(comparisons) {
  for (const char* name : {"eq", "ne", "lt", "le", "gt", "ge"}) {
    Binary(name).Samples({"[4,5]{0..2, whole}, [5]{0..2, whole}|1"});
  }
  for (const char* name : {"isnan", "isinf", "isfinite", "isreal", "signbit"}) Unary(name);
  for (const char* name : {"isposinf", "isneginf"}) {
    Unary(name).Error(kRuntime, "complex64[2]", "must be real");
  }
  Binary("isclose")
      .Numbers({})
      .Samples({"[4,5], [5], 0.5, 1.0", "[12]{special}, @0, 0.0, 0.0|0.1, True"})
      .Error(kRuntime, "[2], float64[2]", "same dtype")
      .Error(kRuntime, "[2], [2], -1.0", "must not be negative");

  for (const char* name : {"maximum", "minimum", "fmax", "fmin"}) {
    Binary(name).Numbers({}).Error(kRuntime, "[2], complex64[2]", "must be real");
  }
  Info("clamp")
      .Samples({"[4,5], 1, 3", "[4,5], -0.5|None, 2", "[4,5], min=1|True", "[4,5], 3, 1",
                "[4,5], [5], [4,1]", "[5], max=[4,1]", "[5], float64[]", "[12]{special}, 0, 1"})
      .Edges({"[4], nan, 1", "[4], -1000, 1e5"})
      .Error(kRuntime, "[2]", "min or max")
      .Error(kRuntime, "[2], 1j", "must be real")
      .Error(kRuntime, "int8[2], max=1000", "overflow")
      .Error(kRuntime, "[2], [3]", "broadcast");
  for (const char* name : {"clamp_min", "clamp_max"}) Binary(name);

  Info("where")
      .Samples({"bool[4,5], [4,5], [4,5]", "bool[5], [4,1], int64[]|2|0.5", "bool[3], 1, 2.5|[3]",
                "uint8[4,5]{0..1}, [5], [4,5]"})
      .Edges({"bool[3], [3], -1e9|1000"})
      .Error(kRuntime, "[2], [2], [2]", "must be bool")
      .Error(kRuntime, "bool[3], [2], [2]", "broadcast")
      .Error(kRuntime, "bool[2], int8[2], 1000", "overflow")
      .Error(kType, "bool[2], [2]", "where");
  Info("Tensor.where")
      .Samples({"[4,5], bool[5], [4,1]|2"})
      .Error(kRuntime, "[2], [2], [2]", "must be bool");

  Info("where").Waive("accepted", "out", "bool[3], [3], 1000, out=[3]",
                      "with out=, eager has no overload for numbers");
  for (const char* name : {"clamp", "where"}) {
    Info(name).Elementwise();
  }
}

}  // namespace tensormeta::opinfo
