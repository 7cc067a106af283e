// A number in a comment is that of the constraint in the header.
#include "tensormeta/prims/convolution.h"

#include "support/matchers.h"
#include "support/tensors.h"

namespace tensormeta::prims {
namespace {

// A valid call, in which a test changes one argument.
struct Call {
  Tensor a = Tensor({2, 4, 9});
  Tensor weight = Tensor({6, 4, 3});
  MaybeTensor bias;
  Shape stride = {1};
  SymInt padding = 0;
  SymInt dilation = 1;
  bool transposed = false;
  SymInt output_padding = 0;
  SymInt groups = 1;
};

Tensor Convolve(const Call& call) {
  return convolution(call.a, call.weight, call.bias, call.stride, {call.padding}, {call.dilation},
                     call.transposed, {call.output_padding}, call.groups);
}

TEST(ConvolutionPrim, GivesAContiguousResult) {
  EXPECT_EQ(LayoutOf(Convolve({.a = Strided({2, 4, 9}, {36, 1, 4})})),
            "float32[2, 6, 7] by [42, 7, 1] at 0");
  EXPECT_EQ(Text(Convolve({.stride = {2}, .padding = 1, .dilation = 2})), "float32[2, 6, 4]");
  EXPECT_EQ(Text(Convolve({.weight = Tensor({4, 5, 3}),
                           .bias = Tensor({10}),
                           .stride = {2},
                           .transposed = true,
                           .output_padding = 1,
                           .groups = 2})),
            "float32[2, 10, 20]");
}

TEST(ConvolutionPrim, ChecksItsConstraints) {
  EXPECT_FAILS(Convolve({.a = Tensor({4, 9})}), kRuntime, "same rank");                   // 1
  EXPECT_FAILS(Convolve({.a = Tensor({2, 4, 9}, kBool)}), kNotImplemented, "not bool");   // 2
  EXPECT_FAILS(Convolve({.bias = Tensor({6}, kFloat64)}), kRuntime, "dtype");             // 2
  EXPECT_FAILS(Convolve({.a = Tensor({2, 4, 9}, kFloat32, kCuda)}), kRuntime, "device");  // 2
  EXPECT_FAILS(Convolve({.stride = {1, 1}}), kRuntime, "1 entries");                      // 3
  EXPECT_FAILS(Convolve({.dilation = 0}), kRuntime, "must be positive");                  // 4
  EXPECT_FAILS(Convolve({.padding = -1}), kRuntime, "negative");                          // 4
  EXPECT_FAILS(Convolve({.groups = 2}), kRuntime, "takes 8");                             // 5
  EXPECT_FAILS(Convolve({.bias = Tensor({4})}), kRuntime, "6 output channels");           // 5
  EXPECT_FAILS(Convolve({.dilation = 5}), kRuntime, "spans 11");                          // 6
  EXPECT_FAILS(Convolve({.weight = Tensor({4, 5, 3}), .transposed = true, .output_padding = 1}),
               kRuntime, "below stride");  // 7
}

}  // namespace
}  // namespace tensormeta::prims
