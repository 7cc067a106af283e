#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(fake_quantization) {
  Info("fake_quantize_per_tensor_affine")
      .Samples({"[4,5], 0.25|0.125, 3, -8, 7", "[4,5], float32[1]=0.25, int32[1]=3, -8, 7"})
      .Error(kRuntime, "[2], 0.1, 0, 5, 4", "must not exceed")
      .Error(kRuntime, "[2], 0.1, 9, 0, 4", "must lie between")
      .Error(kRuntime, "[2], float32[3]=0.25, int32[1]=3, 0, 7", "one element");
  Info("fake_quantize_per_channel_affine")
      .Samples({"[4,5], float32[4]=(0.25,0.5), int32[4]=0, 0, -8, 7",
                "[4,5,3], float32[5]=(0.25,0.5), float32[5]=(1,2), 1, -8, 7"})
      .Error(kRuntime, "[4,5], float32[4,1]=1, int32[4]=0, 0, 0, 7", "one dimension")
      .Error(kRuntime, "[4,5], float32[4]=1, int32[3]=0, 0, 0, 7", "same length")
      .Error(kRuntime, "[4,5], float32[4]=1, int32[4]=0, 1, 0, 7", "for each of")
      .Error(kRuntime, "[4,5], float32[5]=1, int32[5]=0, -1, 0, 7", "must not be negative")
      .Waive("values", "huge",
             "bfloat16[4,5,3]{huge}, float32[5]=(0.25,0.5), float32[5]=(1,2), 1, -8, 7",
             "with a float zero point, eager overflows a 64-bit integer before it clamps");
}

}  // namespace tensormeta::opinfo
