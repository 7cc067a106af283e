#include <array>

#include "table.h"

namespace tensormeta::opinfo {
namespace {

// By the number of spatial dimensions, less one.
constexpr std::array kInputs = {"[2,3,5]", "[2,3,5,6]", "[2,3,5,6,4]"};
constexpr std::array kSizes = {"(8)", "(8,4)", "(8,3,7)"};
constexpr std::array kScales = {"(1.7)", "(1.7,0.5)", "(1.7,0.5,2.0)"};
// The sizes that those give, and then the scales as the plain overloads take them.
constexpr std::array kScaled = {"(8)", "(8,3)", "(8,3,8)"};
constexpr std::array kSpread = {"1.7", "1.7, 0.5", "1.7, 0.5, 2.0"};

// `align` is empty, or the argument align_corners after a comma.
Entry Resizing(const std::string& name, int count, const char* align) {
  const int i = count - 1;
  const char* const input = kInputs[i];
  return Info("aten." + name)
      .Samples({Text(input, ", ", kSizes[i], align), Text(input, ", None", align, ", ", kScales[i]),
                Text(input, ", ", kScaled[i], align, ", ", kSpread[i])})
      .DTypes(kFloats | kUInt8 | kInt64)
      .Error(kRuntime, Text("[2,3], ", kSizes[i], align), "[batch, channels]")
      .Error(kRuntime, Text(input, ", None", align, ", None"), "exactly one")
      .Error(kRuntime, Text(input, ", None", align, ", (2.0,2.0,2.0,2.0)"), "a scale for each");
}

}  // namespace

TM_OPINFOS(upsampling) {
  for (int count = 1; count <= 3; ++count) {
    Resizing(Text("upsample_nearest", count, "d"), count, "");
    Resizing(Text("_upsample_nearest_exact", count, "d"), count, "");
  }
  Resizing("upsample_linear1d", 1, ", True|False").Tolerance(4);
  Resizing("upsample_trilinear3d", 3, ", True|False").Tolerance(4);
  for (const char* name : {"upsample_bilinear2d", "upsample_bicubic2d"}) {
    Resizing(name, 2, ", True|False").Tolerance(4);
  }
  for (const char* filter : {"bilinear", "bicubic", "lanczos"}) {
    Resizing(Text("_upsample_", filter, "2d_aa"), 2, ", False");
  }
  Info("aten._upsample_bytes2d").Samples({"[2,3,5,6], (8,4), False, False"});

  for (const char* name : {"aten.upsample_nearest2d", "aten._upsample_nearest_exact2d"}) {
    Info(name).Waive("accepted", "near-miss", "[2,3,5,6], (8)",
                     "a list of one size stands for an integer");
  }
  for (const char* name :
       {"aten.upsample_bilinear2d", "aten.upsample_bicubic2d", "aten._upsample_bilinear2d_aa",
        "aten._upsample_bicubic2d_aa", "aten._upsample_lanczos2d_aa"}) {
    Info(name).Waive("accepted", "near-miss", "[2,3,5,6], (8), False",
                     "a list of one size stands for an integer");
  }
  Info("aten._upsample_bytes2d")
      .Skip("", "torch has no name for it: the uint8 samples above run it");
}

}  // namespace tensormeta::opinfo
