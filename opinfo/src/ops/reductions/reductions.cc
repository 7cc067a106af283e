// Totals, extremes and counts.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

void Totals() {
  for (const char* name : {"sum", "nansum", "mean", "nanmean"}) {
    Reduction(name)
        .Samples({"[4,5], 0, dtype=float64", "[3,8]{special}, 1"})
        .Edges({"[4,5], 0, dtype=int32|bool|float16|complex64"});
  }
  Info("nansum").Error(kRuntime, "complex64[3]", "complex");
  Info("mean").Error(kRuntime, "int64[3]", "floating or complex");
  Reduction("prod", "-2..2").Samples({"[4,5]{-2..2}", "[4,5]{-2..2}, 0, dtype=float64"});
  Reduction("logsumexp").Samples({"[3,8]{special}, 1"}).Edges({"float32[2,3]=-inf, 1"});
  Info("sum_to_size")
      .Samples({"[3,4,5], (4,1)|(3,1,5)|(5)|(3,4,5)|()", "[3,4], 1, 4"})
      .Edges({"[], ()", "[0,3], (1,3)", "[1,3], (3)"})
      .Error(kRuntime, "[3,4], (2,4)", "must broadcast");
  Info("trace").Samples({"[4,4]", "[3,5]"}).Error(kRuntime, "[2,3,3]", "matrix");
}

void Extremes() {
  for (const char* name : {"amax", "amin", "aminmax", "max", "min"}) {
    Reduction(name)
        .Samples({"[3,4]", "[3,8]{special}, dim=1"})
        .Error(kRuntime, "[0,3]", "no extreme")
        .Error(kIndex, "[0,3], dim=0", "is empty");
  }
  for (const char* name : {"max", "min"}) {
    Info(name)
        .Samples({"[4,5], [4,5]|[5]|int64[]"})
        .Error(kRuntime, "complex64[3], complex64[3]", "no order");
  }
  for (const char* name : {"argmax", "argmin"}) {
    Reduction(name)
        .Samples({"[3,4], keepdim=_|True", "[3,8]{special}, 1"})
        .Error(kIndex, "[0,3]", "no position")
        .Error(kRuntime, "bool[3]", "must not be bool");
  }
}

}  // namespace

TM_OPINFOS(reductions) {
  Totals();
  Extremes();
  for (const char* name : {"all", "any", "count_nonzero"}) {
    Reduction(name).Samples({"[3,4]=(0,0,0,0,1,0,2,1,1,1,1,1), 1"});
  }
  for (const char* name : {"_is_all_true", "_is_any_true"}) {
    Info(name).DTypes(kBool).Samples({"[3,4]"}).Error(kRuntime, "int64[3]", "must be bool");
  }
  Reduction("hash_tensor")
      .Error(kRuntime, "[3], mode=1", "mode must be 0")
      .Error(kRuntime, "[0]", "no hash");

  for (const char* name : {"all", "any"})
    Info(name)
        .Samples({"bool[3,4], 1, out=bool[3]|uint8[0]"})
        .Error(kRuntime, "[3,4], 1, out=[3]", "bool or uint8");
  Info("logsumexp").Error(kRuntime, "[3,4], ()", "must name");
  Info("sum").Error(kRuntime, "[3,4], 1, dtype=float64, out=[3]", "that of out");

  for (const char* name : {"amax", "amin", "hash_tensor"}) {
    Info(name).Waive("raised", "empty complex", "complex64[0,3], dim=1",
                     "eager runs no kernel on an empty tensor, so it takes any dtype");
  }
  for (const char* name : {"amax", "amin", "aminmax", "hash_tensor"}) {
    Info(name).Waive("error-type", "empty complex", "complex64[0,3], dim=0",
                     "eager checks the dtype last");
  }
  Info("nansum").Waive("accepted", "out-narrower", "[3,4], dim=(), out=int16[]",
                       "eager takes an integer dtype=, but no integer out=");
}

}  // namespace tensormeta::opinfo
