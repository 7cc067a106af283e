#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(ranges) {
  Info("arange")
      .Samples({"5, dtype=same|_", "2, 9, _|3, dtype=same|_", "1, 8, 2.0",
                "0.5, 5.5, 1.5, dtype=same|_", "9, 2, -2|-1.5, dtype=same|_", "3, 3", "True"})
      .Error(kRuntime, "0, 5, 0", "above or below 0")
      .Error(kRuntime, "5, 0", "away from the end")
      .Error(kRuntime, "0, inf", "finite")
      .Error(kRuntime, "1j", "must be real")
      .Error(kValue, "0, 1, 0.25, dtype=int64", "becomes 0");
  Info("range")
      .Samples({"2, 8, _|3, dtype=same|_", "0.5, 5, 1.5, dtype=same|_", "9, 2, -2"})
      .Error(kRuntime, "5, 0", "away from the end");
  for (const char* name : {"linspace", "logspace"}) {
    Info(name)
        .Samples({"0, 2, 3|1|0, dtype=same|_", "-1.5, 0.5, 6", "0, 1j, 4",
                  "float64[]{0..1}, 2|int64[]{0..2}, 5"})
        .Error(kRuntime, "0, 1, -1", "must not be negative")
        .Error(kRuntime, "[2], 1, 3", "0-d tensors")
        .Error(kRuntime, "0, 1j, 3, dtype=float32", "complex dtype")
        .Error(kRuntime, "0, 1000, 3, dtype=int8", "overflow");
  }
  Info("logspace").Samples({"0, 3, 4, 2.0, dtype=same"});
  Info("eye")
      .Samples({"3, _|4|0, dtype=same|_"})
      .Error(kRuntime, "-1", "must not be negative")
      .Error(kRuntime, "2, -1", "must not be negative");
  for (const char* name : {"tril_indices", "triu_indices"}) {
    Info(name)
        .Samples({"4, 5, dtype=_|same", "3|6|0, 5, -7|-2|0|1|4|9"})
        .Error(kRuntime, "-1, 2", "must not be negative")
        .Error(kNotImplemented, "2, 2, dtype=int16", "int32");
  }
}

}  // namespace tensormeta::opinfo
