#include <array>

#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(adaptive_pooling) {
  // By the number of spatial dimensions, less one.
  constexpr std::array kBatched = {"[2,5,9]", "[2,5,9,8]", "[2,5,9,8,6]"};
  constexpr std::array kSingle = {"[5,9]", "[5,9,8]", "[5,9,8,6]"};
  constexpr std::array kSizes = {"(4)|(3)|(11)|(1)", "(4,3)|(3,11)|(1,1)", "(4,4,7)|(1,1,1)"};

  for (int i = 0; i < 3; ++i) {
    const std::string suffix = Text("_pool", i + 1, "d");
    const auto pool = [&](const std::string& name) {
      return Info(name)
          .Samples({Text(kBatched[i], "|", kSingle[i], ", ", kSizes[i])})
          .DTypes(kInexacts | kInt64);
    };
    pool(Text(i == 0 ? "" : "aten.", "adaptive_avg", suffix));
    pool(Text(i == 0 ? "" : "aten.", "adaptive_max", suffix));
    pool(Text("nn.functional.adaptive_max", suffix, "_with_indices"));
    pool(Text("nn.functional.adaptive_max", suffix))
        .Samples({Text(kBatched[i], "{special}, 4, True")});
    if (i == 0) continue;
    pool(Text("_adaptive_avg", suffix));
    pool(Text("nn.functional.adaptive_avg", suffix)).Samples({Text(kBatched[i], "{special}, 4")});
  }
  Info("nn.functional.adaptive_max_pool1d").Error(kRuntime, "[2,5,9], (3,3)", "one integer");
  Info("nn.functional.adaptive_avg_pool2d")
      .Samples({"[2,5,9,8], (None,3)"})
      .Edges({"[2,5,9,8], 0", "[2,0,9,8], 3"})
      .Error(kRuntime, "[2,5,9,8], (3,3,3)", "2 sizes")
      .Error(kRuntime, "[2,5,9,8], -1", "negative")
      .Error(kRuntime, "[2,5,0,8], 3", "must not be empty")
      .Error(kRuntime, "int64[2,5,9,8], 1", "must be floating")
      .Error(kValue, "[9,8], (3,3)", "more than 2")
      .Error(kType, "[2,5,9,8], (3,1.5)", "integers or None");

  Info("aten.fractional_max_pool2d")
      .Samples({"[3,5,9,8], (2,2), (4,6), [3,5,2]{prob}", "[5,9,8], (2,3), (4,4), [1,5,2]{prob}"})
      .Error(kRuntime, "[5,9,8], (2,2), (4,8), [1,5,2]", "needs 9 elements")
      .Error(kRuntime, "[5,9,8], (2,2), (4,4), [1,4,2]", "random samples must");
  Info("aten.fractional_max_pool3d").Samples({"[6,5,9,8,7], (2,2,2), (4,4,4), [6,5,3]{prob}"});
  for (int i = 1; i < 3; ++i) {
    for (const char* form : {"", "_with_indices"}) {
      Info(Text("nn.functional.fractional_max_pool", i + 1, "d", form))
          .Samples(
              {Text(kBatched[i], "|", kSingle[i], ", 2, 3, return_indices=_|True"),
               Text(kBatched[i], ", 2, output_ratio=", i == 1 ? "(0.5,0.4)" : "(0.5,0.4,0.5)")})
          .Error(kValue, Text(kBatched[i], ", 2"), "is needed");
    }
  }
  Info("nn.functional.fractional_max_pool2d")
      .Error(kValue, "[5,9,8], 2, output_ratio=(0.5,0.5,0.5)", "2 entries");

  for (const char* name :
       {"_adaptive_avg_pool2d", "aten.adaptive_avg_pool2d", "aten.adaptive_max_pool2d"}) {
    Info(name).Waive("accepted", "near-miss", "[5,9,8], (4)",
                     "a list of one size stands for an integer");
  }
  Info("adaptive_avg_pool1d")
      .Waive("raised", "random complex", "complex64[7,4], (0)",
             "eager checks no dtype if the result is empty");
  for (const char* name :
       {"_adaptive_avg_pool2d", "aten.adaptive_avg_pool2d", "nn.functional.adaptive_avg_pool2d"}) {
    Info(name).Waive("raised", "random", "complex64[5,9,8], (0,1)",
                     "eager checks no dtype if the result is empty");
  }
  Info("nn.functional.adaptive_avg_pool2d")
      .Waive("raised", "edge", "bool[2,5,9,8], 0", "eager checks no dtype if the result is empty");
  Info("aten.fractional_max_pool2d")
      .Skip("near-miss", "eager does not check the samples against the input");
  Info("aten.fractional_max_pool3d")
      .Waive("raised", "near-miss", "[6,5,9,8,7], (2,0,2), (4,4,4), [6,5,3]{prob}",
             "eager takes a kernel_size that is not positive");
  for (const char* name : {"nn.functional.fractional_max_pool2d",
                           "nn.functional.fractional_max_pool2d_with_indices"}) {
    Info(name)
        .Waive("raised", "near-miss", "[5,9,8], 0, 3",
               "eager takes a kernel_size that is not positive")
        .Waive("raised", "empty", "[0,5,9,8], 0, 3",
               "eager takes a kernel_size that is not positive")
        .Waive("accepted", "near-miss output_ratio=", "[2,5,9,8], 2, output_ratio=(0.5)",
               "a list of one ratio stands for a number");
  }
  for (const char* name : {"nn.functional.fractional_max_pool3d",
                           "nn.functional.fractional_max_pool3d_with_indices"}) {
    Info(name)
        .Waive("raised", "near-miss", "[5,9,8,6], 0, 3",
               "eager takes a kernel_size that is not positive")
        .Waive("raised", "empty", "[0,5,9,8,6], 0, 3",
               "eager takes a kernel_size that is not positive");
  }
}

}  // namespace tensormeta::opinfo
