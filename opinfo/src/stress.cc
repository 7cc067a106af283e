#include "opinfo/internal/stress.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "attributes.h"
#include "editing.h"
#include "tensormeta/meta/text.h"
#include "tensormeta/opinfo/generator.h"
#include "tensormeta/opinfo/variants.h"

namespace tensormeta::opinfo {
namespace {

// Three past a multiple of every vector width and block up to 4,096, and prime.
constexpr int64_t kLong = 4099;
// Each set crosses tiles in several dimensions at once. The first that fits is taken.
constexpr std::array<std::array<int64_t, 4>, 4> kLargeSizes = {
    {{67, 131, 35, 69}, {33, 35, 19, 37}, {9, 17, 11, 19}, {5, 9, 7, 11}}};
constexpr int64_t kMostElements = 40'000;
// Sizes cost more than values, so only so many of an op's samples are enlarged.
constexpr size_t kEnlarged = 4;

bool IsOpenAbove(const Domain& domain) { return !domain.high && domain.low.value_or(0) < 1; }

bool Suits(Domain::Spread spread, const TensorSpec& spec, bool elementwise) {
  const Domain& domain = spec.domain;
  if (!spec.swept || domain.below || !domain.values.empty() || spec.dtype == kBool) return false;
  const bool loose = domain.structure <= Domain::kSorted && !domain.unique;
  if (spread == Domain::kTied) return loose;
  if (!IsInexact(spec.dtype)) {
    return spread == Domain::kWide && loose && !domain.low && !domain.high;
  }
  if (domain.whole) return false;
  if (spread == Domain::kPrecise) return true;
  // Far from 1, eager's complex functions do not agree with themselves from one path to another.
  if (!loose || IsComplex(spec.dtype) || !IsOpenAbove(domain)) return false;
  // Where elements are combined, the order decides which of these overflow.
  return elementwise || (spread != Domain::kWide && spread != Domain::kHalfway);
}

// What an integer makes of a float beyond its range is undefined.
bool ConvertsToIntegers(const Sample& sample) {
  return std::ranges::any_of(sample.arguments, [](const Argument& argument) {
    return argument.constant.kind() == Value::Kind::kDType && IsInteger(argument.constant.dtype());
  });
}

void SetSpread(Sample& sample, Domain::Spread spread, bool elementwise) {
  for (TensorSpec& spec : sample.tensors) {
    if (!Suits(spread, spec, elementwise)) continue;
    spec.domain.spread = spread;
    spec.domain.special = false;
    if (spread >= Domain::kSmall && spec.domain.low > 0) {
      spec.domain.low = 0;
      spec.domain.nonzero = true;
    }
  }
}

// Numbers that no dtype holds exactly, among elements that are as near to them as can be.
void AddInexactNumbers(const Sample& sample, bool elementwise, Edits& edits) {
  if (!IsFloating(sample.dtype)) return;
  Sample inexact = sample;
  bool changed = false;
  for (Argument& argument : inexact.arguments) {
    if (!argument.constant.is_number() || !argument.constant.number().is_float()) continue;
    argument.constant = std::round(argument.constant.number().real() * 6e6) / 1e7;
    changed = true;
  }
  SetSpread(inexact, Domain::kTied, elementwise);
  if (changed) edits.Add("inexact", std::move(inexact));
}

void AddValues(const Sample& sample, bool elementwise, Edits& edits) {
  const auto last = ConvertsToIntegers(sample) ? Domain::kTied : Domain::kWide;
  for (int spread = Domain::kPrecise; spread <= last; ++spread) {
    edits.Edit(kSpreadNames[spread], [&](Sample& copy) {
      SetSpread(copy, static_cast<Domain::Spread>(spread), elementwise);
    });
  }
  edits.Edit("special", [&](Sample& copy) {
    for (TensorSpec& spec : copy.tensors) {
      spec.domain.special |= IsFloating(spec.dtype) && Suits(Domain::kWide, spec, elementwise);
    }
  });
  AddInexactNumbers(sample, elementwise, edits);
  if (!elementwise) return;
  for (const Sample& variant : Variants(sample)) {
    if (variant.variant.starts_with("number-")) AddInexactNumbers(variant, elementwise, edits);
  }
}

// The elements of the largest operand or result. Nothing if the call is not valid.
std::optional<int64_t> LargestTensor(const Form& form, const std::optional<Sample>& sample) {
  if (!sample) return std::nullopt;
  const Verdict verdict = Judge(form, *sample);
  if (!verdict.accepted()) return std::nullopt;
  int64_t largest = 0;
  for (const TensorSpec& spec : sample->tensors) largest = std::max(largest, spec.numel());
  ForEachTensor(verdict.result, [&](const Tensor& result) {
    if (result.numel().is_constant()) largest = std::max(largest, result.numel().word());
  });
  return largest;
}

// With one size at `length`. If that leaves too many elements, the other sizes give way.
std::optional<Sample> Stretched(const Form& form, const Sample& sample, int64_t size,
                                int64_t length, int64_t most_elements) {
  for (const int64_t cap : {length, int64_t{2}, int64_t{1}}) {
    std::map<int64_t, int64_t> changes;
    for (const int64_t other : SizesOf(sample)) changes[other] = std::min(other, cap);
    changes[size] = length;
    std::optional<Sample> stretched = Resized(sample, changes);
    if (LargestTensor(form, stretched).value_or(INT64_MAX) <= most_elements) return stretched;
  }
  return std::nullopt;
}

void AddSizes(const Form& form, const Sample& sample, Edits& edits) {
  const std::vector<int64_t> sizes = SizesOf(sample);
  for (const auto& candidates : kLargeSizes) {
    std::map<int64_t, int64_t> changes;
    for (size_t i = 0; i < sizes.size(); ++i) {
      changes[sizes[i]] = std::max(sizes[i], candidates[i % candidates.size()]);
    }
    std::optional<Sample> large = Resized(sample, changes);
    if (LargestTensor(form, large).value_or(INT64_MAX) > kMostElements) continue;
    edits.Add("large", std::move(large));
    break;
  }
  // Both sides of a matrix past 256, where one operand keeps that cheap.
  if (sample.tensors.size() == 1 && sizes.size() == 2 && !form.info->elementwise &&
      !sample.tensors[0].domain.relates_elements()) {
    std::optional<Sample> square = Resized(sample, {{sizes[0], 259}, {sizes[1], 263}});
    if (LargestTensor(form, square) == 259 * 263) edits.Add("large", std::move(square));
  }
  for (const int64_t size : sizes) {
    if (form.info->elementwise && size != sizes.back()) continue;
    std::optional<Sample> stretched = Stretched(form, sample, size, kLong, kMostElements);
    if (!stretched) continue;
    // With one sign, a total grows until a narrow accumulator stalls.
    for (TensorSpec& spec : stretched->tensors) {
      if (!form.info->elementwise && Suits(Domain::kHuge, spec, false) && !spec.domain.low) {
        spec.domain.low = 0;
        spec.domain.nonzero = true;
        // A float16 total overflows before it stalls.
        spec.domain.spread = spec.dtype == kFloat16 ? Domain::kShifted : Domain::kPrecise;
      }
    }
    edits.Add("long", std::move(stretched));
  }
}

}  // namespace

std::vector<Sample> StressSamples(const Form& form, DType dtype, uint64_t seed) {
  std::vector<Sample> written = WrittenSamples(*form.info, dtype, seed);
  std::erase_if(written, [&](const Sample& sample) {
    return sample.variant != "written" || !IsValid(form, sample);
  });
  std::vector<Sample> samples;
  std::set<std::string> calls;
  for (const Sample& sample : written) calls.insert(Text(sample));
  const size_t step = (written.size() + kEnlarged - 1) / kEnlarged;
  for (size_t i = 0; i < written.size(); ++i) {
    Edits edits(written[i]);
    AddValues(written[i], form.info->elementwise, edits);
    if (form.info->elementwise ? i == 0 : i % step == 0) AddSizes(form, written[i], edits);
    for (Sample& sample : edits.Take()) {
      if (calls.insert(Text(sample)).second && IsValid(form, sample)) {
        samples.push_back(std::move(sample));
      }
    }
  }
  return samples;
}

std::vector<Sample> GiantSamples(const Form& form, DType dtype, int64_t elements) {
  const int64_t length = elements + 3;
  for (const Sample& sample : WrittenSamples(*form.info, dtype)) {
    const auto repeats = [](const TensorSpec& spec) {
      return spec.layout.is_plain() && !spec.base && !spec.conj && !spec.domain.below &&
             !spec.domain.relates_elements();
    };
    if (!IsValid(form, sample) || !std::ranges::all_of(sample.tensors, repeats)) continue;
    for (const int64_t size : SizesOf(sample)) {
      std::optional<Sample> giant = Stretched(form, sample, size, length, length + length / 2);
      if (!giant) continue;
      giant->variant = "giant";
      for (TensorSpec& spec : giant->tensors) spec.domain.periodic = true;
      if (IsValid(form, *giant)) return {*std::move(giant)};
    }
  }
  return {};
}

}  // namespace tensormeta::opinfo
