#include <array>

#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(grid_sampling) {
  const char* const images = "[4,5,6,7], [4,8,9,2]{-1..1}";
  const char* const volumes = "[4,5,6,7,2], [4,8,9,2,3]{-1..1}";
  constexpr DTypeSet kSwept = kFloats | kInt64;
  Info("grid_sampler")
      .Samples({Text(images, ", 0|2, 1, False"), Text(volumes, ", 1, 0, True")})
      .DTypes(kSwept);
  Info("grid_sampler_2d").Samples({Text(images, ", 0, 2, True")}).DTypes(kSwept);
  Info("grid_sampler_3d").Samples({Text(volumes, ", 0, 2, True")}).DTypes(kSwept);
  Info("nn.functional.grid_sample")
      .Samples(
          {images, volumes, Text(images, ", 'nearest'|'bicubic', 'border'|'reflection', True")})
      .DTypes(kSwept)
      .Error(kValue, Text(images, ", 'cubic'"), "must be one of")
      .Error(kRuntime, Text(volumes, ", 'bicubic'"), "only images")
      .Error(kRuntime, "[4,5,6], [4,8,1]", "rank 4")
      .Error(kRuntime, "[4,5,6,7], [3,8,9,2]", "same batch size")
      .Error(kRuntime, "[4,5,6,7], [4,8,9,3]", "last size of grid")
      .Error(kRuntime, "[4,5,6,7], float64[4,8,9,2]", "dtype");

  constexpr std::array kTransforms = {"[6,2,3], (6,5,7,8), True|False",
                                      "[6,3,4], (6,5,7,1,8), True|False"};
  Info("affine_grid_generator")
      .Samples({kTransforms[0], kTransforms[1]})
      .Error(kRuntime, "[6,2,3], (6,5,7), True", "images or volumes")
      .Error(kRuntime, "[6,2,3], (4,5,7,8), True", "theta must have shape")
      .Tolerance(4);
  Info("nn.functional.affine_grid")
      .Samples({kTransforms[0], kTransforms[1]})
      .DTypes(kSwept)
      .Error(kValue, "int64[6,2,3], (6,5,7,8)", "must be floating")
      .Error(kValue, "[6,3,3], (6,5,7,8)", "theta must be [batch")
      .Error(kValue, "[6,2,3], (6,5,0,8)", "must be positive")
      .Error(kNotImplemented, "[6,2,3], (6,5,7)", "images or volumes")
      .Tolerance(4);

  for (const char* name : {"grid_sampler", "grid_sampler_2d", "grid_sampler_3d"}) {
    Info(name).Skip("raised near-miss | raised random",
                    "eager leaves the result unset for an unknown mode");
  }
  for (const char* name : {"affine_grid_generator", "nn.functional.affine_grid"}) {
    Info(name).Waive("accepted", "half", "float16[6,3,4], (6,5,7,1,8), True",
                     "eager cannot make a 16-bit grid that has a size of 1");
  }
  Info("nn.functional.affine_grid")
      .Waive("error-type", "half empty", "float16[0,3,4], (0,5,7,1,8), True",
             "eager cannot make a 16-bit grid that has a size of 1")
      .Waive("raised", "empty", "[0,3,4], (0,5,7,1,8), True",
             "eager looks at the sizes only without align_corners")
      .Waive("raised", "near-miss", "[6,3,4], (6,0,7,1,8), True",
             "eager looks at the sizes only without align_corners");
  Info("affine_grid_generator")
      .Skip("near-miss | random",
            "eager leaves its checks to affine_grid, and fails wherever it meets a fault")
      .Waive("error-type", "0-d", "[], (6,5,7,8), True", "eager reads sizes before it checks ranks")
      .Waive("error-type", "half", "bfloat16[6,3,0], (6,5,7,1,8), True",
             "eager cannot make a 16-bit grid that has a size of 1")
      .Waive("raised", "written", "int64[6,2,3], (6,5,7,8), True",
             "eager takes a theta of any dtype");
}

}  // namespace tensormeta::opinfo
