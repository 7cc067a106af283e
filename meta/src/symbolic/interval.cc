#include "symbolic/interval.h"

#include <algorithm>
#include <utility>

#include "tensormeta/meta/error.h"

namespace tensormeta::algebra {
namespace {

bool IsInfinite(Wide bound) { return Magnitude(bound) >= kInfinity; }

Wide SaturatingMul(Wide a, Wide b) {
  Wide product = 0;
  if (!internal::MulOverflows(a, b, product)) return std::clamp(product, -kInfinity, kInfinity);
  return (a < 0) == (b < 0) ? kInfinity : -kInfinity;
}

// The hull of a function that is monotonic in each argument.
Interval OverCorners(Interval a, Interval b, Wide (*function)(Wide, Wide)) {
  const auto [lo, hi] = std::minmax(
      {function(a.lo, b.lo), function(a.lo, b.hi), function(a.hi, b.lo), function(a.hi, b.hi)});
  return Interval::Between(lo, hi);
}

Interval QuotientsByPositive(Interval a, Interval b) {
  return OverCorners(a, {std::max<Wide>(b.lo, 1), std::max<Wide>(b.hi, 1)},
                     [](Wide n, Wide d) { return IsInfinite(n) ? n : FloorQuotient(n, d); });
}

Interval RemaindersByPositive(Interval a, Interval b) {
  const Wide below_divisor = IsInfinite(b.hi) ? kInfinity : std::max<Wide>(b.hi - 1, 0);
  return {0, a.lo >= 0 ? std::min(a.hi, below_divisor) : below_divisor};
}

}  // namespace

void FailOverflow() { TM_FAIL(kRuntime, "the integer arithmetic overflows 64 bits"); }

int64_t Narrow(Wide value) {
  if (!FitsInt64(value)) FailOverflow();
  return static_cast<int64_t>(value);
}

Wide CheckedAdd(Wide a, Wide b) {
  Wide sum = 0;
  if (internal::AddOverflows(a, b, sum)) FailOverflow();
  return sum;
}

Wide CheckedMul(Wide a, Wide b) {
  const Wide product = SaturatingMul(a, b);
  if (IsInfinite(product)) FailOverflow();
  return product;
}

Wide FloorQuotient(Wide a, Wide b) {
  const Wide truncated = a / b;
  return truncated * b != a && (a < 0) != (b < 0) ? truncated - 1 : truncated;
}

Wide Gcd(Wide a, Wide b) {
  while (b != 0) a = std::exchange(b, a % b);
  return Magnitude(a);
}

Interval Interval::Between(Wide lo, Wide hi) {
  return {std::clamp(lo, -kInfinity, kInfinity - 1), std::clamp(hi, 1 - kInfinity, kInfinity)};
}

Interval operator+(Interval a, Interval b) {
  return Interval::Between(IsInfinite(a.lo) || IsInfinite(b.lo) ? -kInfinity : a.lo + b.lo,
                           IsInfinite(a.hi) || IsInfinite(b.hi) ? kInfinity : a.hi + b.hi);
}

Interval operator*(Interval a, Interval b) { return OverCorners(a, b, SaturatingMul); }

Interval Square(Interval a) { return Intersection(a * a, {0, kInfinity}); }

Interval Quotients(Interval a, Interval b) {
  if (b.lo >= 0) return QuotientsByPositive(a, b);
  if (b.hi <= 0) return QuotientsByPositive(-a, -b);
  return Hull(QuotientsByPositive(a, b), QuotientsByPositive(-a, -b));
}

Interval Remainders(Interval a, Interval b) {
  if (b.lo >= 0) return RemaindersByPositive(a, b);
  if (b.hi <= 0) return -RemaindersByPositive(-a, -b);
  return Hull(RemaindersByPositive(a, b), -RemaindersByPositive(-a, -b));
}

Interval Hull(Interval a, Interval b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }

Interval Intersection(Interval a, Interval b) {
  return {std::max(a.lo, b.lo), std::min(a.hi, b.hi)};
}

}  // namespace tensormeta::algebra
