#include "editing.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "tensormeta/meta/text.h"

namespace tensormeta::opinfo {

Edits::Edits(const Sample& original) : original_(original), calls_{Text(original)} {}

void Edits::Add(std::string_view variant, std::optional<Sample> sample) {
  if (!sample) return;
  DropUnusedTensors(*sample);
  std::string call = Text(*sample);
  if (std::ranges::count(calls_, call) > 0) return;
  calls_.push_back(std::move(call));
  sample->variant = variant;
  samples_.push_back(std::move(*sample));
}

void Edits::Edit(std::string_view variant, absl::FunctionRef<void(Sample&)> edit) {
  Sample sample = original_;
  edit(sample);
  Add(variant, std::move(sample));
}

bool HasFreeLayout(const Sample& sample, size_t position) {
  const TensorSpec& spec = sample.tensors[position];
  return !spec.fixed && !spec.base && !spec.layout.strides &&
         std::ranges::count(sample.tensors, position, &TensorSpec::base) == 0;
}

bool HasBoundValues(const Sample& sample) {
  return std::ranges::any_of(sample.tensors, [](const TensorSpec& spec) {
    const Domain& domain = spec.domain;
    const bool chosen = domain.low || domain.high || !domain.values.empty();
    return domain.below || (chosen && !spec.swept && IsInteger(spec.dtype));
  });
}

void Reshape(TensorSpec& spec, Dims shape) {
  if (shape.size() != spec.shape.size() || spec.layout.strides) {
    spec.layout = {.step = spec.layout.step, .offset = spec.layout.offset};
  }
  spec.shape = std::move(shape);
}

void DropUnusedTensors(Sample& sample) {
  std::vector<std::optional<size_t>> places(sample.tensors.size());
  std::vector<TensorSpec> kept;
  ForEachArgument(sample, [&](Argument& argument) {
    if (argument.kind != Argument::kTensor) return;
    std::optional<size_t>& place = places[argument.tensor];
    if (!place) {
      place = kept.size();
      kept.push_back(std::move(sample.tensors[argument.tensor]));
      if (std::optional<size_t>& base = kept.back().base) base = places[*base];
    }
    argument.tensor = *place;
  });
  sample.tensors = std::move(kept);
}

size_t CountArguments(Sample sample) {
  size_t count = 0;
  ForEachArgument(sample, [&](Argument& /*argument*/) { ++count; });
  return count;
}

Argument& ArgumentAt(Sample& sample, size_t place) {
  std::vector<Argument*> arguments;
  ForEachArgument(sample, [&](Argument& argument) { arguments.push_back(&argument); });
  return *arguments.at(place);
}

}  // namespace tensormeta::opinfo
