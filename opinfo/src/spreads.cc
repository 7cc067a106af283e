#include "spreads.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tensormeta::opinfo {
namespace {

// From 0 to just below 1, with every bit of a double.
double Fraction(Random& random) {
  return std::ldexp(static_cast<double>(random.Next() >> 11), -53);
}

// With a full mantissa, and an exponent from `first` to `last`.
double Magnitude(int first, int last, Random& random) {
  const int exponent = first + static_cast<int>(random.Below(last - first + 1));
  return std::ldexp(1 + Fraction(random), exponent);
}

// The exponents that describe a floating dtype.
struct Format {
  explicit Format(DType dtype)
      : bits(-std::ilogb(Epsilon(dtype))),
        least(std::ilogb(Tiny(dtype))),
        greatest(std::ilogb(Highest(dtype).real())) {}

  int bits;
  int least;
  int greatest;
};

// A few values, among them the call's own numbers, which is where an op's kinks are.
std::vector<double> FewValues(const Sample& sample) {
  std::vector<double> values = {0, 1, -1, 2, -0.0, 0.5, -3};
  for (const Argument& argument : sample.arguments) {
    if (!argument.constant.is_number()) continue;
    const Scalar number = argument.constant.number();
    if (!number.is_float() || !(std::abs(number.real()) < 10)) continue;
    values.insert(values.end(), {number.real(), number.real(), -number.real()});
  }
  return values;
}

// Where roundings tie: to an integer, and to a narrower dtype. And the neighbours of those.
double Halfway(size_t place, double ordinary, DType dtype, Random& random) {
  const double epsilon = Epsilon(dtype);
  const double half = std::floor(std::abs(ordinary)) + 0.5;
  switch (place % 6) {
    case 0:
      return 0.5 - epsilon / 4;
    case 1:
      return 1 / epsilon + static_cast<double>(1 + 2 * random.Below(8));
    case 2: {
      const double narrower = Epsilon(random.Pick(std::array{kBFloat16, kFloat16, kFloat32}));
      return 1 + narrower * (static_cast<double>(random.Below(4)) + 0.5);
    }
    case 3:
      return half + std::ldexp(random.OneIn(2) ? epsilon : -epsilon, std::ilogb(half));
    default:
      return half;
  }
}

double WideFloat(size_t place, DType dtype, Random& random) {
  const Format format(dtype);
  const std::array ends = {Highest(dtype).real(), Tiny(dtype), Tiny(dtype) * Epsilon(dtype)};
  if (place < ends.size()) return ends[place];
  // Most functions saturate, overflow or change their method within 2 ** 12 of 1.
  if (place % 2 == 0) return Magnitude(-4, 11, random);
  return Magnitude(format.least, format.greatest - 1, random);
}

double WideInteger(size_t place, DType dtype, Random& random) {
  const double highest = std::min(Highest(dtype).real(), 0x1p63);
  if (place == 0) return highest;
  if (place == 1) return Lowest(dtype).real();
  const int top = std::ilogb(highest - highest / 4);
  // Never -1, since the lowest value over -1 stops the processor.
  const double value = std::floor(Magnitude(place % 2 == 0 ? 1 : top - 2, top, random));
  return IsSigned(dtype) && random.OneIn(2) ? -value : value;
}

// For the spreads that say how far from 0 a float is. In float64, tiny and huge values are beyond
// the range of float32; in the others, their squares are beyond the dtype's own.
double FloatMagnitude(Domain::Spread spread, size_t place, double ordinary, DType dtype,
                      Random& random) {
  const Format format(dtype);
  const int far = std::min(format.greatest / 2 + 2, 130);
  switch (spread) {
    case Domain::kHalfway:
      return Halfway(place, ordinary, dtype, random);
    case Domain::kSmall:
      return Magnitude(-format.bits - 3, -format.bits + 1, random);
    case Domain::kTiny:
      return Magnitude(-far - 12, -far - 10, random);
    case Domain::kHuge:
      return Magnitude(far, far + 2, random);
    default:
      return WideFloat(place, dtype, random);
  }
}

bool Holds(const TensorSpec& spec, double value) {
  const Domain& domain = spec.domain;
  if (value < domain.low.value_or(value) || value > domain.high.value_or(value)) return false;
  if (value == 0 && domain.nonzero) return false;
  if (IsInexact(spec.dtype) && !domain.whole) return true;
  return value == std::floor(value) && (value >= 0 || IsSigned(spec.dtype));
}

}  // namespace

void Spread(std::vector<double>& values, const Sample& sample, const TensorSpec& spec,
            Random& random) {
  const Domain::Spread spread = spec.domain.spread;
  if (spread == Domain::kOrdinary || !kCommonDTypes.Has(spec.dtype) || spec.dtype == kBool) return;
  const DType dtype = RealType(spec.dtype);
  std::vector<double> few = FewValues(sample);
  std::erase_if(few, [&](double value) { return !Holds(spec, value); });
  const auto moved = [&](size_t place, double ordinary) {
    if (spread == Domain::kTied) return few.empty() ? values[0] : random.Pick(few);
    if (!IsInexact(dtype)) {
      return spread == Domain::kWide ? WideInteger(place, dtype, random) : ordinary;
    }
    if (spread == Domain::kPrecise) return ordinary * (1 + Fraction(random) / 128);
    if (spread == Domain::kShifted)
      return std::ldexp(1, std::min(Format(dtype).bits / 2 + 1, 15)) + ordinary;
    const double magnitude = FloatMagnitude(spread, place, ordinary, dtype, random);
    return Holds(spec, -magnitude) && random.OneIn(2) ? -magnitude : magnitude;
  };
  for (size_t place = 0; place < values.size(); ++place) {
    const double value = moved(place, values[place]);
    if (Holds(spec, value)) values[place] = value;
  }
  random.Shuffle(values);
}

}  // namespace tensormeta::opinfo
