// Softmax and its relatives.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(softmax) {
  for (const char* name : {"softmax", "log_softmax"}) {
    AlongDim(Text("clang.", name)).Like(name);
    AlongDim(Text("_", name), "", "False").Error(kRuntime, "[2,3], 1, True", "half_to_float");
    Info(Text("_", name, "_backward_data"))
        .Samples({"[3,4], [3,4]{-2..0}, 0|-1, same"})
        .Edges({"[], [], 0, same", "[3,4], [3,4]{-2..0}, 1, float16"})
        .Error(kRuntime, "[3,4], float64[3,4], 0, same", "same dtype");
  }
  for (const char* name : {"softmax", "log_softmax", "_safe_softmax", "nn.functional.softmax",
                           "nn.functional.log_softmax", "nn.functional.softmin"}) {
    AlongDim(name)
        .Samples({"[3,4], 1, dtype=float64", "[6,3]{special}, 1"})
        .Edges({"float32[2,3]=-inf, 1"});
  }
  for (const char* name : {"softmax", "log_softmax", "softmin"}) {
    Info(Text("nn.functional.", name)).Samples({"[3]|[3,4]|[3,4,5]|[2,3,4,5]"});
  }
  Info("nn.functional.gumbel_softmax")
      .Samples({"[3,4]", "[3,4,5], tau=0.5, hard=_|True, dim=1"})
      .Error(kIndex, "[2,3], dim=2", "out of range");
  AlongDim("clang.safe_softmax");
  Info("clang.logsumexp")
      .Like("logsumexp")
      .Samples({"[3,4,5], (1)|(-1,0), keepdim=_|True", "[0,3], (0)"})
      .Error(kIndex, "[2,3], (2)", "out of range");

  Info("_masked_softmax")
      .Samples(
          {"[3,4], bool[3,4], 0|1, 2", "[2,3,4,4], bool[4,4], 3, 0", "[2,3,4,4], bool[2,4], 3, 1"})
      .Error(kRuntime, "[3,4], [3,4], 1, 2", "must be bool")
      .Error(kRuntime, "[3,4], bool[4], 1, 2", "same shape")
      .Error(kRuntime, "[2,3,4,4], bool[2,4], 3, 0", "mask must have shape")
      .Skip("near-miss | empty", "eager reads outside the mask, or crashes")
      .Waive("values", "strided", "[3,4]{order(1,0)}, bool[3,4]{order(1,0)}, 0, 2",
             "eager writes its result as if it were contiguous");

  Info("_softmax_backward_data").Error(kRuntime, "[3], [3], 0, float16", "only an accelerator");

  for (const char* name : {"_softmax", "_log_softmax"}) {
    Info(name)
        .Waive("values", "out-permuted", "[3,4,5], 1, False, out=[3,4,5]{order(2,1,0)}",
               "eager writes to out as if it were contiguous")
        .Waive("accepted", "grad empty complex", "complex64[0,3]{grad}, 0, False",
               "eager takes an empty complex tensor only without grad");
  }
  for (const char* name : {"_softmax_backward_data", "_log_softmax_backward_data"}) {
    Info(name).Skip("near-miss", "eager does not check the shapes, and reads out of bounds");
  }
  for (const char* name : {"softmax", "log_softmax", "nn.functional.softmax",
                           "nn.functional.log_softmax", "nn.functional.softmin"}) {
    Info(name).Waive("accepted", "grad empty complex", "complex64[0,3]{grad}, 0",
                     "eager takes an empty complex tensor only without grad");
  }
}

}  // namespace tensormeta::opinfo
