#include <array>

#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(pooling) {
  // By the number of spatial dimensions, less one.
  constexpr std::array kBatched = {"[4,5,9]", "[4,5,9,8]", "[4,5,7,6,8]"};
  constexpr std::array kSingle = {"[5,9]", "[5,9,8]", "[5,7,6,8]"};
  constexpr std::array kPooled = {"4", "4,5", "4,5,3"};

  for (int i = 0; i < 3; ++i) {
    const int count = i + 1;
    const char* const input = kBatched[i];
    const auto windowed = [&](const std::string& name) {
      return Info(name)
          .Samples({Text(input, "|", kSingle[i], ", 2"), Text(input, ", 3, 2, 1, ceil_mode=_|True"),
                    Text(input, ", 1|2, 3, ceil_mode=True")})
          .Error(kRuntime, Text(input, ", 0"), "must be positive")
          .Error(kRuntime, Text(input, ", 2, 2, 2"), "half of kernel_size")
          .Error(kRuntime, Text(input, ", 12"), "a window spans")
          .Error(kRuntime, Text(input, ", (2,2,2,2)"), "one integer");
    };
    const auto max_pool = [&](const std::string& name) {
      return windowed(name).Samples({Text(input, "{special}, 3, 1, 1, 2")});
    };
    max_pool(Text("max_pool", count, "d"));
    max_pool(Text(i == 0 ? "" : "aten.", "max_pool", count, "d_with_indices"));
    max_pool(Text("nn.functional.max_pool", count, "d_with_indices"));
    max_pool(Text("nn.functional.max_pool", count, "d"))
        .Samples({Text(input, ", 2, return_indices=True")});

    const Entry average = windowed(Text(i == 0 ? "" : "nn.functional.", "avg_pool", count, "d"))
                              .Samples({Text(input, ", 3, 2, 1, True|False, False")});
    if (i > 0) {
      average.Samples({Text(input, ", 2, divisor_override=3")})
          .Error(kRuntime, Text(input, ", 2, divisor_override=0"), "must not be 0");
    }
    Info(Text("nn.functional.lp_pool", count, "d"))
        .Samples({Text(input, ", 2|inf|-inf, 2"), Text(input, "{positive}, 1.5, 3, 2, True")})
        .Error(kZeroDivision, Text(input, ", 0, 2"), "must not be 0");

    // Equal indices would leave the result unspecified, so the values are equal too.
    const std::string pooled = Text("[2,6,", kPooled[i], "]=2, int64[2,6,", kPooled[i], "]{0..5}");
    Info(Text("nn.functional.max_unpool", count, "d"))
        .Samples({Text(pooled, ", 2"), Text(pooled, ", 3, 2, 1")})
        .Error(kValue, Text(pooled, ", 2, output_size=(1,1,1,1,1,1)"), "output_size must have")
        .Error(kValue, Text(pooled, ", 2, 2, 9"), "would be");
  }
  Info("nn.functional.max_pool2d")
      .Error(kRuntime, "[9,8], 2", "4 dimensions")
      .Error(kRuntime, "[4,0,9,8], 2", "must not be empty");
  Info("max_pool3d").Error(kRuntime, "[4,5,9,8]{channels_last}, 2", "channels-last");
  Info("nn.functional.avg_pool2d").Error(kIndex, "[9,8], 2", "a height and a width");
  Info("nn.functional.avg_pool3d").Error(kRuntime, "[4,1,9,8], 2, 2, 1", "no smaller");
  Info("nn.functional.max_unpool2d")
      .Samples({"[2,6,4,5]=2, int64[2,6,4,5]{0..5}, 2, output_size=(9,11)"})
      .Error(kValue, "[6,4,5], int64[6,4,5], 2, output_size=(8,12)", "less than the stride");
  Info("aten.max_unpool2d")
      .Samples({"[2,6,4,5]=2, int64[2,6,4,5]{0..5}, (8,9)"})
      .Error(kRuntime, "[6,4,5], int32[6,4,5], (8,9)", "must be int64")
      .Error(kRuntime, "[6,4,5], int64[6,4,5], (8,9,7)", "2 sizes")
      .Error(kRuntime, "[6,4,5], int64[6,4,4], (8,9)", "shape");
  const char* const volume = "[6,4,5,3]=2, int64[6,4,5,3]{0..5}, (8,9,7)";
  Info("aten.max_unpool3d")
      .Samples({Text(volume, ", (2,2,2), (0,0,0)")})
      .Error(kRuntime, Text(volume, ", (2,2), (0,0,0)"), "3 entries")
      .Error(kRuntime, Text(volume, ", (2,2,0), (0,0,0)"), "must be positive");

  for (const char* name : {"max_pool3d", "aten.max_pool3d_with_indices", "nn.functional.max_pool3d",
                           "nn.functional.max_pool3d_with_indices"}) {
    Info(name)
        .Waive("accepted", "int8 order(", "[4,5,7,6,8]{channels_last}, 2",
               "one of eager's kernels counts positions in the input's width")
        .Waive("accepted", "uint8 order(", "[4,5,7,6,8]{channels_last}, 2",
               "one of eager's kernels counts positions in the input's width");
  }
  Info("nn.functional.lp_pool3d")
      .Waive("accepted", "int8 order(", "[4,5,7,6,8]{channels_last}, inf, 2",
             "one of eager's kernels counts positions in the input's width");
  Info("nn.functional.avg_pool3d")
      .Waive("values", "out-permuted", "[4,5,7,6,8], 2, out=[4,5,3,3,4]{order(4,3,2,1,0)}",
             "eager writes to out as if it were contiguous");
}

}  // namespace tensormeta::opinfo
