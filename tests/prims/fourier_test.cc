// A number in a comment is that of the constraint in the header.
#include "tensormeta/prims/fourier.h"

#include "support/matchers.h"
#include "support/tensors.h"

namespace tensormeta::prims {
namespace {

TEST(FourierPrims, KeepTheShapeOfAComplexSignal) {
  const Tensor a = Strided({2, 3}, {1, 2}, 0, kComplex64);
  EXPECT_EQ(LayoutOf(fft(a, {0, 1}, false)), "complex64[2, 3] by [3, 1] at 0");
  EXPECT_FAILS(fft(Tensor({2}), {0}, false), kNotImplemented, "not float32");   // 1
  EXPECT_FAILS(fft(a, {}, false), kRuntime, "must be a dimension");             // 2
  EXPECT_FAILS(fft(a, {1, 0}, true), kRuntime, "must increase");                // 2
  EXPECT_FAILS(fft(Tensor({0}, kComplex64), {0}, true), kRuntime, "is empty");  // 2
}

TEST(FourierPrims, HalveTheSpectrumOfARealSignal) {
  for (const int64_t size : {6, 7}) {
    const Tensor spectrum = rfft(Tensor({size, 2}, kFloat64), 0);
    EXPECT_EQ(Text(spectrum), "complex128[4, 2]");
    EXPECT_EQ(Text(irfft(spectrum, 0, size)), Text("float64[", size, ", 2]"));
    EXPECT_FAILS(rfft(spectrum, 0), kNotImplemented, "not complex128");  // 1
    EXPECT_FAILS(irfft(spectrum, 2, size), kIndex, "below the rank");    // 2
    EXPECT_FAILS(irfft(spectrum, 0, 8), kRuntime, "do not determine");   // 3
  }
}

}  // namespace
}  // namespace tensormeta::prims
