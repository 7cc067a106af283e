// Counts of the elements that fall in each bin.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(histograms) {
  Info("histc")
      .Samples({"[3,5], 4", "[3,5], 4, -2, 2"})
      .Edges({"[]|[0], 3", "[4]=2, 3, 1, 1"})
      .Error(kRuntime, "[3], 0", "positive")
      .Error(kRuntime, "[3], 4, 2, 1", "must not decrease")
      .Error(kRuntime, "[3], 4, 0, inf", "finite")
      .Error(kRuntime, "[3], 4, 1j, 2", "real");
  Info("histogram")
      .Samples({"[3,5], 4|[4]{sorted, unique}, density=_|True",
                "[3,5], 4, range=(-2.0,2.0), weight=_|[3,5]"})
      .Edges({"[]|[0], 3", "[6], 4, weight=[2,3]"})
      .Error(kRuntime, "[3], 0", "positive")
      .Error(kRuntime, "[3], [1]", "two or more")
      .Error(kRuntime, "[3], 4, range=(0.0,1.0,2.0)", "two limits")
      .Error(kRuntime, "[3], 4, weight=[2]", "an entry for each");
  Info("histogramdd")
      .Samples({"[7,2], 3|(3,4)|([4]{sorted, unique}, [5]{sorted, unique}), density=_|True",
                "[3,5,2], (3,4), range=(-2.0,2.0,-4.0,3.0), weight=_|[3,5]"})
      .Edges({"[0,2], 3"})
      .Error(kRuntime, "[3], 2", "a last for coordinates")
      .Error(kRuntime, "[3,65], 1", "the most is")
      .Error(kRuntime, "[3,2], (2,2,2)", "an entry for each")
      .Error(kType, "[3,2], 'auto'", "integers or tensors");

  for (const char* name : {"histogram", "histogramdd"}) {
    Info(name)
        .Waive("requires_grad", "grad", "[7,2]{grad}, 3",
               "counts have no derivative, though eager marks them")
        .Waive("raised", "half", "float16[0,2], 3", "eager takes 16 bits on some paths");
  }
  Info("histogramdd")
      .Waive("error-type", "0-d", "[], (3,4)", "eager checks the rank first for one form of bins");
}

}  // namespace tensormeta::opinfo
