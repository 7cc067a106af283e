#include <array>
#include <initializer_list>

#include "table.h"

namespace tensormeta::opinfo {
namespace {

// The prim's constraints.
void ConvolutionErrors(Entry info) {
  const auto call = [](const char* operands, const char* rest = "(1), (0), (1), False, (0), 1") {
    return Text(operands, ", ", rest);
  };
  const char* const plain = "[2,4,7], [6,4,3], None";
  info.Error(kRuntime, call("[2,4,7,7], [6,4,3], None"), "same rank")
      .Error(kRuntime, call("[2,4,7], float64[6,4,3], None"), "dtype")
      .Error(kRuntime, call("[2,4,7], [6,5,3], None"), "4 channels")
      .Error(kRuntime, call("[2,4,7], [6,4,3], [5]"), "bias must have")
      .Error(kRuntime, call("[2,4,7], [6,4,0], None"), "must not be empty")
      .Error(kRuntime, call("[2,4,7], [6,4,8], None"), "kernel spans")
      .Error(kRuntime, call(plain, "(0), (0), (1), False, (0), 1"), "must be positive")
      .Error(kRuntime, call(plain, "(1), (-1), (1), False, (0), 1"), "must not be negative")
      .Error(kRuntime, call(plain, "(1), (0), (1), False, (0), 0"), "groups must be positive")
      .Error(kRuntime, call(plain, "(1), (0), (1), False, (0), 4"), "multiple of groups")
      .Error(kRuntime, call("[2,4,7], [4,0,3], None", "(1), (0), (1), True, (0), 1"),
             "output channel")
      .Error(kRuntime, call("[2,4,7], [4,6,3], None", "(2), (0), (1), True, (2), 1"),
             "below stride")
      .Error(kRuntime, call("[2,4,7], [4,6,3], None", "(1), (5), (1), True, (0), 1"), "leaves -1");
}

}  // namespace

TM_OPINFOS(convolution) {
  ConvolutionErrors(
      Info("prims.convolution")
          .Like("convolution")
          .DTypes(kFloats | kInt64)
          .Samples({"[2,4,7], [6,4,3], [6]|None, (2), (1), (1), False, (0), 1",
                    "[2,4,7,8], [4,5,3,3], [10], (2,1), (1,0), (1,2), True, (1,0), 2"})
          .Error(kRuntime, "[2,4,7], [6,4,3], None, (1,1), (0), (1), False, (0), 1",
                 "must each have")
          .Tolerance(10));
  ConvolutionErrors(
      Info("convolution")
          .Samples({"[2,4,7], [6,4,3], [6]|None, (2), (1), (1|2), False, (0), 1",
                    "[2,4,7,8], [4,5,3,3], [10], (2,1), (1), (1,2), True, (1,0), 2"})
          .Error(kRuntime, "[2,4], [6,4], None, (1), (0), (1), False, (0), 1", "kernel")
          .Tolerance(10));
  Info("_convolution")
      .Samples({"[2,4,7], [6,4,3], [6], (2), (1), (1), False, (0), 1, False, False, True, True"})
      .Tolerance(10);
  Info("_convolution_mode")
      .Samples({"[2,4,7], [6,4,3], [6], (1), 'same'|'valid', (1), 1"})
      .Error(kRuntime, "[2,4,7,7], [6,4,3], None, (1), 'same', (1), 1", "same rank")
      .Tolerance(10);

  Info("conv1d")
      .Samples({"[2,4,9], [6,4,3], _|[6]", "[2,4,9]|[4,9], [6,4,3], stride=2, padding=1",
                "[3,4,9], [6,2,2], dilation=2, groups=2",
                "[2,5,9], [6,5,3]|[6,5,4], padding='same'|'valid'"})
      .Edges({"[2,0,9], [6,0,3]", "[0,4,9], [6,4,3]"})
      .Error(kRuntime, "[9], [6,4,3]", "3 dimensions")
      .Error(kRuntime, "[2,4,9], [6,4,3,3]", "weight must have 3")
      .Error(kRuntime, "[2,4,0], [6,4,3], padding=2", "must not be empty")
      .Error(kRuntime, "[2,4,9], [6,4,3], stride=(1,1)", "one integer")
      .Error(kRuntime, "[2,4,9], [6,4,3], padding='full'", "'same', 'valid'")
      .Error(kRuntime, "[2,4,9], [6,4,3], stride=2, padding='same'", "stride of 1")
      .Tolerance(10);
  Info("conv2d")
      .Samples({"[2,4,7,8], [6,4,3,3], _|[6]", "[4,7,8], [6,4,3,3], stride=(2,1), padding=(1,0)",
                "[3,4,7,8], [6,2,2,2], dilation=2, groups=2", "[2,4,7,8], [4,1,3,3], groups=4",
                "[2,4,7,8], [6,4,3,3]{channels_last}", "[2,5,7,8], [6,5,3,4], padding='same'"})
      .Tolerance(10);
  Info("conv3d")
      .Samples({"[2,4,5,7,8]|[1,4,5,7,8]|[4,5,7,8], [6,4,3,3,3], [6], stride=(2,1,2), padding=1",
                "[2,4,5,7,8], [6,4,3,2,3], padding='same'"})
      .Tolerance(10);
  Info("conv_transpose1d")
      .Samples({"[2,4,7]|[4,7], [4,5,3], _|[5]", "[2,4,7], [4,5,3], [10], 2, 1, 1, 2, 1|2"})
      .Tolerance(10);
  Info("conv_transpose2d")
      .Samples({"[2,4,7,6]|[4,7,6], [4,5,3,3], _|[5]",
                "[2,4,7,6], [4,5,3,3], stride=2, padding=1, output_padding=(1,0), groups=2"})
      .Tolerance(10);
  Info("conv_transpose3d").Samples({"[2,4,7,6,3], [4,5,3,3,2], [5], stride=1|2"}).Tolerance(10);
  Info("conv_tbc")
      .Samples({"[7,2,4], [3,4,5], [5], _|1"})
      .Error(kRuntime, "[7,4], [3,4,5], [5]", "[time, batch, in]")
      .Tolerance(10);

  // By op: a call, up to its bias and after it.
  for (const auto& [name, operands, rest] : std::initializer_list<std::array<const char*, 3>>{
           {"convolution", "int64[2,4,7], int64[6,4,3]", ", (2), (1), (1), False, (0), 1"},
           {"_convolution", "int64[2,4,7], int64[6,4,3]",
            ", (2), (1), (1), False, (0), 1, False, False, True, True"},
           {"_convolution_mode", "int64[2,4,7], int64[6,4,3]", ", (1), 'valid', (1), 1"},
           {"conv_transpose1d", "[4,7], [4,6,3]", ""},
           {"conv_transpose2d", "[4,7,5], [4,6,3,3]", ""},
           {"conv_tbc", "[7,2,4], [3,4,6]", ""}}) {
    for (const char* variant : {"mixed", "near-miss"}) {
      Info(name).Waive("raised", variant, Text(operands, ", int32[6]", rest),
                       "some of eager's kernels take a bias of any dtype");
    }
  }
  for (const char* name :
       {"convolution", "_convolution", "_convolution_mode", "conv1d", "conv2d", "conv3d",
        "conv_transpose1d", "conv_transpose2d", "conv_transpose3d", "conv_tbc"}) {
    Info(name).Skip(
        "raised empty | error-type empty",
        "what eager checks of an empty call depends on the kernel that the processor gets");
  }
  for (const char* name : {"conv3d", "conv_transpose3d"}) {
    Info(name).Skip("strides strided",
                    "whether eager keeps channels-last depends on the processor");
  }
  Info("conv1d").Waive("requires_grad", "empty grad", "[2,0,9]{grad}, [6,0,3]",
                       "without channels, the result is a constant");
  Info("conv_tbc")
      .Waive("accepted", "strided", "[7,2,4]{order(2,1,0)}, [3,4,5], [5]",
             "eager fails to view an operand that is not contiguous")
      .Waive("raised", "rare", "float8_e5m2[7,2,4], float8_e5m2[3,4,5], float8_e5m2[5]",
             "eager's matrix products take a few more dtypes")
      .Waive("raised", "random", "[2,2,4], [3,4,5], [5]",
             "eager gives no steps for a kernel one longer than the input")
      .Waive("raised", "size-1", "[2,2,4], [3,4,5], [5]",
             "eager gives no steps for a kernel one longer than the input")
      .Waive("accepted", "complex grad", "complex64[7,2,4]{grad}, complex64[3,4,5], complex64[5]",
             "eager has no derivative, and raises at once only for complex");
  Info("prims.convolution")
      .Waive("shape", "empty", "[2,0,7], [6,0,3], [6], (2), (1), (1), False, (0), 1",
             "torch gives no output channels for no input ones");
}

}  // namespace tensormeta::opinfo
