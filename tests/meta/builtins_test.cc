#include "tensormeta/meta/builtins.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <limits>

namespace tensormeta::internal {
namespace {

template <class T>
void CheckEveryPair() {
  using Limits = std::numeric_limits<T>;
  for (int a = Limits::min(); a <= Limits::max(); ++a) {    // NOLINT(bugprone-signed-char-misuse)
    for (int b = Limits::min(); b <= Limits::max(); ++b) {  // NOLINT(bugprone-signed-char-misuse)
      const auto agrees = [&](bool (*overflows)(T, T, T&), int exact) {
        T result = 0;
        const bool fits = exact >= Limits::min() && exact <= Limits::max();
        return overflows(static_cast<T>(a), static_cast<T>(b), result) ? !fits : result == exact;
      };
      ASSERT_TRUE(agrees(AddOverflows<T>, a + b) && agrees(SubOverflows<T>, a - b) &&
                  agrees(MulOverflows<T>, a * b))
          << a << " and " << b;
    }
  }
}

TEST(Builtins, FindEveryOverflowOfBytes) {
  CheckEveryPair<int8_t>();
  CheckEveryPair<uint8_t>();
}

TEST(Builtins, FindOverflowsOfWideIntegers) {
  const Int128 large = Int128{1} << 100;
  Int128 result = 0;
  EXPECT_TRUE(MulOverflows(large, -large, result));
  EXPECT_FALSE(MulOverflows(large, -4, result));
  EXPECT_TRUE(result == -(large << 2));
}

}  // namespace
}  // namespace tensormeta::internal
