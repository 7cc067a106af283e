#include "table.h"

namespace tensormeta::opinfo {
namespace {

Entry Backward(const std::string& name) {
  return Info(Text("aten.", name, "_backward"))
      .Skip("near-miss | empty | mixed | 0-d",
            "eager trusts autograd's arguments, and may leave its buffers on others");
}

void Pooling() {
  Backward("_adaptive_avg_pool3d").Samples({"[2,3,4,2,5], [2,3,7,4,8]", "[3,4,2,5], [3,7,4,8]"});
  Backward("avg_pool3d")
      .Samples({"[2,5,3,4,2], [2,5,6,8,4], (2,2,2), (2,2,2), (0,0,0), False, True, None|3",
                "[5,4,5,3], [5,6,8,4], (3,3,3), (2,2,2), (1,1,1), True, False|True, None"});
  Info("aten.avg_pool2d_backward")
      .Samples({"[2,5,4,5], [2,5,6,8], (3,3), (2,2), (1,1), True, False|True, None"})
      .Error(kRuntime, "[2,5,3,4], [2,5,6,8], (2,2), (2,2), (0,0), False, True, 0", "not be 0");
  const char* const image = "[3,2,1], [3,5,4], ";
  const char* const volume = "[3,2,1,1], [3,5,4,4], ";
  // Eager reads the indices as if they were contiguous.
  const char* const in_image = "int64[3,2,1]{fixed}=(4,13)";
  const char* const in_volume = "int64[3,2,1,1]{fixed}=(4,37)";
  Backward("max_pool3d_with_indices")
      .Samples({"[3,5,2,1,1], [3,5,4,6,7], (2,6,7), (2,6,7), (0,0,0), (1,1,1), False, "
                "int64[3,5,2,1,1]=(4,97)"});
  Backward("adaptive_max_pool2d").Samples({Text(image, in_image)});
  Backward("adaptive_max_pool3d").Samples({Text(volume, in_volume)});
  Backward("fractional_max_pool2d").Samples({Text(image, "(2,2), (2,1), ", in_image)});
  Backward("fractional_max_pool3d").Samples({Text(volume, "(2,2,2), (2,1,1), ", in_volume)});
}

void Resampling() {
  // The gradient, and the sizes of the output and of the input.
  const char* const sequence = "[2,3,8], (8), (2,3,5)";
  const char* const image = "[2,3,8,4], (8,4), (2,3,5,6)";
  const char* const volume = "[2,3,8,4,7], (8,4,7), (2,3,5,6,7)";
  for (const char* name : {"upsample_nearest", "_upsample_nearest_exact"}) {
    Backward(Text(name, "1d")).Samples({Text(sequence, ", _|1.7")});
    Backward(Text(name, "2d")).Samples({image, Text(image, ", 1.7, 0.7")});
    Backward(Text(name, "3d")).Samples({volume});
  }
  Backward("upsample_linear1d")
      .Samples({Text(sequence, ", False|True, _|1.7")})
      .Error(kRuntime, "[2,3,8], (8), (2,3), False", "input_size must have 3");
  for (const char* name : {"upsample_bilinear2d", "upsample_bicubic2d", "_upsample_bilinear2d_aa",
                           "_upsample_bicubic2d_aa", "_upsample_lanczos2d_aa"}) {
    Backward(name).Samples({Text(image, ", False|True"), Text(image, ", False, 1.7, 0.7")});
  }
  Backward("upsample_trilinear3d").Samples({Text(volume, ", False|True")});

  const char* const modes = "{-1..1}, 0|1, 0|2, False, (True,True)|(False,True)";
  Backward("grid_sampler_2d").Samples({Text("[3,4,5,6], [3,4,7,8], [3,5,6,2]", modes)});
  Info("aten.grid_sampler_2d_backward").Skip("random", "eager does not check the modes");
  Info("aten.grid_sampler_3d_backward").Skip("random", "eager does not check the modes");
  Backward("grid_sampler_3d").Samples({Text("[2,4,5,6,2], [2,4,7,8,4], [2,5,6,2,3]", modes)});
}

}  // namespace

TM_OPINFOS(spatial_backward) {
  Pooling();
  Resampling();
}

}  // namespace tensormeta::opinfo
