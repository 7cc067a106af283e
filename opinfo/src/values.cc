// Draws the values of a sample's tensors from their domains.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "opinfo/internal/stress.h"
#include "random.h"
#include "spreads.h"
#include "tensormeta/meta/error.h"
#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {
namespace {

using Element = std::complex<double>;
using Elements = std::vector<Element>;

constexpr int64_t kMaxElements = int64_t{1} << 22;
// A prime, so that an index that wraps around at a power of two finds another value.
constexpr int64_t kPeriod = 251;
// Few enough that bfloat16 tells the points of the default range apart.
constexpr double kGridPoints = 256;

bool TakesWholeValues(const TensorSpec& spec) {
  return !IsInexact(spec.dtype) || spec.domain.whole || spec.domain.below;
}

// Evenly spaced candidates. The step is a power of two, so that they are exact and print briefly.
struct Grid {
  double first = 0;
  double step = 1;
  int64_t count = 1;
};

Grid GridOf(const TensorSpec& spec, int64_t needed) {
  const Domain& domain = spec.domain;
  const bool whole = TakesWholeValues(spec);
  const double reach = !whole ? 4 : domain.unique ? std::max<double>(9, needed) : 9;
  double low = domain.low.value_or(std::min(-reach, domain.high.value_or(0) - reach));
  double high = domain.high.value_or(low < reach ? reach : low + reach);
  if (domain.below) {
    low = domain.low.value_or(0);
    high = static_cast<double>(*domain.below - 1);
  }
  if (!IsInexact(spec.dtype)) {
    const double lowest = Lowest(spec.dtype).real();
    const double highest = Highest(spec.dtype).real();
    low = std::clamp(low, lowest, highest);
    high = std::clamp(high, lowest, highest);
  }
  if (low >= high) return {.first = whole ? std::ceil(low) : low};

  const double points = std::max<double>(kGridPoints, domain.unique ? needed : 0);
  double step = std::exp2(std::floor(std::log2((high - low) / points)));
  if (whole) step = domain.below ? 1 : std::max(step, 1.0);
  const double first = std::ceil(low / step) * step;
  return {first, step, std::max<int64_t>(static_cast<int64_t>((high - first) / step) + 1, 1)};
}

// Values from the domain's range. Unless they are whole, none repeats until all have been drawn.
std::vector<double> Draw(const TensorSpec& spec, int64_t count, Random& random) {
  const Grid grid = GridOf(spec, count);
  const bool distinct = spec.domain.unique || !TakesWholeValues(spec);
  std::vector<double> values;
  std::vector<bool> drawn(distinct ? grid.count : 0);
  int64_t left = grid.count;
  while (std::ssize(values) < count) {
    int64_t point = random.Below(grid.count);
    if (distinct) {
      if (left-- == 0) {
        drawn.assign(grid.count, false);
        left = grid.count - 1;
      }
      while (drawn[point]) point = (point + 1) % grid.count;
      drawn[point] = true;
    }
    const double value = grid.first + static_cast<double>(point) * grid.step;
    if (value != 0 || !spec.domain.nonzero || grid.count == 1) values.push_back(value + 0.0);
  }
  return values;
}

Elements DrawElements(const Sample& sample, const TensorSpec& spec, int64_t count, Random& random) {
  const auto draw = [&] {
    std::vector<double> values = Draw(spec, count, random);
    Spread(values, sample, spec, random);
    return values;
  };
  const std::vector<double> reals = draw();
  Elements elements(reals.begin(), reals.end());
  if (IsComplex(spec.dtype) && !spec.domain.below) {
    const std::vector<double> imaginary = draw();
    for (int64_t i = 0; i < count; ++i) elements[i].imag(imaginary[i]);
  }
  return elements;
}

void ShapeRow(std::span<Element> row, Domain::Structure structure) {
  if (structure == Domain::kSorted) {
    std::ranges::sort(row, {}, [](Element element) { return element.real(); });
    return;
  }
  double total = 0;
  for (Element& element : row) total += (element = std::abs(element) + 0.5).real();
  for (Element& element : row) {
    element = structure == Domain::kSimplex ? element / total : std::log(element / total);
  }
}

// The diagonal dominates, and its entries are far apart, so eigenvalues and singular values are
// distinct and not small.
void ShapeMatrix(std::span<Element> matrix, int64_t columns, const TensorSpec& spec,
                 Random& random) {
  const Domain::Structure structure = spec.domain.structure;
  const int64_t rows = std::ssize(matrix) / columns;
  const bool hermitian = structure == Domain::kSymmetric || structure == Domain::kPositiveDefinite;
  const double scale = std::exp2(-std::ceil(std::log2(std::max(rows, columns) * 8)));
  std::vector<double> diagonal(std::min(rows, columns));
  std::iota(diagonal.begin(), diagonal.end(), 1.0);
  random.Shuffle(diagonal);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      Element& element = matrix[i * columns + j];
      if (i == j) {
        const bool negative = structure == Domain::kSymmetric && random.OneIn(2);
        element = negative ? -diagonal[i] : diagonal[i];
      } else if (structure == (i < j ? Domain::kLower : Domain::kUpper)) {
        element = 0;
      } else if (hermitian && j < i && i < columns) {
        element = std::conj(matrix[j * columns + i]);
      } else {
        element *= scale;
      }
    }
  }
}

void Structure(Elements& elements, const TensorSpec& spec, Random& random) {
  const Domain::Structure structure = spec.domain.structure;
  if (structure == Domain::kUnstructured || elements.empty()) return;
  const int64_t columns = spec.rank() > 0 ? spec.shape.back() : 1;
  const bool matrix = structure >= Domain::kSymmetric;
  const size_t length = matrix && spec.rank() > 1 ? columns * spec.shape[spec.rank() - 2] : columns;
  for (size_t start = 0; start < elements.size(); start += length) {
    const std::span<Element> part(elements.data() + start, length);
    if (matrix) {
      ShapeMatrix(part, columns, spec, random);
    } else {
      ShapeRow(part, structure);
    }
  }
}

void AddSpecialValues(Elements& elements, Random& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kSpecial = {
      0.0, kInfinity, std::numeric_limits<double>::quiet_NaN(), -kInfinity, -0.0, 1.0, -1.0};
  const size_t count = elements.size() - elements.size() / 3;
  for (size_t i = 0; i < count; ++i) elements[i] = kSpecial[i % kSpecial.size()];
  random.Shuffle(elements);
}

// In row-major order.
Elements LogicalValues(const Sample& sample, const TensorSpec& spec, Random& random) {
  Elements elements = DrawElements(sample, spec, spec.numel(), random);
  if (const std::vector<double>& given = spec.domain.values; !given.empty()) {
    for (size_t i = 0; i < elements.size(); ++i) elements[i] = given[i % given.size()];
    return elements;
  }
  Structure(elements, spec, random);
  if (spec.domain.special && IsFloating(spec.dtype)) AddSpecialValues(elements, random);
  return elements;
}

void Scatter(const Elements& elements, const TensorSpec& spec, Elements& storage) {
  const Dims strides = spec.strides();
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    int64_t address = spec.layout.offset;
    int64_t rest = i;
    for (int64_t dim = spec.rank() - 1; dim >= 0; --dim) {
      address += rest % spec.shape[dim] * strides[dim];
      rest /= spec.shape[dim];
    }
    storage[address] = spec.conj ? std::conj(elements[i]) : elements[i];
  }
}

}  // namespace

std::vector<double> StorageValues(const Sample& sample, size_t position) {
  const TensorSpec& spec = sample.tensors[position];
  const int64_t size = StorageSize(sample, position);
  if (spec.domain.periodic && size > kPeriod) {
    Sample period = sample;
    period.tensors = {{.shape = {kPeriod}, .dtype = spec.dtype, .domain = spec.domain}};
    period.seed = Random(sample.seed, position).Next();
    return StorageValues(period, 0);
  }
  TM_CHECK_AS(kUnsupported, std::max(size, spec.numel()) <= kMaxElements,
              "a sample's tensor may have up to ", kMaxElements, " elements with values");
  Random random(sample.seed, position);
  Elements storage = LogicalValues(sample, spec, random);
  if (!spec.layout.is_plain() || spec.conj || size > spec.numel()) {
    // Gaps hold values of the same kind, so that misreading them gives a wrong answer, not a crash.
    const Elements elements = std::exchange(storage, DrawElements(sample, spec, size, random));
    Scatter(elements, spec, storage);
  }

  std::vector<double> numbers;
  for (const Element element : storage) {
    numbers.push_back(IsInexact(spec.dtype) ? element.real() : std::round(element.real()));
    if (IsComplex(spec.dtype)) numbers.push_back(element.imag());
  }
  return numbers;
}

std::vector<int64_t> StorageIntegers(const Sample& sample, size_t position) {
  const bool wide = sample.tensors[position].domain.spread == Domain::kWide;
  std::vector<int64_t> integers;
  for (const double value : StorageValues(sample, position)) {
    if (!(std::abs(value) < 0x1p63)) {
      integers.push_back(value > 0 ? INT64_MAX : INT64_MIN);
      continue;
    }
    const auto integer = static_cast<int64_t>(value);
    // Less than the gap to the next double, and the same for equal values, so their order holds.
    const int lost = wide && integer != 0 ? std::max(std::ilogb(value) - 53, 0) : 0;
    integers.push_back(integer + Random(integer).Below(int64_t{1} << lost));
  }
  return integers;
}

}  // namespace tensormeta::opinfo
