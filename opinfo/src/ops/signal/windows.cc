#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(windows) {
  for (const char* kind : {"bartlett", "blackman", "hamming", "hann", "kaiser"}) {
    Info(Text(kind, "_window"))
        .Samples({"7|6|1|0, _|False, dtype=same|_"})
        .Error(kRuntime, "-1", "must not be negative")
        .Error(kRuntime, "4, dtype=int64", "floating point");
  }
  Info("hamming_window").Samples({"7, True, 0.6, _|0.3"});
  Info("kaiser_window").Samples({"7, True, 3.0"});
}

}  // namespace tensormeta::opinfo
