#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(normalization) {
  Info("layer_norm")
      .Samples({"[2,3,5], (5), [5], [5]", "[2,3,4,5], (4,5)", "[2,5], (5), None, float32[5], 0.1"})
      .Edges({"[2,0], (0)"})
      .Error(kRuntime, "[2,5], ()", "at least one size")
      .Error(kRuntime, "[2,5], (4)", "must end in")
      .Error(kRuntime, "[2,5], (5), [4]", "weight must have shape")
      .Error(kRuntime, "[2,5], (5), [5], [1,5]", "bias must have shape")
      .Error(kRuntime, "[2,5], (5), float64[5]", "do not suit")
      .Error(kRuntime, "[2,5], (5), [5], float64[5]", "one dtype");
  Info("native_layer_norm")
      .Samples(
          {"[2,3,5], (5), [5]|float32[5]|None, None, 1e-5", "[2,3,5], (3,5), [3,5], [3,5], 0.1"});
  Info("rms_norm")
      .Samples({"[2,3,5], (5), _|[5]|float64[5]", "[2,3,4,5], (4,5), eps=0.1"})
      .Error(kValue, "[5], (2,5)", "more dimensions");
  Info("_fused_rms_norm").Samples({"[2,3,4,5], (5), [5]|None, 0.1"});

  for (const char* name : {"group_norm", "nn.functional.group_norm"}) {
    Info(name)
        .Samples({"[4,6,5], 2|3, [6], [6]", "[4,6,5,7], 2", "[4,12], 2, float32[12], eps=0.1"})
        .Error(kRuntime, "[2,6,5], 4", "must divide")
        .Error(kRuntime, "[2,6,5], -2", "must be positive")
        .Error(kRuntime, "[2,6,5], 2, [5]", "each of the 6");
  }
  Info("nn.functional.group_norm")
      .Error(kRuntime, "[6], 2", "[batch, channels")
      .Error(kZeroDivision, "[2,6], 0", "must not be 0")
      .Error(kValue, "[1,6], 6", "more than one value");
  Info("native_group_norm")
      .Samples({"[4,6,5]{fixed}, [6]|None, [6], 4, 6, 5, 2, 1e-5",
                "[4,6,5,3]{channels_last, fixed}, None, None, 4, 6, 15, 2, 1e-5"})
      .Error(kRuntime, "[4,6,5], None, None, 4, 6, 7, 2, 1e-5", "N * C * HxW")
      .Error(kRuntime, "[4,6,5]{step(2)}, None, None, 4, 6, 5, 2, 1e-5", "contiguous");

  Info("_fused_rms_norm")
      .Waive("raised", "near-miss", "[2,3,4,6], (5), None, 0.1",
             "eager leaves its checks to rms_norm")
      .Waive("raised", "0-d", "[], (5), None, 0.1", "eager leaves its checks to rms_norm");
  Info("native_group_norm")
      .Waive("values", "step(", "[4,6,5], None, [6]{step(2)}, 4, 6, 5, 2, 1e-5",
             "eager reads weight and bias as if they were contiguous")
      .Skip("expanded", "eager reads past the end of an expanded weight or bias");
}

}  // namespace tensormeta::opinfo
