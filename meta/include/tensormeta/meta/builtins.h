// What g++ and clang offer beyond standard C++, and the same in standard C++ for other compilers.
// Defining TENSORMETA_PORTABLE chooses the latter, so that it can be tested anywhere.
#pragma once

#include <cstddef>
#include <limits>
#include <type_traits>

#if defined(__GNUC__) && defined(__SIZEOF_INT128__) && !defined(TENSORMETA_PORTABLE)

#define TM_LIKELY(condition) __builtin_expect(condition, 1)
#define TM_COPY_BYTES __builtin_memcpy
#define TM_PREFETCH(address) __builtin_prefetch(address)

namespace tensormeta::internal {

using Int128 = __int128;

// Each says whether the exact result does not fit a T, and otherwise stores it.
template <class T>
[[gnu::always_inline]] inline bool AddOverflows(T a, std::type_identity_t<T> b, T& sum) {
  return __builtin_add_overflow(a, b, &sum);
}
template <class T>
[[gnu::always_inline]] inline bool SubOverflows(T a, std::type_identity_t<T> b, T& difference) {
  return __builtin_sub_overflow(a, b, &difference);
}
template <class T>
[[gnu::always_inline]] inline bool MulOverflows(T a, std::type_identity_t<T> b, T& product) {
  return __builtin_mul_overflow(a, b, &product);
}

}  // namespace tensormeta::internal

#else

#include <cstring>

#include "absl/numeric/int128.h"

#define TM_LIKELY(condition) (condition)
#define TM_COPY_BYTES std::memcpy
#define TM_PREFETCH(address) static_cast<void>(address)

namespace tensormeta::internal {

using Int128 = absl::int128;

template <class T>
bool AddOverflows(T a, std::type_identity_t<T> b, T& sum) {
  using Limits = std::numeric_limits<T>;
  if (b > 0 ? a > Limits::max() - b : a < Limits::min() - b) return true;
  sum = a + b;
  return false;
}
template <class T>
bool SubOverflows(T a, std::type_identity_t<T> b, T& difference) {
  using Limits = std::numeric_limits<T>;
  if (b > 0 ? a < Limits::min() + b : a > Limits::max() + b) return true;
  difference = a - b;
  return false;
}
template <class T>
bool MulOverflows(T a, std::type_identity_t<T> b, T& product) {
  using Limits = std::numeric_limits<T>;
  if (a > 0 && (b > 0 ? a > Limits::max() / b : b < Limits::min() / a)) return true;
  if constexpr (Limits::is_signed) {
    if (a < 0 && (b > 0 ? a < Limits::min() / b : b < Limits::max() / a)) return true;
  }
  product = a * b;
  return false;
}

}  // namespace tensormeta::internal

#endif
