// Integers wide enough that reasoning about int64 values does not overflow, and intervals of them.
#pragma once

#include <cstdint>
#include <limits>

#include "tensormeta/meta/builtins.h"

namespace tensormeta::algebra {

using Wide = internal::Int128;

inline constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kGreatest = std::numeric_limits<int64_t>::max();
// A bound of this magnitude is no bound.
inline constexpr Wide kInfinity = Wide{1} << 120;

inline bool FitsInt64(Wide value) { return kLeast <= value && value <= kGreatest; }
// Whether a bound says more than that the value is an int64.
inline bool IsInformative(Wide bound) { return kLeast / 2 < bound && bound < kGreatest / 2; }
inline Wide Magnitude(Wide value) { return value < 0 ? -value : value; }

[[noreturn]] void FailOverflow();
// These raise on overflow.
int64_t Narrow(Wide value);
Wide CheckedAdd(Wide a, Wide b);
Wide CheckedMul(Wide a, Wide b);

// Python's // and %, for a divisor that is not 0.
Wide FloorQuotient(Wide a, Wide b);
inline Wide FloorRemainder(Wide a, Wide b) { return a - b * FloorQuotient(a, b); }
Wide Gcd(Wide a, Wide b);

// Both ends are included.
struct Interval {
  Wide lo = -kInfinity;
  Wide hi = kInfinity;

  // Widens ends that lie beyond kInfinity.
  static Interval Between(Wide lo, Wide hi);
  static Interval Point(Wide value) { return Between(value, value); }
  bool is_point() const { return lo == hi; }
  bool Contains(Wide value) const { return lo <= value && value <= hi; }
};

Interval operator+(Interval a, Interval b);
inline Interval operator-(Interval a) { return {-a.hi, -a.lo}; }
Interval operator*(Interval a, Interval b);
Interval Square(Interval a);
// Over the divisors that are not 0.
Interval Quotients(Interval a, Interval b);
Interval Remainders(Interval a, Interval b);
Interval Hull(Interval a, Interval b);
Interval Intersection(Interval a, Interval b);

}  // namespace tensormeta::algebra
